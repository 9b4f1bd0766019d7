"""The programs that both Spark and Iskra run.

A program is a list of words, each named after the Go operation that it calls. A source pushes an RDD on a
stack; any other word replaces the RDDs that it takes, the deepest being its receiver. The last word is an
action, or one of these views, chosen to compare all that Spark defines of the result and no more:

    partitions   every partition's records, in order
    placement    every partition's records, in any order
    sortedRuns   placement, and the order of the keys in every partition
    order        all records, in order
    keyOrder     all records in any order, and the order of their keys
    bag          all records, in any order
    subset       whether every record is one of the RDD below, and (unless "replace") no more often
    shape        no records

Every view also has the number of partitions, the kind of partitioner and the number of shuffles.
Arguments are numbers, names and options: p3 (three partitions), hash3 and mod3 (partitioners), desc, keep,
replace, step3, depth3. The functions that the words apply are in Oracle.scala and words_test.go.
"""

from collections.abc import Iterator
from itertools import product

# No partitions; only empty ones; more partitions than records; some empty; duplicates; one key with nine tenths.
INPUTS = [
    "Empty",
    "Parallelize(none,p3)",
    "Parallelize(few,p7)",
    "Parallelize(holes,p5) Filter",
    "Parallelize(repeats,p3)",
    "Parallelize(skewed,p4)",
]
NUMBERS, OTHER, THIRD = "Parallelize(repeats,p3)", "Parallelize(other,p2)", "Parallelize(third,p4)"
PAIRS, OTHER_PAIRS, THIRD_PAIRS = (f"{numbers} MapToPair" for numbers in (NUMBERS, OTHER, THIRD))
PLACED = f"{PAIRS} PartitionBy(mod3)"
JOINS = ["Join", "LeftOuterJoin", "RightOuterJoin", "FullOuterJoin", "Cogroup", "SubtractByKey"]
BY_KEY = ["ReduceByKey", "FoldByKey", "AggregateByKey", "CombineByKey", "GroupByKey", "CountApproxDistinctByKey"]
TEXT = "testdata/text"


def each(*choices: str | list[str]) -> Iterator[str]:
    """Yields every program made of one choice from each argument."""
    for words in product(*([c] if isinstance(c, str) else c for c in choices)):
        yield " ".join(word for word in words if word)


def sources() -> Iterator[str]:
    yield from each(INPUTS, "partitions")
    yield from each(["Parallelize(repeats)", "Parallelize(one,p1)", "Parallelize(repeats,p9)", "Parallelize(few,p0)"], "partitions")
    ranges = ["0,10", "0,10,p3", "5,5,p2", "9,2,p2", "0,3,p8", "0,20,step3,p4", "20,-1,step-7,p3", "0,5,step-1", "0,5,step0",
              "-9223372036854775808,9223372036854775807,step4611686018427387904,p3"]
    yield from each([f"Range({r})" for r in ranges], "partitions")
    files = ["lines.txt", "endings.txt", "marked.txt", "empty.txt", "even.txt", "long.txt", "lines.txt.gz"]
    yield from (f"TextFile({TEXT}/{file}{n}) partitions" for file in files for n in ["", ",p1", ",p4"])
    paths = ["folder", "folder/*.txt", "folder/[ac].*", "folder/?.log", "missing.txt", "folder/*.csv", "nested", "nested/*"]
    yield from (f"TextFile({TEXT}/{path}) bag" for path in paths)
    yield f"TextFile({TEXT}/lines.txt.bz2,p1) partitions"
    yield f"TextFile({TEXT}/even.txt,{TEXT}/marked.txt,p1) bag"
    yield from each(INPUTS[1:], ["Define(oneToOne) partitions", "Define(narrow) partitions", "MapToPair Define(mod3) placement"])


def narrow() -> Iterator[str]:
    both = ["", "MapToPair"]
    yield from each(INPUTS, both, ["Map", "FlatMap", "Filter", "MapPartitions", "KeyBy", "Glom", "ZipWithIndex", "ZipWithUniqueID", "Coalesce(2)"], "partitions")
    rest = ["FlatMapSeq", "MapToPair", "FlatMapToPair", "MapPartitionsToPair", "Coalesce(1)", "Coalesce(4)", "Coalesce(50)", "Coalesce(0)",
            "Cache", "Persist", "Cache Unpersist", "Cache Persist", "SetName", "Pipe(cat)"]
    yield from each(INPUTS[3:5], both, rest, "partitions")
    tries = ["TryMap", "TryFlatMap", "TryFilter", "TryMapToPair"]
    yield from each(NUMBERS, both, tries + [f"{word}(48)" for word in tries] + ["Pipe(false)", "Pipe(no-such-program)"], "partitions")
    yield from each(INPUTS[2:5], "Pipe(sed,-n,1p) partitions")
    values = ["Keys", "Values", "MapValues", "TryMapValues", "MapValuesWithKey", "FlatMapValues", "Pairs AsPairs", "FilterByRange(1,7)"]
    yield from each(INPUTS[2:5], "MapToPair", values, "partitions")
    yield from each(PAIRS, ["TryMapValues(8)", "FilterByRange(7,1)", "FilterByRange(2,2)"], "partitions")
    yield from each(["Range(0,40,p10)", "Range(0,40,p7)"], ["Coalesce(3)", "Coalesce(4)", "Coalesce(6)"], "partitions")


def partitioners() -> Iterator[str]:
    """Which operations keep a partitioner, and which shuffles that saves."""
    kept = ["Map", "Filter", "TryFilter", "FlatMap", "MapToPair", "KeyBy", "Keys", "Values", "MapValues", "TryMapValues", "MapValuesWithKey",
            "FlatMapValues", "MapPartitionsToPair", "MapPartitionsToPair(keep)", "Glom", "Sample(1)", "RandomSplit(0,1)", "SampleByKey(1)",
            "FilterByRange(1,7)", "Coalesce(3)", "Cache", "Pairs AsPairs", "Distinct", "Distinct(p3)", "dup Union"]
    yield from each(PLACED, kept, "placement")
    yield from each(PLACED, ["Distinct(p2)", "Repartition(3)", "GroupBy", "SortBy", "dup Intersection", "dup Filter Subtract"], "bag")
    yield from each(PLACED, ["ZipWithIndex", "ZipWithUniqueID", "dup Values Zip", "dup Values ZipPartitions", "dup Values ZipPartitions(keep)"], "shape")
    yield from each(INPUTS, "MapToPair", ["PartitionBy(mod3) placement", "PartitionBy(mod1) placement", "PartitionBy(hash4) bag"])
    placed = ["PartitionBy(mod3)", "PartitionBy(hash3)", "PartitionBy(hash2)", "SortByKey"]
    yield from each(PAIRS, placed, placed[:3] + ["ReduceByKey", "ReduceByKey(p3)", "GroupByKey", "GroupByKey(mod3)", "Distinct"], "bag")
    yield from each(PAIRS, placed, OTHER_PAIRS, [""] + placed[:3], ["Join", "SubtractByKey", "Union"], "bag")
    yield from each(PAIRS, OTHER_PAIRS, placed, ["Join", "Cogroup(p3)", "SubtractByKey"], "bag")
    yield from each(PLACED, ["Empty MapToPair", "Parallelize(none,p3) MapToPair"], "Union placement")
    # A partitioner is given up only for an input of ten times as many partitions.
    yield from each(PAIRS, "PartitionBy(hash2)", [f"Range(0,60,p{n}) MapToPair" for n in (19, 20, 21)], "Join bag")
    yield from each(PAIRS, "ReduceByKey dup", ["Join", "MapValues FullOuterJoin", "Filter Union ReduceByKey", "MapToPair Join"], "bag")
    yield from each(PAIRS, ["GroupByKey Sizes", f"{OTHER_PAIRS} Join Sums"], THIRD_PAIRS, ["Join", "Cogroup"], "bag")
    yield from each(PAIRS, "SortByKey dup", ["Join bag", "Union bag", "Filter SubtractByKey bag"])
    yield from each(PAIRS, ["PartitionBy(mod0)", "PartitionBy(outside3)", "ReduceByKey(outside3)"], "bag")
    yield from each(INPUTS, "MapToPair", ["RangePartitioner(3)", "RangePartitioner(3,desc)"], "bag")
    yield from each("Parallelize(unique,p3) MapToPair", ["RangePartitioner(4)", "RangePartitioner(4,desc)"], "placement")
    default = ["ReduceByKey", "GroupByKey", "Distinct", "SortByKey", "GroupBy", "PartitionBy(hash2) ReduceByKey"]
    default += [f"{OTHER_PAIRS} {word}" for word in ["Join", "SubtractByKey", "Subtract", "Intersection", "PartitionBy(hash2) Cogroup"]]
    yield from each("parallelism5", PAIRS, default, "bag")
    yield from each("parallelism5", ["Parallelize(repeats)", "Range(0,9)", f"TextFile({TEXT}/lines.txt)"], "partitions")


def by_key() -> Iterator[str]:
    yield from each(INPUTS, "MapToPair", [f"{word} bag" for word in BY_KEY] + [f"{word}(mod3) placement" for word in BY_KEY[::2]])
    yield from each(PAIRS, [f"{word}({n})" for word in BY_KEY for n in ("p1", "p11", "p0")], "bag")
    yield from each(INPUTS, ["", "MapToPair"], ["GroupBy", "Distinct", "Repartition(5)"], "bag")
    yield from each([NUMBERS, PAIRS], ["GroupBy(mod2) placement", "GroupBy(p5) bag", "Distinct(p1) bag", "Repartition(1) bag", "Repartition(0) bag"])
    yield from each(INPUTS, "MapToPair", OTHER_PAIRS, JOINS, "bag")
    yield from each(OTHER_PAIRS, INPUTS, "MapToPair", [f"{word}(mod3)" for word in JOINS], "placement")
    yield from each(PAIRS, "dup", JOINS + [f"{word}(p7)" for word in JOINS], "bag")
    yield from each(INPUTS, "MapToPair", OTHER_PAIRS, THIRD_PAIRS, ["Cogroup3 bag", f"{PLACED} Cogroup4 placement"])


def two_inputs() -> Iterator[str]:
    for pairs in ["", "MapToPair"]:
        yield from each(INPUTS, pairs, OTHER, pairs, ["Union partitions", "Intersection bag", "Subtract bag"])
        yield from each(OTHER, pairs, INPUTS, pairs, ["Union partitions", "Intersection(p3) bag", "Subtract(p3) bag"])
        yield from each(INPUTS, pairs, ["Parallelize(few,p2) Cartesian", "dup Map Zip", "dup FlatMap ZipPartitions"], "partitions")
        yield from each(NUMBERS, pairs, "dup Map", ["dup Filter ZipPartitions3", "dup Filter dup FlatMap ZipPartitions4"], "partitions")
        yield from each(NUMBERS, pairs, [OTHER, "Parallelize(other,p3)", "Range(0,99,p3)"], ["Zip", "ZipPartitions"], "partitions")
    yield from each(NUMBERS, ["Empty", "Parallelize(none,p2)"], "Cartesian partitions")
    yield from each("Empty Empty", ["Union", "Intersection", "Subtract", "Zip", "Cartesian"], "bag")
    yield f"{NUMBERS} {OTHER} {THIRD} Union Union Coalesce(4) partitions"


def sorts() -> Iterator[str]:
    yield from each(INPUTS, ["", "MapToPair"], ["SortBy", "SortBy(desc,p2)", "SortFunc"], "order")
    yield from each(INPUTS, "MapToPair", ["SortByKey", "SortByKey(desc)", "SortByKey(p1)", "SortByKey(p9)", "SortByKeyFunc"], "keyOrder")
    within = ["RepartitionAndSortWithinPartitions(mod3)", "RepartitionAndSortWithinPartitions(mod2,desc)", "RepartitionAndSortWithinPartitionsFunc(mod2)"]
    yield from each(INPUTS, "MapToPair", within, "sortedRuns")
    yield from each(PLACED, within, "sortedRuns")
    # So few records are all sampled, and then the bounds are defined.
    unique = "Parallelize(unique,p3) MapToPair"
    yield from each(unique, ["SortByKey", "SortByKey(p4)", "SortByKey(p4,desc)", "SortByKey(p30)", "SortBy(p4) ZipWithIndex"], "partitions")
    yield from each(unique, ["SortByKey(p4)", "SortByKey(p4,desc)"], [f"FilterByRange({r})" for r in ["3,12", "-99,99", "5,5", "98,99"]], "order")
    yield from each(PAIRS, ["SortByKey SortByKey", "SortByKey SortByKey(desc)", "SortByKey MapValues", "ReduceByKey SortByKey(desc)"], "keyOrder")
    yield from each("Range(0,5000,p4)", ["SortBy(p6) order", "MapToPair SortByKey(p7,desc) keyOrder"])


def samples() -> Iterator[str]:
    for pairs in ["", "MapToPair"]:
        yield from each(INPUTS[2::3], pairs, ["Sample(0)", "Sample(1)", "Sample(0,replace)", "RandomSplit(0,1)", "RandomSplit(3,0)"], "partitions")
        yield from each(INPUTS[::5], pairs, ["dup Sample(0.5) subset", "dup Sample(2.5,replace) subset(replace)", "RandomSplit(1,2,0.5) bag"])
        yield from each(NUMBERS, pairs, ["Sample(1.5)", "Sample(-0.5)", "Sample(-1,replace)", "RandomSplit(0,0)", "RandomSplit(2,-1)"], "bag")
    certain = ["SampleByKey(0) partitions", "SampleByKey(1) partitions", "dup SampleByKey(0.5) subset", "dup SampleByKey(2,replace) subset(replace)",
               "SampleByKeyExact(1) bag", "dup SampleByKeyExact(0.5) subset", "SampleByKeyExact(0.3) CountByKey", "SampleByKeyExact(1.5,replace) CountByKey"]
    yield from each(INPUTS[1:], "MapToPair", certain)
    yield from each(PLACED, ["SampleByKeyExact(1) placement", "SampleByKey(1.5) bag", "SampleByKey(-1) bag"])
    yield from each(INPUTS, ["TakeSample(0)", "TakeSample(5)", "TakeSample(1000)", "TakeSample(50,replace)"])
    yield f"{NUMBERS} TakeSample(-1)"


def actions() -> Iterator[str]:
    words = ["Collect", "All", "Count", "First", "IsEmpty", "Take(0)", "Take(2)", "Take(9)", "Take(1000)", "TakeOrdered(4)", "Top(4)", "Min", "Max",
             "Reduce", "TreeReduce", "Fold(0)", "Aggregate", "TreeAggregate", "CountByValue", "CountApproxDistinct(1)", "Foreach", "ForeachPartition",
             "Sum", "Stats", "Histogram(4)", "HistogramOver(0,11,25,90)", "SaveAsTextFile", "NumPartitions"]
    yield from each(INPUTS, words)
    yield from each(INPUTS, "MapToPair", ["CountByKey", "Lookup(7)", "PartitionBy(hash3) Lookup(7)", "SortByKey(desc) Lookup(2)", "CollectAsMap", "Min", "Max"])
    yield from each(PLACED, ["Lookup(1)", "Lookup(-3)", "Lookup(1000)", "CountByKey", "CountByValue"])
    yield from each(NUMBERS, ["Take(-1)", "Top(0)", "Top(99)", "TakeOrdered(0)", "TakeOrdered(99)", "TakeOrdered(-1)", "Fold(1)", "TryForeach", "TryForeach(48)",
                              "CollectPartition(1)", "CollectPartition(3)", "TreeReduce(depth0)", "Histogram(1)", "Histogram(7)", "Histogram(0)",
                              "HistogramOver(5)", "HistogramOver(0,30,60,90)", "HistogramOver(-99,11,11,25)", "SaveAsTextFile(twice)", "MapToPair SaveAsTextFile"])
    yield from each("Parallelize(one,p2)", ["Stats", "Histogram(3)", "Reduce"])
    yield from each("Range(0,500,p40)", [f"{word}(depth{depth})" for word in ("TreeReduce", "TreeAggregate") for depth in (1, 2, 4)] + ["Histogram(7)"])
    yield "Range(0,20000,p4) dup Union CountApproxDistinct(2000)"
    # How many partitions each computes, which a counter in MapPartitions shows.
    yield from each(["Range(0,400,p40)", "Range(0,3,p40)", "Range(0,25,p40)"], "counted", ["Take(1)", "Take(15)", "Take(100)", "First", "IsEmpty"])
    yield from each(PLACED, "counted Lookup(1)")


def other_records() -> Iterator[str]:
    """Reals divides by four, but makes a NaN or an infinity of 11 if asked."""
    reals = ["Reals", "Reals(nan)", "Reals(inf)"]
    yield from each(NUMBERS, reals, ["Stats", "Histogram(5)", "HistogramOver(-2.5,0,2.75,22.5)", "Min", "Max", "SortBy(p1) order"])
    yield from each([f"TextFile({TEXT}/{name}.txt)" for name in ("words", "planes")], ["SortBy(p1) order", "SortBy(desc,p1) order"])


def checkpoints() -> Iterator[str]:
    shuffled = [f"{NUMBERS} SortBy", "Parallelize(holes,p5) Filter", f"{PAIRS} ReduceByKey(mod3)", f"{PLACED} Cache"]
    yield from each(shuffled, ["Checkpoint", "LocalCheckpoint"], ["computed placement", "computed IsCheckpointed", "IsCheckpointed", "Map computed bag"])
    yield from each(PLACED, ["Checkpoint", "LocalCheckpoint"], "computed dup Join placement")


def programs() -> list[str]:
    groups = [sources, narrow, partitioners, by_key, two_inputs, sorts, samples, actions, other_records, checkpoints]
    return list(dict.fromkeys(program for group in groups for program in group()))
