package rdd

import (
	"cmp"
	"context"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/format"
	"github.com/iskra-engine/iskra/internal/format/parquet"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/stores"
)

// TextFile holds the lines of a file, directory, glob or comma-separated list of them.
//
// Text is UTF-8 unless [Encoding] says otherwise. Lines end with LF, CRLF or CR, and a leading byte-order mark is dropped.
// Files that end in .gz, .zst, .bz2, .lz4 or .snappy are decompressed. In a directory or glob, names that start with
// "_" or "." are skipped. The first action lists the files; a file that changes after that fails the job.
// Every source of files takes [Partitions] and [Recursive].
func (a *App) TextFile(path string, opts ...Option) RDD[string] {
	return rddAt[string](a.reading("TextFile", opts, encodingOption).lines(path, codec.RecordsOf[string](), false))
}

// Line is a line of text and where it came from.
type Line struct {
	Path   string
	Offset int64 // of its first byte, after any decompression, and after decoding where a character can take several bytes
	Text   string
}

// TextLines is TextFile with each line's origin.
func (a *App) TextLines(path string, opts ...Option) RDD[Line] {
	return rddAt[Line](a.reading("TextLines", opts, encodingOption).lines(path, codec.RecordsOf[Line](), true))
}

func (o *operation) lines(path string, records codec.Records, origins bool) *lineage.Node {
	o.partitions = cmp.Or(o.partitions, min(o.graph.Parallelism, 2)) // as in Spark
	return o.files(path, records, format.TextLines{Charset: o.charset(), Origins: origins}, format.Cutting{})
}

// WholeTextFiles holds each file's path and text, by the rules of [App.TextFile].
func (a *App) WholeTextFiles(path string, opts ...Option) PairRDD[string, string] {
	o := a.reading("WholeTextFiles", opts, encodingOption)
	return pairsAt[string, string](o.files(path, codec.RecordsOf[Pair[string, string]](), format.WholeText{Charset: o.charset()}, eachFile))
}

// BinaryFiles holds each file's path and bytes. Nothing is decompressed.
func (a *App) BinaryFiles(path string, opts ...Option) PairRDD[string, []byte] {
	o := a.reading("BinaryFiles", opts)
	return pairsAt[string, []byte](o.files(path, codec.RecordsOf[Pair[string, []byte]](), format.WholeBytes{}, eachFile))
}

var eachFile = format.Cutting{Whole: true, KeepEmpty: true}

// BinaryRecords holds files cut into records of size bytes each. A file with bytes left over is an error.
func (a *App) BinaryRecords(path string, size int, opts ...Option) RDD[[]byte] {
	return rddAt[[]byte](a.reading("BinaryRecords", opts).files(path, codec.RecordsOf[[]byte](), format.FixedRecords{Size: size}, format.Cutting{}))
}

func (a *App) reading(name string, opts []Option, allowed ...string) *operation {
	return a.begin(name).with(opts, append(allowed, partitionsOption, recursiveOption)...)
}

// leastSplit is the smallest part of a file that is worth a task, where the job names no number of partitions.
const leastSplit = 4 << 20

// files adds the RDD of the files that a path names. cutting need only say what is particular to the format.
func (o *operation) files(path string, records codec.Records, decoding format.Decoding, cutting format.Cutting) *lineage.Node {
	settings := o.graph.Settings
	cutting.Least, cutting.Parallelism = cmp.Or(o.partitions, o.graph.Parallelism), o.graph.Parallelism
	cutting.MaxBytes, cutting.OpenCost = conf.MaxSplitBytes.Get(settings), conf.OpenCost.Get(settings)
	if cutting.Whole = cutting.Whole || !o.charset().Splittable(); o.partitions == 0 {
		cutting.MinBytes = leastSplit
	}
	_, err := decoding.NewReader(&format.Task{Records: records})
	o.fail(err)
	source := operator.Files{Store: stores.New(settings), Decoding: decoding}
	if o.badRows != nil {
		source.BadRows = new(o.snapshot(o.badRows))
	}
	filters := o.directoryFilters()
	return o.node(records, func(ctx context.Context, _ *lineage.Node) (lineage.Layout, error) {
		files, err := source.Store.InputsWhere(ctx, path, o.recursive, filters.Enter)
		if err == nil {
			files, err = filters.Select(files)
		}
		if err != nil {
			return lineage.Layout{}, err
		}
		op := source
		if op.Partitions = cutting.Partitions(files); len(op.Partitions) == 0 { // a filter that keeps nothing must not let a save wipe its table
			op.Roots, err = op.Store.Roots(ctx, path)
			return lineage.Layout{Operator: &op}, err
		}
		op.Places = cutting.SkimPlaces(decoding, files)
		hosts, err := locate(ctx, &op)
		return lineage.Layout{Partitions: len(op.Partitions), Operator: &op, Hosts: hosts}, err
	})
}

// directoryFilters snapshots the functions of WhereDirectory, which run in the driver when the files are listed.
func (o *operation) directoryFilters() (filters parquet.Filters) {
	for _, w := range o.where {
		snapshot := o.snapshot(w.keep)
		filters = append(filters, w.bind(o, &snapshot))
	}
	return filters
}

// locate returns the preferred locations of a source's partitions, or nil if its store has none.
func locate(ctx context.Context, op *operator.Files) (func(partition int) []string, error) {
	files := op.InputFiles()
	located, err := op.Store.Locate(ctx, files)
	blocks := map[string]storage.Blocks{}
	for i, b := range located {
		if len(b) > 0 {
			blocks[files[i].Path] = b
		}
	}
	if len(blocks) == 0 || err != nil {
		return nil, err
	}
	hosts := make([][]string, len(op.Partitions))
	for p, splits := range op.Partitions {
		hosts[p] = format.Hosts(splits, blocks)
	}
	return func(partition int) []string { return hosts[partition] }, nil
}
