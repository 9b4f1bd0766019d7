// Probe is the one job that the tests of iskra submit run. Its first argument says what to do.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/iskra-engine/iskra/rdd"
)

var (
	factor = flag.Int("factor", 1, "")
	label  string
)

func main() {
	flag.StringVar(&label, "label", "unset", "")
	rdd.Main(run)
}

func run(ctx context.Context, app *rdd.App) error {
	flag.Parse()
	arg := flag.Arg(1)
	two := app.Range(0, 2, rdd.Partitions(2))
	// report prints what f gives in each of two tasks.
	report := func(f func(*rdd.Task) (string, error)) error {
		return printAll(ctx, two.MapPartitions(func(t *rdd.Task, _ iter.Seq[int64], emit func(string)) error {
			s, err := f(t)
			emit(s)
			return err
		}))
	}
	switch flag.Arg(0) {
	case "self":
		fmt.Print(os.Args[0])
	case "args":
		fmt.Printf("%q\n", flag.Args()[1:])
	case "conf":
		fmt.Println(app.Name(), app.Master())
		for _, key := range flag.Args()[1:] {
			fmt.Printf("%s=%s\n", key, app.Conf()[key])
		}
	case "exit":
		code, err := strconv.Atoi(arg)
		if err != nil {
			return err
		}
		os.Exit(code)
	case "fail":
		return errors.New(arg)
	case "panic":
		return report(func(*rdd.Task) (string, error) { panic(arg) })
	case "words":
		return printAll(ctx, app.TextFile(arg).FlatMap(strings.Fields).Distinct().SortFunc(strings.Compare))
	case "flags":
		return report(func(*rdd.Task) (string, error) { return fmt.Sprint(label, " ", *factor), nil })
	case "env":
		return report(func(*rdd.Task) (string, error) { return os.Getenv(arg), nil })
	case "file":
		return report(func(t *rdd.Task) (string, error) {
			path, err := t.File(arg)
			if err != nil {
				return "", err
			}
			text, err := os.ReadFile(path)
			return strings.TrimSpace(string(text)), err
		})
	case "pipe":
		return printAll(ctx, two.Pipe(flag.Args()[1:]))
	case "chatter":
		return report(func(*rdd.Task) (string, error) {
			fmt.Println("from a task")
			return "from the driver", nil
		})
	case "spin", "meet": // each task leaves a file named for its partition and process in the directory arg
		forEver := flag.Arg(0) == "spin"
		return report(func(t *rdd.Task) (string, error) {
			if _, err := t.File("probe.txt"); forEver && err != nil { // so that there are temporary files to remove
				return "", err
			}
			if err := os.WriteFile(filepath.Join(arg, fmt.Sprint(t.Partition(), " ", os.Getpid())), nil, 0o600); err != nil {
				return "", err
			}
			for forEver {
			}
			for ; ; time.Sleep(time.Millisecond) {
				if arrived, err := os.ReadDir(arg); len(arrived) == 2 || err != nil {
					return "met", err
				}
			}
		})
	default:
		return fmt.Errorf("unknown probe %q", flag.Args())
	}
	return nil
}

func printAll(ctx context.Context, r rdd.RDD[string]) error {
	lines, err := r.Collect(ctx)
	for _, line := range lines {
		fmt.Println(line)
	}
	return err
}
