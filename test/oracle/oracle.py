"""Asks the Spark in SPARK_HOME for its answer to every program of cases.py, and writes testdata/answers.txt."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import cases  # noqa: E402

HERE = Path(__file__).resolve().parent
LONGEST = 240  # as in oracle_test.go


def abbreviate(answer: str) -> str:
    if len(answer.encode()) <= LONGEST:
        return answer
    return f"{answer[:LONGEST // 3]}... sha256:{hashlib.sha256(answer.encode()).hexdigest()[:16]}"


def ask_spark(programs: list[str]) -> list[str]:
    """Returns Spark's version, and then a line for each program."""
    jars = Path(os.environ["SPARK_HOME"], "jars", "*")
    with tempfile.TemporaryDirectory() as work:
        # The jobs are tiny, so the JVM's second compiler would only take time.
        java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", f"-Djava.io.tmpdir={work}"]
        java += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("sun.nio.ch", "java.nio", "java.lang.invoke", "java.util")]
        subprocess.run([*java, "-cp", jars, "scala.tools.nsc.Main", "-usejavacp", "-nowarn", "-d", work, HERE / "Oracle.scala"], check=True)
        spark = subprocess.run([*java, "-cp", f"{work}{os.pathsep}{jars}", "Oracle"], input="\n".join(programs), stdout=subprocess.PIPE,
                               encoding="utf-8", cwd=HERE, env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}, check=True)
    return spark.stdout.splitlines()


def main() -> None:
    programs = sorted(cases.programs(), key=lambda program: program.startswith("parallelism"))
    version, *answers = ask_spark(programs)
    with open(HERE / "testdata" / "answers.txt", "w", encoding="utf-8") as out:
        print(f"# Spark {version} gave these answers; make oracle writes this file. Columns: program, shape, result.", file=out)
        for program, answer in zip(programs, answers, strict=True):
            shape, result = answer.split("\t")
            print(program, shape, abbreviate(result), sep="\t", file=out)
    print(f"Spark {version} answered {len(programs)} programs")


if __name__ == "__main__":
    main()
