package driver

import (
	"strings"
	"testing"

	pb "github.com/iskra-engine/iskra/proto"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one that says %q", err, part)
		}
	}
}

func TestJobFailsWhenNoExecutorComes(t *testing.T) {
	const reason = "no worker has 64 GiB"
	d, _ := startEmpty(t, map[string]string{"spark.scheduler.executorWaitTimeout": "20ms"},
		&pb.AllocatorEvent{Kind: &pb.AllocatorEvent_Waiting_{Waiting: &pb.AllocatorEvent_Waiting{Reason: reason}}})
	var err error
	for range 3000 { // the reason may arrive after a job has given up
		if err = run(t.Context(), stages(d, 1)); err == nil || strings.Contains(err.Error(), reason) {
			break
		}
	}
	wantError(t, err, "no executor has been available for 20ms", reason)
	if addSimulated(d, 1, 1); run(t.Context(), stages(d, 1)) != nil {
		t.Error("a job failed although an executor had come")
	}
}

func TestJobFailsWhenExecutorsCannotStart(t *testing.T) {
	var events []*pb.AllocatorEvent
	for _, id := range strings.Split("abcd", "") {
		events = append(events, &pb.AllocatorEvent{Kind: &pb.AllocatorEvent_Ended_{Ended: &pb.AllocatorEvent_Ended{
			Executor: id, Cause: pb.AllocatorEvent_CAUSE_OUT_OF_MEMORY, Message: "exit status 52", LogTail: "its last words",
		}}})
	}
	d, _ := startEmpty(t, nil, events...)
	wantError(t, run(t.Context(), stages(d, 1)), "executors cannot start", "ran out of memory", "its last words")
}
