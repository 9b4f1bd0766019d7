package scheduler_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/internal/event"
	"github.com/iskra-engine/iskra/internal/scheduler"
	pb "github.com/iskra-engine/iskra/proto"
)

var update = flag.Bool("update", false, "rewrite the transcripts with what the scheduler decides")

// TestTranscripts runs the lines of testdata/*.txt that start with ">", and compares what follows each
// with what the scheduler decides. A line is commands separated by ";", which all happen before it decides.
// Each is a name from [commands], then words and options. "config" starts a new scheduler.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no transcripts", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sc := &script{t: t}
			for line := range strings.Lines(string(want)) {
				sc.run(line)
			}
			if *update {
				if err := os.WriteFile(path, []byte(sc.out.String()), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			got, wanted := strings.Split(sc.out.String()+"(the end)", "\n"), strings.Split(string(want)+"(the end)", "\n")
			for i := range min(len(got), len(wanted)) {
				if got[i] != wanted[i] {
					t.Fatalf("%s:%d:\n got %s\nwant %s\nrun with -update, and review the difference", path, i+1, got[i], wanted[i])
				}
			}
		})
	}
}

type script struct {
	t   *testing.T
	out strings.Builder
	*scheduler.Scheduler
	now    time.Time
	rdds   map[string]*node
	names  []string // of the RDDs by id; a shuffle has the id of the RDD that it is made of
	launch scheduler.Launch

	words   []string
	options map[string]string
}

func (sc *script) printf(format string, args ...any) { fmt.Fprintf(&sc.out, "  "+format+"\n", args...) }

func (sc *script) run(line string) {
	if !strings.HasPrefix(line, " ") {
		sc.out.WriteString(line)
	}
	line, isCommand := strings.CutPrefix(line, ">")
	if !isCommand {
		return
	}
	for command := range strings.SplitSeq(line, ";") {
		fields := strings.Fields(command)
		sc.words, sc.options = nil, map[string]string{}
		for _, field := range fields[1:] {
			if key, value, ok := strings.Cut(field, "="); ok {
				sc.options[key] = value
			} else {
				sc.words = append(sc.words, field)
			}
		}
		commands[fields[0]](sc)
		if len(sc.options) > 0 {
			sc.t.Fatalf("%s: unknown options %v", command, sc.options)
		}
	}
	decisions, _ := sc.Decide()
	for _, d := range decisions {
		sc.show(d)
	}
}

func (sc *script) option(key, fallback string) string {
	value, ok := sc.options[key]
	if delete(sc.options, key); !ok {
		return fallback
	}
	return value
}

func (sc *script) is(key string) bool { return sc.option(key, "no") == "yes" }

func (sc *script) list(key string) []string {
	return strings.FieldsFunc(sc.option(key, ""), func(r rune) bool { return r == ',' })
}

// number reads 7, or a task's t7.
func (sc *script) number(word string) int {
	n, err := strconv.Atoi(strings.TrimPrefix(word, "t"))
	if err != nil {
		sc.t.Fatal(err)
	}
	return n
}

func (sc *script) duration(word string) time.Duration {
	d, err := time.ParseDuration(word)
	if err != nil {
		sc.t.Fatal(err)
	}
	return d
}

func (sc *script) block() scheduler.Block {
	return scheduler.Block{RDD: sc.rdds[sc.words[0]].id, Partition: sc.number(sc.words[1]), Executor: sc.words[2]}
}

func (sc *script) failure() error {
	if text := sc.option("error", ""); text != "" {
		return errors.New(text)
	}
	return nil
}

var commands = map[string]func(*script){
	"config": (*script).configure,
	"rdd":    (*script).define,
	"job":    (*script).submit,
	"ok":     func(sc *script) { sc.end(scheduler.Outcome{Digest: uint64(sc.number(sc.option("digest", "1")))}) },
	"fail":   (*script).fail,
	// quick ends so many tasks from the given one on, each in no time, and shows only what the last one leads to.
	"quick": func(sc *script) {
		for task := range sc.number(sc.words[1]) {
			sc.Decide()
			sc.TaskEnded(int64(sc.number(sc.words[0])+task), scheduler.Outcome{Metrics: &pb.Metrics{}})
		}
	},
	"return": func(sc *script) { sc.TaskEnded(int64(sc.number(sc.words[0])), scheduler.Outcome{Returned: true}) },
	"executor": func(sc *script) {
		sc.AddExecutor(sc.words[0], sc.option("host", "h"), sc.number(sc.option("cores", "1")))
	},
	"cutoff": func(sc *script) { sc.CutOff(sc.words[0]) },
	"lose":   func(sc *script) { sc.RemoveExecutor(sc.words[0], errors.New("it died"), sc.is("blameless")) },
	"leave":  func(sc *script) { sc.Decommission(sc.words[0], "it was told to") },
	"cancel": func(sc *script) { sc.Cancel(int64(sc.number(sc.words[0])), errors.New("cancelled")) },
	"stored": func(sc *script) {
		sc.BlockStored(sc.block(), uint64(sc.number(sc.option("digest", "1"))), scheduler.Size{InMemory: true})
	},
	"evicted": func(sc *script) { sc.BlockDropped(sc.block()) },
	"copied":  func(sc *script) { sc.CopyEnded(int64(sc.number(sc.words[0])), sc.failure()) },
	"waiting": func(sc *script) { sc.Waiting(strings.Join(sc.words, " "), sc.is("busy")) },
	"refreshed": func(sc *script) {
		d := &sc.rdds[sc.words[0]].parents[0]
		stale := d.Basis.ID()
		d.Basis = name(sc.number(sc.option("basis", "")))
		sc.Refreshed(stale, sc.failure())
	},
	// wait lets time pass as a driver does: it decides again only when the scheduler asks.
	"wait": func(sc *script) {
		for until := sc.now.Add(sc.duration(sc.words[0])); sc.now.Before(until); sc.SetTime(sc.now) {
			decisions, wake := sc.Decide()
			for _, d := range decisions {
				sc.show(d)
			}
			if sc.now = until; !wake.IsZero() && wake.Before(until) {
				sc.now = wake
			}
		}
	},
}

func (sc *script) configure() {
	c := scheduler.Config{
		MaxTaskFailures: sc.number(sc.option("failures", "4")), MaxStageAttempts: sc.number(sc.option("attempts", "4")),
		TaskCPUs: sc.number(sc.option("cpus", "1")), Executors: sc.number(sc.option("executors", "0")), Migrate: sc.is("migrate"),
		ProcessWait: 3 * time.Second, NodeWait: 2 * time.Second, KillTimeout: 30 * time.Second, ExecutorWait: 2 * time.Minute,
		Standby: sc.is("standby"), Fair: sc.is("fair"), Pools: map[string]scheduler.Pool{"heavy": {Weight: 3}, "assured": {Weight: 1, MinShare: 3}, "even": {Weight: 1, Fair: true}},
	}
	if sc.is("speculation") {
		c.Speculation = &scheduler.Speculation{Interval: 100 * time.Millisecond, MinRuntime: 100 * time.Millisecond, Quantile: 0.5, Multiplier: 3}
	}
	if sc.is("exclusion") {
		c.Exclusion = &scheduler.Exclusion{TaskPerExecutor: 1, TaskPerHost: 2, StagePerExecutor: 2, StagePerHost: 2, AppPerExecutor: 2, AppPerHost: 2, Timeout: time.Hour}
	}
	if sc.is("dynamic") {
		c.Dynamic = &scheduler.Dynamic{Max: 6, Backlog: time.Second, SustainedBacklog: time.Second, Idle: time.Minute}
	}
	sc.Scheduler, sc.now, sc.rdds, sc.names = scheduler.New(c), time.Unix(0, 0), map[string]*node{}, nil
	sc.SetTime(sc.now)
}

func (sc *script) define() {
	n := &node{id: int64(len(sc.names)), partitions: sc.number(sc.words[1]), cached: sc.is("cached"), replicas: sc.number(sc.option("replicas", "0"))}
	if hosts := sc.list("hosts"); len(hosts) > 0 {
		n.hosts = hosts
	}
	for _, parent := range sc.list("shuffle") {
		n.parents = append(n.parents, scheduler.Dependency{Parent: sc.rdds[parent], Shuffle: name(sc.rdds[parent].id)})
	}
	for _, parent := range sc.list("narrow") {
		n.parents = append(n.parents, scheduler.Dependency{Parent: sc.rdds[parent]})
	}
	for i, parent := range sc.list("union") { // of parents with one partition each
		n.parents = append(n.parents, scheduler.Dependency{Parent: sc.rdds[parent], Narrow: func(partition int) []int {
			if partition == i {
				return []int{0}
			}
			return nil
		}})
	}
	for _, basis := range sc.list("basis") {
		n.parents[0].Basis = name(sc.number(basis))
	}
	sc.rdds[sc.words[0]], sc.names = n, append(sc.names, sc.words[0])
}

func (sc *script) submit() {
	r := sc.rdds[sc.words[1]]
	j := &scheduler.Job{ID: int64(sc.number(sc.words[0])), RDD: r, Partitions: upTo(r.partitions), Repeatable: !sc.is("effects"), Pool: sc.option("pool", "")}
	for _, only := range sc.list("partition") {
		j.Partitions = []int{sc.number(only)}
	}
	for _, basis := range sc.list("basis") {
		j.Basis = name(sc.number(basis))
	}
	sc.Submit(j)
}

func (sc *script) fail() {
	o := scheduler.Outcome{Err: errors.New("boom"), Permanent: sc.is("permanent"), Unfit: sc.is("disk"), Metrics: &pb.Metrics{}}
	o.Metrics.ShuffleReadRecords = int64(sc.number(sc.option("read", "0")))
	for key, kind := range map[string]pb.Stored{"shuffle": pb.Stored_STORED_SHUFFLE, "block": pb.Stored_STORED_CACHE} {
		if owner, executor, ok := strings.Cut(sc.option(key, ""), "@"); ok {
			o.Unreadable = &pb.Unreadable{Kind: kind, Owner: sc.rdds[owner].id, Executor: executor}
		}
	}
	sc.end(o)
}

func (sc *script) end(o scheduler.Outcome) {
	for _, task := range sc.words {
		if !sc.TaskEnded(int64(sc.number(task)), o) && o.Err == nil {
			sc.printf("%s does not count", task)
		}
	}
}

func (sc *script) show(d scheduler.Decision) {
	switch d := d.(type) {
	case scheduler.Launch:
		sc.launch = d
	case scheduler.Kill:
		sc.printf("kill t%d", d.Task)
	case scheduler.Uncache:
		sc.printf("uncache %s[%d] on %s", sc.names[d.RDD], d.Partition, d.Executor)
	case scheduler.Copy:
		sc.printf("copy %d: %v of %s, index %d, from %s to %s", d.ID, d.Kind, sc.names[d.Owner], d.Index, d.From, d.To)
	case scheduler.Refresh:
		sc.printf("refresh basis %d", d.Basis.ID())
	case scheduler.Target:
		sc.printf("ask for %d executors", d.Executors)
	case scheduler.Release:
		sc.printf("release %s", d.Executor)
	case scheduler.Finish:
		if d.Err == nil {
			sc.printf("job %d succeeds", d.Job.ID)
		} else {
			sc.printf("job %d fails: %v", d.Job.ID, d.Err)
		}
	default:
		sc.showEvent(d)
	}
}

func (sc *script) showEvent(e any) {
	switch e := e.(type) {
	case event.StageStarted:
		sc.printf("stage %d.%d starts: %d of %s", e.Stage, e.Attempt, e.Tasks, sc.names[e.RDD])
	case event.StageSkipped:
		sc.printf("stage %d is skipped", e.Stage)
	case event.StageEnded:
		if e.Error != "" && len(e.Error) < 40 { // a longer one is its job's too
			sc.printf("stage %d.%d ends: %s", e.Stage, e.Attempt, e.Error)
		}
	case event.TaskStarted:
		sc.showLaunch(e)
	case event.TaskStuck:
		sc.printf("t%d is stuck", e.Task)
	case event.ExecutorLeaving:
		sc.printf("%s is leaving: %s", e.Executor, e.Reason)
	case event.ExecutorExcluded:
		sc.printf("%s is excluded, with its host: %t", e.Executor, e.Host)
	}
}

func (sc *script) showLaunch(e event.TaskStarted) {
	l := sc.launch
	line := fmt.Sprintf("t%d: %s[%d] on %s", l.Task, sc.names[l.Stage.RDD.ID()], l.Partition, l.Executor)
	if e.Speculative {
		line += ", speculative"
	} else if e.Locality != event.NoPreference {
		line += ", " + string(e.Locality)
	}
	for _, in := range l.Stage.Inputs {
		line += ", reads " + sc.names[in.Shuffle] + " from"
		for _, o := range in.Outputs {
			line += fmt.Sprintf(" t%d@%s", o.Task, o.Executor)
		}
	}
	for _, b := range l.Blocks {
		line += fmt.Sprintf(", fetches %s[%d] from %s", sc.names[b.RDD], b.Partition, b.Executor)
	}
	sc.printf("%s", line)
}
