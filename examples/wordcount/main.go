// Wordcount prints the commonest words of some text files, and can save every word's count.
//
//	wordcount INPUT [OUTPUT]
package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"unicode"

	"github.com/iskra-engine/iskra/rdd"
)

func main() { rdd.Main(run) }

type count struct {
	Word  string
	Count int
}

func run(ctx context.Context, app *rdd.App) error {
	if len(os.Args) < 2 || len(os.Args) > 3 {
		return errors.New("usage: wordcount INPUT [OUTPUT]")
	}
	stop := map[string]bool{"a": true, "and": true, "of": true, "the": true, "to": true} // captured, and shipped with the function
	counts := app.TextFile(os.Args[1]).
		FlatMap(words).
		Filter(func(word string) bool { return !stop[word] }).
		MapToPair(func(word string) (string, int) { return word, 1 }).
		ReduceByKey(rdd.Add)
	if len(os.Args) == 3 {
		if err := counts.SaveAsTextFile(ctx, os.Args[2]); err != nil {
			return err
		}
	}
	return counts.Map(func(word string, n int) count { return count{word, n} }).
		SortBy(func(c count) int { return c.Count }, rdd.Descending()).
		Show(ctx, 10)
}

func words(line string) []string {
	return strings.FieldsFunc(strings.ToLower(line), func(r rune) bool { return r != '\'' && !unicode.In(r, unicode.Letter, unicode.Mark) })
}
