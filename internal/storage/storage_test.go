package storage_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/local"
)

var store local.Store

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// tree makes files that hold their own names.
func tree(t *testing.T, names string) string {
	dir := t.TempDir()
	for name := range strings.FieldsSeq(names) {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(name), 0o600))
	}
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		found[path] = string(data)
		return err
	}))
	return found
}

func TestSplitList(t *testing.T) {
	if got := storage.SplitList("a,b/{c,{d,e}}.txt,f}"); !slices.Equal(got, []string{"a", "b/{c,{d,e}}.txt", "f}"}) {
		t.Errorf("got %q", got)
	}
}

func TestFiles(t *testing.T) {
	dir := tree(t, `flat/b.txt flat/a.txt flat/c.log flat/_SUCCESS flat/.a.crc flat/_temporary/x odd/[1].txt
		deep/top.txt deep/2024/a.txt deep/2024/_logs/l.txt deep/2025/b.txt deep/.out.incomplete-X/attempt-1 _private/p.txt`)
	must(t, os.Symlink("nowhere", dir+"/flat/.#lock"), os.Symlink("nowhere", dir+"/flat/_latest"), os.Symlink("flat", dir+"/link"))
	for pattern, want := range map[string]string{
		"flat":              "flat/a.txt flat/b.txt flat/c.log",
		"link":              "link/a.txt link/b.txt link/c.log",
		"flat/*":            "flat/a.txt flat/b.txt flat/c.log",
		"flat/**":           "flat/a.txt flat/b.txt flat/c.log",
		"flat/{c,a}.*":      "flat/a.txt flat/c.log",
		"flat/{*.txt,a*}":   "flat/a.txt flat/b.txt",
		"flat/_SUCCESS":     "flat/_SUCCESS",
		"odd/[1].txt":       "odd/[1].txt",
		"_private/*":        "_private/p.txt",
		"deep/*":            "deep/2024/a.txt deep/2025/b.txt deep/top.txt",
		"deep/*/*":          "deep/2024/a.txt deep/2025/b.txt",
		"deep/*/_logs/*":    "deep/2024/_logs/l.txt",
		"deep/**/*.txt":     "deep/2024/a.txt deep/2025/b.txt deep/top.txt",
		"deep/**":           "deep/2024/a.txt deep/2025/b.txt deep/top.txt",
		"deep":              "error: holds the directory 2024",
		"absent":            "error: absent does not exist",
		"flat/*.csv":        "error: matches no files",
		"flat/[a":           "error: syntax error in pattern",
		"flat/a.txt/inside": "error: not a directory",
	} {
		files, err := storage.Files(t.Context(), store, dir+"/"+pattern)
		var names []string
		for _, f := range files {
			names = append(names, strings.TrimPrefix(f.Path, dir+"/"))
		}
		if message, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) ||
			fails && !strings.Contains(err.Error(), message) || !fails && strings.Join(names, " ") != want {
			t.Errorf("%s: got %v and error %v, want %s", pattern, names, err, want)
		}
	}
	if _, err := storage.Files(t.Context(), store, dir+"/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
}

func TestAGlobUnderADirectoryWithSpecialCharacters(t *testing.T) {
	dir := tree(t, "run[1]/right.txt run1/wrong.txt")
	files, err := storage.Files(t.Context(), store, dir+"/run[1]/*.txt")
	if err != nil || len(files) != 1 || files[0].Path != dir+"/run[1]/right.txt" {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestAFileThatChangesFailsItsReaders(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"truncated": func(path string) error { return os.Truncate(path, 1) },
		"rewritten": func(path string) error { return os.Chtimes(path, time.Time{}, time.Unix(1, 0)) },
	} {
		file, err := store.Stat(t.Context(), tree(t, "input")+"/input")
		must(t, err)
		open, err := store.Open(t.Context(), file, 0)
		must(t, err, change(file.Path))
		_, reopened := store.Open(t.Context(), file, 0)
		for _, err := range []error{open.Close(), reopened} {
			if err == nil || !strings.Contains(err.Error(), file.Path+" has changed") {
				t.Errorf("%s: got error %v", name, err)
			}
		}
	}
}

func attempt(t *testing.T, o storage.Output, task int64, text string) string {
	name, w, err := o.CreateAttempt(t.Context(), store, task)
	must(t, err)
	_, err = io.WriteString(w, text)
	must(t, err, w.Close())
	return name
}

// SPARK-4879, SPARK-1100
func TestCommitTakesTheChosenAttemptsOnce(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	first, err := storage.Begin(ctx, store, dir+"/new/out")
	must(t, err)
	second, err := storage.Begin(ctx, store, dir+"/new/out")
	must(t, err)
	attempt(t, first, 1, "loser")
	must(t, first.Commit(ctx, store, []string{attempt(t, first, 3, "a"), attempt(t, first, 2, "")}), first.Clean(ctx, store))

	if _, _, err := first.CreateAttempt(ctx, store, 4); err == nil {
		t.Error("a late attempt can write")
	}
	if err := second.Commit(ctx, store, []string{attempt(t, second, 1, "other job")}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a job that started at the same time: got %v", err)
	}
	must(t, second.Clean(ctx, store))
	if _, err := storage.Begin(ctx, store, dir+"/new/out"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a later job: got %v", err)
	}
	want := map[string]string{"new/out/part-00000": "a", "new/out/part-00001": "", "new/out/_SUCCESS": ""}
	if got := contents(t, dir); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// failing is a store whose changes fail once they have used up their budget.
type failing struct {
	local.Store
	budget int
}

var errInjected = errors.New("injected")

func (f *failing) Rename(ctx context.Context, from, to string) error {
	if f.budget--; f.budget < 0 {
		return errInjected
	}
	return f.Store.Rename(ctx, from, to)
}

func (f *failing) Create(ctx context.Context, path string) (io.WriteCloser, error) {
	if f.budget--; f.budget < 0 {
		return nil, errInjected
	}
	return f.Store.Create(ctx, path)
}

// MAPREDUCE-7282
func TestACommitThatStopsAtAnyStepLeavesNothingToRead(t *testing.T) {
	const steps = 4
	for budget := range steps + 1 {
		ctx, dir := t.Context(), t.TempDir()
		o, err := storage.Begin(ctx, store, dir+"/out")
		must(t, err)
		err = o.Commit(ctx, &failing{budget: budget}, []string{attempt(t, o, 1, "a"), attempt(t, o, 2, "b")})
		files, _ := storage.Files(ctx, store, dir+"/*/**")
		if complete := budget == steps; complete != (err == nil) || complete && len(files) != 2 || !complete && len(files) != 0 {
			t.Errorf("after %d steps: got error %v and files %v", budget, err, files)
		}
	}
}
