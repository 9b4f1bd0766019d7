package oracle_test

import (
	"regexp"
	"strings"
)

func instead(a answer) func(answer) answer { return func(answer) answer { return a } }

// reshaped replaces parts of the shape, given as old and new in turn.
func reshaped(replacements ...string) func(answer) answer {
	return func(spark answer) answer {
		return answer{strings.NewReplacer(replacements...).Replace(spark.shape), spark.result}
	}
}

// differences is every known way in which Iskra's answers are not Spark's. The views of cases.py hide two more:
// keys hash to other partitions, and a seed picks other records.
var differences = []difference{
	{
		"a pair is written as its key, a tab and its value, not as (key,value)",
		regexp.MustCompile(`MapToPair (Pipe\(cat\)|SaveAsTextFile)`),
		func(spark answer) answer {
			return answer{spark.shape, regexp.MustCompile(`\((-?\d+),(-?\d+)\)`).ReplaceAllString(spark.result, `$1\t$2`)}
		},
	},
	{
		"a shuffle of an RDD without partitions has one partition, not none",
		regexp.MustCompile(`^Empty .*(ByKey|GroupBy|Distinct|Subtract|Intersection) bag`),
		reshaped("partitions=0", "partitions=1"),
	},
	{
		"asking for no partitions is an error, where Spark loses every record",
		regexp.MustCompile(`ByKey\(p0\)`),
		instead(fails),
	},
	{
		"GroupBy hashes its new keys, and does not reuse a partitioner that was for the old ones",
		regexp.MustCompile(`PartitionBy\(mod3\) GroupBy `),
		reshaped("custom", "hash"),
	},
	{
		"SampleByKeyExact shuffles an input that has no partitioner, where Spark runs extra jobs",
		regexp.MustCompile(`MapToPair (dup )?SampleByKeyExact\S+ (bag|subset)`),
		reshaped("none", "hash", "shuffles=0", "shuffles=1"),
	},
	{
		"a key's fraction above 1 is an error without replacement, as it is for Sample",
		regexp.MustCompile(`SampleByKey\(1\.5\)`),
		instead(fails),
	},
	{
		"taking a negative number of records is an error",
		regexp.MustCompile(`Take\(-1\)`),
		instead(fails),
	},
	{
		"a zero value must be neutral, and the driver does not apply it once more",
		regexp.MustCompile(`repeats,p3\) Fold\(1\)`),
		instead(answer{result: "490"}),
	},
	{
		"Stats of an RDD without partitions is that of any empty RDD, not an error",
		regexp.MustCompile(`^Empty Stats`),
		instead(answer{result: "(0 0.000000 +Inf -Inf NaN NaN NaN NaN)"}),
	},
	{
		"Histogram of empty partitions is ErrEmpty, where Spark complains of an infinity",
		regexp.MustCompile(`none,p3\) Histogram\(`),
		instead(answer{fails.shape, "empty"}),
	},
	{
		"strings sort by their UTF-8 bytes, which is by code point, and not by UTF-16 units",
		regexp.MustCompile(`planes\.txt`),
		func(spark answer) answer {
			return answer{spark.shape, strings.NewReplacer("\uff5a", "\U0001f525", "\U0001f525", "\uff5a").Replace(spark.result)}
		},
	},
	{
		"a bucket between two equal edges is empty",
		regexp.MustCompile(`HistogramOver\(-99,11,11,25\)`),
		instead(answer{result: "[6 0 10]"}),
	},
}
