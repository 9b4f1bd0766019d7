package rdd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/iskra-engine/iskra/internal/format"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/stores"
)

// Show prints the first n records to standard output as a table, with a struct's fields as columns.
func (c common[T]) Show(ctx context.Context, n int) error {
	o := begin("Show", c.node)
	records, err := take[T](ctx, o, n)
	if err != nil {
		return err
	}
	return o.origin.Wrap(format.WriteTable(os.Stdout, reflect.ValueOf(records)))
}

// SaveAsTextFile writes part-00000, ... and _SUCCESS into a new directory: all of it, or nothing.
// A record is one line, as fmt.Print writes it, but a []byte as it is; a Pair is its key, a tab and its value.
func (c common[T]) SaveAsTextFile(ctx context.Context, dir string, opts ...Option) error {
	o := begin("SaveAsTextFile", c.node).with(opts)
	return o.origin.Wrap(o.saveText(ctx, dir))
}

func (o *operation) saveText(ctx context.Context, dir string) (err error) {
	if o.err != nil {
		return o.err
	}
	store, dir, err := stores.For(dir)
	if err != nil {
		return err
	}
	output, err := storage.Begin(ctx, store, dir)
	if err != nil {
		return err
	}
	defer func() {
		if failed := output.Clean(context.WithoutCancel(ctx), store); failed != nil {
			o.graph.Log.Warn(fmt.Sprintf("cannot remove %s: %v", output.Staging, failed))
		}
	}()
	files, err := gather[string](ctx, o, &operator.SaveText{Output: output, Pairs: keyTypeOf(o.input.Records) != nil})
	if err != nil {
		return err
	}
	return output.Commit(ctx, store, files)
}

func pipe(input *lineage.Node, command []string, opts []Option) RDD[string] {
	o := begin("Pipe", input).with(opts, envOption)
	if len(command) == 0 {
		o.fail(errors.New("the command is empty"))
	}
	return derive[string](o, &operator.Pipe{Command: slices.Clone(command), Env: o.env, Pairs: keyTypeOf(o.input.Records) != nil})
}
