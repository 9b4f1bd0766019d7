package driver

import (
	"context"
	"fmt"

	"github.com/docker/go-units"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/scheduler"
	pb "github.com/iskra-engine/iskra/proto"
)

// Properties is what a context says of the jobs that run under it.
type Properties struct{ Description, Pool string }

type propertiesKey struct{}

// WithProperties returns a context whose jobs have p.
func WithProperties(ctx context.Context, p Properties) context.Context {
	return context.WithValue(ctx, propertiesKey{}, p)
}

// PropertiesOf returns what WithProperties has set.
func PropertiesOf(ctx context.Context) Properties {
	p, _ := ctx.Value(propertiesKey{}).(Properties)
	return p
}

type job struct {
	*lineage.Job
	id      int64
	results map[int]lineage.Result // by partition
	bytes   int64                  // of those, and of the running tasks' output
	limit   int64
	done    chan error
}

// Run implements [lineage.Driver].
func (d *Driver) Run(ctx context.Context, request *lineage.Job) ([]lineage.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, context.Cause(ctx)
	}
	d.cleaner.jobStarts()
	defer d.bars.During(request.HasEffects)()
	j := &job{Job: request, results: make(map[int]lineage.Result, len(request.Partitions)), done: make(chan error, 1)}
	j.limit = conf.MaxResultSize.Get(d.settings)
	var flags *pb.Flags
	if d.cluster != nil {
		flags = currentFlags()
	}
	d.post(func() { d.submit(j, PropertiesOf(ctx), flags) })
	select {
	case err := <-j.done:
		if err != nil {
			return nil, err
		}
	case <-ctx.Done():
		d.post(func() { d.scheduler.Cancel(j.id, context.Cause(ctx)) })
		return nil, context.Cause(ctx)
	case <-d.stopped:
		return nil, ErrClosed
	}
	results := make([]lineage.Result, len(request.Partitions))
	for i, partition := range request.Partitions {
		results[i] = j.results[partition]
	}
	return results, nil
}

func (d *Driver) submit(j *job, p Properties, flags *pb.Flags) {
	j.id, d.flags = d.jobCount, flags
	d.jobCount++
	if d.refusal != nil {
		j.done <- d.refusal
		return
	}
	d.jobs[j.id] = j
	description := &scheduler.Job{
		ID: j.id, RDD: j.Node, Partitions: j.Partitions, Repeatable: !j.HasEffects,
		Name: j.Action.String(), Description: p.Description, Pool: p.Pool,
	}
	if j.Basis != nil {
		description.Basis = j.Basis
	}
	d.scheduler.Submit(description)
}

// refresh runs the jobs behind a stale basis again.
func (d *Driver) refresh(stale *lineage.Basis) {
	go func() {
		err := stale.Renew(context.Background()) // jobs end with the application
		d.post(func() { d.scheduler.Refreshed(stale.ID(), err) })
	}()
}

func (d *Driver) finish(f scheduler.Finish) {
	d.jobs[f.Job.ID].done <- f.Err
	delete(d.jobs, f.Job.ID)
}

// A task is a launched task whose result may still count.
type task struct {
	executor  string
	code      *stageCode
	job       *job // nil in a map stage
	partition int
	output    lineage.Result
}

func (d *Driver) receiveOutput(o *pb.Output) {
	t := d.tasks[o.GetTask()]
	if t == nil || t.job == nil {
		return
	}
	t.output = append(t.output, o)
	t.job.bytes += int64(len(o.GetData()))
	if limit := t.job.limit; limit > 0 && t.job.bytes > limit {
		d.scheduler.Cancel(t.job.id, fmt.Errorf("the results are larger than %s (%s): stream them with All, save them with SaveAsTextFile, or raise the limit",
			conf.MaxResultSize.Name, units.BytesSize(float64(limit))))
	}
}

func (j *job) discard(r lineage.Result) {
	for _, o := range r {
		j.bytes -= int64(len(o.GetData()))
	}
}

func (d *Driver) taskEnded(end *pb.TaskEnd) {
	outcome := scheduler.Outcome{Digest: end.GetDigest(), Metrics: end.GetMetrics(), Returned: end.GetReturned()}
	if f := end.GetFailure(); f != nil {
		outcome.Err, outcome.Permanent, outcome.Unreadable = lineage.DecodeFailure(f), f.GetPermanent(), f.GetUnreadable()
		outcome.Unfit = f.GetUnfit() && !outcome.Permanent && d.cluster != nil // else there is no other executor
	}
	t := d.tasks[end.GetTask()]
	if !d.scheduler.TaskEnded(end.GetTask(), outcome) {
		d.dropTask(end.GetTask())
		return
	}
	delete(d.tasks, end.GetTask())
	d.Graph.Accumulators.Record(end.GetContributions())
	d.tally(t.code, end.GetContributions())
	if t.job == nil {
		d.cleaner.stored(end.GetMetrics().GetShuffleWriteBytes())
		return
	}
	t.job.discard(t.job.results[t.partition])
	t.job.results[t.partition] = t.output
}

func (d *Driver) dropTask(id int64) {
	if t := d.tasks[id]; t != nil && t.job != nil {
		t.job.discard(t.output)
	}
	delete(d.tasks, id)
}
