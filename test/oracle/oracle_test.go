package oracle_test

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/harness"
)

//go:embed testdata/answers.txt
var answers string

// An answer's shape is empty after an action, and "fails" after an error. The result is then
// "empty" for want of a record, and otherwise nothing: the two engines' errors are their own.
type answer struct{ shape, result string }

var fails = answer{shape: "fails"}

type sparkCase struct {
	program string
	answer
}

func sparkCases() (cases []sparkCase) {
	for _, line := range strings.Split(strings.TrimSuffix(answers, "\n"), "\n")[1:] {
		columns := strings.Split(line, "\t")
		c := sparkCase{columns[0], answer{columns[1], columns[2]}}
		if c.shape == fails.shape {
			_, c.result, _ = strings.Cut(c.result, ": ")
		}
		cases = append(cases, c)
	}
	return cases
}

// abbreviate is that of oracle.py.
func abbreviate(result string) string {
	const longest = 240
	if len(result) <= longest {
		return result
	}
	return fmt.Sprintf("%s... sha256:%.8x", result[:longest/3], sha256.Sum256([]byte(result)))
}

func (m *machine) answer(program string) (answer, error) {
	result, err := m.run(program)
	switch {
	case errors.Is(err, rdd.ErrEmpty):
		return answer{fails.shape, "empty"}, err
	case err != nil:
		return fails, err
	}
	shown := string(show(result, false))
	if m.computed != nil {
		shown += fmt.Sprintf(" from %d partitions", m.computed.Value())
	}
	return answer{m.shape, abbreviate(shown)}, nil
}

// A difference is where Iskra means not to do as Spark does.
type difference struct {
	why      string
	programs *regexp.Regexp
	// iskra returns the answer that is due instead.
	iskra func(spark answer) answer
}

// parallel starts a program that runs with spark.default.parallelism set.
const parallel = "parallelism5 "

func TestSameAnswersAsSpark(t *testing.T) {
	for name, conf := range map[string]rdd.Conf{"defaults": nil, "parallelism": {"spark.default.parallelism": "5"}} {
		t.Run(name, func(t *testing.T) {
			harness.Each(t, func(t *testing.T, app *rdd.App) {
				for _, c := range sparkCases() {
					program, needsConf := strings.CutPrefix(c.program, parallel)
					if needsConf != (conf != nil) {
						continue
					}
					want := c.answer
					for _, d := range differences {
						if d.programs.MatchString(program) {
							want = d.iskra(want)
						}
					}
					if got, err := newMachine(t, app).answer(program); got != want {
						t.Errorf("%s\n got %v\nwant %v\nerror: %v", c.program, got, want, err)
					}
				}
			}, conf, rdd.Conf{"spark.task.maxFailures": "1"})
		})
	}
}

func TestEveryDifferenceIsReal(t *testing.T) {
	cases := sparkCases()
	for _, d := range differences {
		if !slices.ContainsFunc(cases, func(c sparkCase) bool { return d.programs.MatchString(c.program) && d.iskra(c.answer) != c.answer }) {
			t.Errorf("no case shows that %s", d.why)
		}
	}
}
