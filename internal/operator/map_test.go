package operator_test

import (
	"context"
	"slices"
	"testing"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/operator"
	pb "github.com/iskra-engine/iskra/proto"
)

type numbered = operator.Both[int64, int64]

// Counting two billion records would take too long, so the counter starts just below the edge (SPARK-18003).
func TestNumbersPassThe32BitEdges(t *testing.T) {
	for _, edge := range []int64{1 << 31, 1 << 32} {
		for _, c := range []struct {
			op   *operator.Number[int64]
			want []numbered
		}{
			{&operator.Number[int64]{First: []int64{edge - 1}}, []numbered{{0, edge - 1}, {1, edge}, {2, edge + 1}}},
			{&operator.Number[int64]{Step: edge}, []numbered{{0, 0}, {1, edge}, {2, 2 * edge}}},
		} {
			source := &lineage.Step{Operator: &operator.Range{Step: 1, Count: 3, Partitions: 1}, Records: codec.RecordsOf[int64]()}
			plan := &lineage.Plan{Last: &lineage.Step{Operator: c.op, Records: codec.RecordsOf[numbered](), Inputs: []lineage.Input{{Step: source, Records: source.Records}}}}
			var result lineage.Result
			task := lineage.NewTask(context.Background(), &lineage.Environment{Manager: memory.NewManager(memory.Regions{})}, plan, nil, &pb.Launch{})
			task.Run(func(o *pb.Output) error { result = append(result, o); return nil }, func(*pb.TaskEnd) {})
			if got, err := lineage.Decode[numbered](result); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %v, %v; want %v", got, err, c.want)
			}
		}
	}
}
