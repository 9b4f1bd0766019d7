// The Spark side of the benchmark. docs/performance.md defines the workloads; ../spark.go builds and launches this.
package bench

import java.io.File
import java.nio.file.Files
import java.util.Locale

import scala.reflect.ClassTag
import scala.util.Using

import org.apache.hadoop.fs.{FileStatus, LocatedFileStatus, Path, RemoteIterator}
import org.apache.hadoop.util.functional.RemoteIterators
import org.apache.spark.{HashPartitioner, SparkConf, SparkContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Column, DataFrame, SparkSession}
import org.apache.spark.sql.functions._

final case class Event(time: Long, user: String, url: String, status: Int, bytes: Long)
final case class UserHour(user: String, hour: Long)
final case class Traffic(hits: Long, bytes: Long, maxBytes: Long) {
  def +(o: Traffic): Traffic = Traffic(hits + o.hits, bytes + o.bytes, math.max(maxBytes, o.maxBytes))
}

/** Sizes, random numbers and checksums. */
object Common {
  /** The untimed step, returned by a workload, that cleans up and yields the checksum. */
  type Checksum = () => String

  final val Parts = 8
  /** For shuffles whose tables then fit the processor's cache, which timing showed to be faster. */
  val ManyParts: Int = sys.env.getOrElse("SPARK_PARTITIONS", "32").toInt
  final val SortParts = 16
  final val KeyBytes = 10
  final val Iterations = 10
  final val Prime = 0x100000001B3L

  val Seed: Long = sys.env.getOrElse("SEED", "0").toLong
  private val Scale = sys.env.getOrElse("SCALE", "1").toDouble

  def scaled(n: Long): Long = math.max(1L, math.round(n * Scale))

  def mix(i: Long): Long = {
    var z = (i + Seed * 1000003L) * 0x9E3779B97F4A7C15L
    z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L
    (z ^ (z >>> 27)) >>> 1
  }

  /** The definitions' H. */
  def digest(a: Long, b: Long): Long = mix(a * Prime + b)
  def digest(a: Long, b: Long, c: Long): Long = digest(a * Prime + b, c)

  /** The definitions' W. */
  def weight(i: Long): Double = (mix(i) % 2001 - 1000).toDouble

  def mixAll(values: Iterable[Long]): Long = {
    var mixed = 0L
    values.foreach(mixed += mix(_))
    mixed
  }

  def mixAll(values: Array[Long]): Long = {
    var mixed = 0L
    var i = 0
    while (i < values.length) { mixed += mix(values(i)); i += 1 }
    mixed
  }

  def nameOf(i: Long): String = "name-" + i

  /** FNV-1a; all the inputs are ASCII. */
  def fnv(s: String): Long = {
    var h = 0xCBF29CE484222325L
    var i = 0
    while (i < s.length) { h = (h ^ s.charAt(i)) * Prime; i += 1 }
    h
  }

  def usageDigest(k: UserHour, t: Traffic): Long =
    mix(Seq(fnv(k.user), k.hour, t.hits, t.bytes, t.maxBytes).reduce(_ * Prime + _))

  def intChecksum(sum: Long): Checksum = () => f"$sum%016x"
  def floatChecksum(sum: Double): Checksum = () => "%.5e".formatLocal(Locale.ROOT, sum)

  /** Has `save` write to a new folder; the checksum step verifies its order and deletes it. */
  def sortedOutput(dir: String)(save: String => Unit): Checksum = {
    val out = new File(dir, s"sorted-${java.util.UUID.randomUUID}")
    save(out.getPath)
    () => try {
      var sum, position = 0L
      var previous = ""
      for (file <- out.listFiles.filter(_.getName.startsWith("part-")).sortBy(_.getName))
        Using.resource(Files.lines(file.toPath))(_.forEachOrdered { line =>
          val key = line.substring(0, KeyBytes)
          require(key.compareTo(previous) >= 0, s"sort: line $position is out of order")
          sum += digest(position, fnv(key)) + fnv(line)
          previous = key
          position += 1
        })
      intChecksum(sum)()
    } finally {
      out.listFiles.foreach(_.delete())
      out.delete()
    }
  }
}

import Common._

object Rdds {
  val workloads: Map[String, (SparkContext, String) => Checksum] = Map(
    "wordcount" -> wordcount, "sort" -> sort, "reduce" -> reduce, "group" -> group, "join" -> join,
    "pagerank" -> pagerank, "kmeans" -> kmeans, "logs" -> logs,
    "tasks" -> tasks, "jobs" -> jobs, "start" -> start)

  def pairs(sc: SparkContext, n: Long, keys: Long): RDD[(Long, Long)] =
    sc.range(0, n, 1, Parts).map(i => (mix(i) % keys, i))

  def names(sc: SparkContext, n: Long): RDD[(Long, String)] = sc.range(0, n, 1, Parts).map(i => (i, nameOf(i)))

  def digestRow(row: (Long, (Long, String))): Long = digest(row._1, row._2._1, fnv(row._2._2))

  def total(digests: RDD[Long]): Checksum = intChecksum(digests.fold(0L)(_ + _))

  /** reduceByKey without its map-side table, which costs more than it saves where keys seldom repeat. */
  private def reduceAfterShuffle[K: ClassTag, V: ClassTag](rows: RDD[(K, V)], by: HashPartitioner)(f: (V, V) => V): RDD[(K, V)] =
    rows.combineByKeyWithClassTag[V]((v: V) => v, f, f, by, mapSideCombine = false)

  def wordcount(sc: SparkContext, dir: String): Checksum = total(
    sc.textFile(s"$dir/words.txt", Parts)
      .flatMap(_.split(" "))
      .map((_, 1L))
      .reduceByKey(_ + _, ManyParts)
      .map { case (word, count) => digest(fnv(word), count) })

  def sort(sc: SparkContext, dir: String): Checksum = sortedOutput(dir) { out =>
    sc.textFile(s"$dir/sort.txt", Parts)
      .map(line => (line.substring(0, KeyBytes), line.substring(KeyBytes)))
      .sortByKey(ascending = true, SortParts)
      .map { case (key, rest) => key.concat(rest) }
      .saveAsTextFile(out)
  }

  def reduce(sc: SparkContext, dir: String): Checksum = total(
    reduceAfterShuffle(pairs(sc, scaled(40000000), scaled(4000000)), new HashPartitioner(ManyParts))(_ + _)
      .map { case (key, sum) => digest(key, sum) })

  def group(sc: SparkContext, dir: String): Checksum = total(
    pairs(sc, scaled(20000000), scaled(1000000))
      .groupByKey(ManyParts)
      .map { case (key, values) => digest(key, mixAll(values)) })

  def join(sc: SparkContext, dir: String): Checksum = {
    val n = scaled(2000000)
    total(pairs(sc, scaled(10000000), n).join(names(sc, n), ManyParts).map(digestRow))
  }

  def pagerank(sc: SparkContext, dir: String): Checksum = {
    val nodes = scaled(500000)
    val byNode = new HashPartitioner(ManyParts) // shared, so that the join needs no shuffle
    val links = sc.range(0, scaled(5000000), 1, Parts)
      .map(i => (mix(2 * i) % nodes, mix(2 * i + 1) % nodes))
      .groupByKey(byNode)
      .mapValues(_.toArray)
      .cache()
    var ranks = links.mapValues(_ => 1.0)
    for (_ <- 1 to Iterations) {
      val shares = links.join(ranks)
        .flatMap { case (_, (targets, rank)) =>
          val share = rank / targets.length
          targets.iterator.map((_, share))
        }
      ranks = reduceAfterShuffle(shares, byNode)(_ + _).mapValues(0.15 + 0.85 * _)
    }
    val sum = ranks.map { case (node, rank) => rank * weight(node) }.sum()
    () => { links.unpersist(blocking = true); floatChecksum(sum)() }
  }

  private final val K = 10
  private final val Dims = 10

  private def point(i: Long): Array[Double] = {
    val p = new Array[Double](Dims)
    var j = 0
    while (j < Dims) { p(j) = (mix(Dims * i + j) % 1000000).toDouble; j += 1 }
    p
  }

  /** Adds p to its nearest centre's tally: the coordinate sums, then the count. */
  private def assign(p: Array[Double], centres: Array[Array[Double]], tallies: Array[Array[Double]]): Unit = {
    var nearest, c = 0
    var least = Double.PositiveInfinity
    while (c < K) {
      val centre = centres(c)
      var distance = 0.0
      var j = 0
      while (j < Dims) { val d = p(j) - centre(j); distance += d * d; j += 1 }
      if (distance < least) { least = distance; nearest = c }
      c += 1
    }
    val tally = tallies(nearest)
    var j = 0
    while (j < Dims) { tally(j) += p(j); j += 1 }
    tally(Dims) += 1
  }

  def kmeans(sc: SparkContext, dir: String): Checksum = {
    val points = sc.range(0, scaled(2000000), 1, Parts).map(point).cache()
    val last = (1 to Iterations).foldLeft(Array.tabulate(K)(point(_))) { (centres, _) =>
      val tallies = points
        .mapPartitions { part =>
          val tallies = Array.ofDim[Double](K, Dims + 1)
          part.foreach(assign(_, centres, tallies))
          Iterator.single(tallies)
        }
        .reduce((a, b) => Array.tabulate(K, Dims + 1)((c, j) => a(c)(j) + b(c)(j)))
      Array.tabulate(K, Dims) { (c, j) =>
        if (tallies(c)(Dims) > 0) tallies(c)(j) / tallies(c)(Dims) else centres(c)(j)
      }
    }
    val sum = last.flatten.zipWithIndex.map { case (x, i) => x * weight(i) }.sum
    () => { points.unpersist(blocking = true); floatChecksum(sum)() }
  }

  private def parseEvent(line: String): Event = {
    val f = line.split(",")
    Event(f(0).toLong, f(1), f(2), f(3).toInt, f(4).toLong)
  }

  private object HeaviestFirst extends Ordering[(UserHour, Traffic)] {
    def compare(a: (UserHour, Traffic), b: (UserHour, Traffic)): Int =
      if (a._2.bytes != b._2.bytes) java.lang.Long.compare(b._2.bytes, a._2.bytes)
      else if (a._1.user != b._1.user) a._1.user.compareTo(b._1.user)
      else java.lang.Long.compare(a._1.hour, b._1.hour)
  }

  def logs(sc: SparkContext, dir: String): Checksum = {
    val hits = sc.textFile(s"$dir/logs.csv", Parts)
      .map(parseEvent)
      .filter(_.status < 400)
      .map(e => (UserHour(e.user, e.time / 3600), Traffic(1, e.bytes, e.bytes)))
    intChecksum(reduceAfterShuffle(hits, new HashPartitioner(ManyParts))(_ + _)
      .takeOrdered(100)(HeaviestFirst)
      .map { case (key, traffic) => usageDigest(key, traffic) }
      .sum)
  }

  def tasks(sc: SparkContext, dir: String): Checksum = {
    val n = scaled(10000).toInt
    total(sc.parallelize(0 until n, n).map(mix(_)))
  }

  def jobs(sc: SparkContext, dir: String): Checksum = intChecksum(
    (0 until scaled(300).toInt)
      .map(j => sc.parallelize(2 * j to 2 * j + 1, 2).map(mix(_)).fold(0L)(_ + _))
      .sum)

  def start(sc: SparkContext, dir: String): Checksum = total(
    sc.range(0, 1000, 1, 2)
      .map(i => (mix(i) % 10, i))
      .reduceByKey(_ + _, 2)
      .map { case (key, sum) => digest(key, sum) })
}

/** Each result column feeds the checksum or the output, so the optimiser can drop none. */
object Frames {
  val workloads: Map[String, (SparkSession, String) => Checksum] = Map(
    "wordcount" -> wordcount, "sort" -> sort, "reduce" -> reduce, "group" -> group, "join" -> join,
    "logs" -> logs)

  /** mix in built-in operators, which stay inside generated code. */
  private def mixColumn(i: Column): Column = {
    def fold(z: Column, bits: Int) = z.bitwiseXOR(shiftrightunsigned(z, bits))
    val z = fold((i + Seed * 1000003L) * 0x9E3779B97F4A7C15L, 30) * 0xBF58476D1CE4E5B9L
    shiftrightunsigned(fold(z, 27), 1)
  }

  private val fnvColumn = udf((s: String) => fnv(s))

  private def pairs(spark: SparkSession, n: Long, keys: Long): DataFrame =
    spark.range(0, n, 1, Parts).select((mixColumn(col("id")) % keys).as("key"), col("id").as("value"))

  /** The sum of H(fields) over the rows. */
  def total(rows: DataFrame, fields: Column*): Checksum = intChecksum(
    rows.select(fields.reduce(_ * Prime + _).as("folded"))
      .agg(sum(mixColumn(col("folded"))))
      .collect().head.getLong(0))

  def wordcount(spark: SparkSession, dir: String): Checksum = total(
    spark.read.text(s"$dir/words.txt")
      .select(explode(split(col("value"), " ")).as("word"))
      .groupBy("word").count(),
    fnvColumn(col("word")), col("count"))

  def sort(spark: SparkSession, dir: String): Checksum = sortedOutput(dir) { out =>
    spark.conf.set("spark.sql.shuffle.partitions", SortParts.toLong)
    spark.read.text(s"$dir/sort.txt").orderBy(substring(col("value"), 1, KeyBytes)).write.text(out)
  }

  def reduce(spark: SparkSession, dir: String): Checksum = total(
    pairs(spark, scaled(40000000), scaled(4000000)).groupBy("key").agg(sum("value").as("sum")),
    col("key"), col("sum"))

  def group(spark: SparkSession, dir: String): Checksum = {
    val mixed = udf((values: Array[Long]) => mixAll(values))
    // Partitioning first avoids building partial lists, which would not shrink the shuffle.
    val groups = pairs(spark, scaled(20000000), scaled(1000000))
      .repartition(Parts, col("key"))
      .groupBy("key").agg(collect_list("value").as("values"))
    total(groups, col("key"), mixed(col("values")))
  }

  def join(spark: SparkSession, dir: String): Checksum = {
    val n = scaled(2000000)
    val names = spark.range(0, n, 1, Parts).select(col("id").as("key"), concat(lit("name-"), col("id")).as("name"))
    val joined = pairs(spark, scaled(10000000), n).join(names.hint("shuffle_hash"), "key")
    total(joined, col("key"), col("value"), fnvColumn(col("name")))
  }

  def logs(spark: SparkSession, dir: String): Checksum = intChecksum(
    spark.read.schema("time LONG, user STRING, url STRING, status INT, bytes LONG").csv(s"$dir/logs.csv")
      .where(col("status") < 400)
      .groupBy(col("user"), expr("time div 3600").as("hour"))
      .agg(count("*"), sum("bytes").as("total"), max("bytes"))
      .orderBy(col("total").desc, col("user"), col("hour"))
      .take(100)
      .map(r => usageDigest(UserHour(r.getString(0), r.getLong(1)), Traffic(r.getLong(2), r.getLong(3), r.getLong(4))))
      .sum)
}

/** Local files without Hadoop's checksums, which the other engines do not compute either. */
class PlainFileSystem extends org.apache.hadoop.fs.LocalFileSystem {
  setWriteChecksum(false)
  setVerifyChecksum(false)

  /** Leaves out the permissions, for which Hadoop without its native library starts a process for each file. */
  override def listLocatedStatus(dir: Path): RemoteIterator[LocatedFileStatus] =
    RemoteIterators.remoteIteratorFromArray(listStatus(dir).map { file =>
      val plain = new FileStatus(file.getLen, file.isDirectory, 1, file.getBlockSize, file.getModificationTime, file.getPath)
      new LocatedFileStatus(plain, getFileBlockLocations(file, 0, file.getLen))
    })
}

/** Usage: Bench rdd|df WORKLOAD DIR, with SCALE, SEED and REPS in the environment. */
object Bench {
  private def settings: SparkConf = new SparkConf()
    .setExecutorEnv("SEED", Seed.toString)
    .registerKryoClasses(Array(
      classOf[UserHour], classOf[Traffic], classOf[Array[Array[Double]]]) ++ Wide.classes)
    .setAll(Seq(
      "spark.ui.enabled" -> "false",
      "spark.kryo.registrationRequired" -> "true",
      "spark.kryo.referenceTracking" -> "false",
      // No network is crossed, so compression would only cost CPU.
      "spark.shuffle.compress" -> "false",
      "spark.shuffle.spill.compress" -> "false",
      "spark.shuffle.checksum.enabled" -> "false",
      "spark.shuffle.file.buffer" -> "256k",
      // No .crc files, one rename per output file, and exactly Parts input splits.
      "spark.hadoop.fs.file.impl" -> classOf[PlainFileSystem].getName,
      "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version" -> "2",
      "spark.hadoop.fs.local.block.size" -> (1L << 30).toString,
      "spark.sql.files.minPartitionNum" -> Parts.toString,
      "spark.sql.files.openCostInBytes" -> "64k",
      "spark.sql.shuffle.partitions" -> Parts.toString,
      "spark.sql.adaptive.enabled" -> "false",
      // Arithmetic must wrap.
      "spark.sql.ansi.enabled" -> "false",
      // By default collect_list falls back to sorting after 128 keys.
      "spark.sql.objectHashAggregate.sortBased.fallbackThreshold" -> "1000000",
      // Start only once every executor is up.
      "spark.scheduler.minRegisteredResourcesRatio" -> "1"))

  private def measure(run: => Checksum): Unit = {
    val (seconds, sums) = Seq.fill(sys.env.getOrElse("REPS", "3").toInt) {
      System.gc()
      Thread.sleep(500) // lets Spark delete the previous run's shuffle files
      val begin = System.nanoTime()
      val checksum = run
      ((System.nanoTime() - begin) / 1e9, checksum())
    }.unzip
    require(sums.distinct.size == 1, s"the checksum changed: ${sums.mkString(" ")}")
    println("%.4f\t%s".formatLocal(Locale.ROOT, seconds.min, sums.head))
  }

  def main(args: Array[String]): Unit = {
    val (api, name, dir) = (args(0), args(1), args(2))
    val sc = new SparkContext(settings)
    try {
      if (name == "start") println(Rdds.start(sc, dir)()) // the runner times the whole process
      else if (api == "rdd") measure((Rdds.workloads ++ Wide.workloads ++ Formats.rdds)(name)(sc, dir))
      else {
        val spark = SparkSession.builder().getOrCreate()
        measure((Frames.workloads ++ Formats.frames)(name)(spark, dir))
      }
    } finally sc.stop()
  }
}
