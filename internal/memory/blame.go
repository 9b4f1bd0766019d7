package memory

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// outOfMemory says which memory has run out, in what code, and what to change.
func outOfMemory(r Regions, used Usage, running []Owner) error {
	var text strings.Builder
	fmt.Fprintf(&text, "out of memory: user code holds %s, but its region is %s and the whole process may take %s; "+
		"raise %s, use more partitions, or keep less at once", size(used.User), size(r.User), size(r.Container), r.Setting)
	if used.Fixed > r.Storage {
		fmt.Fprintf(&text, "\n\tbroadcasts and the indexes of map output hold another %s", size(used.Fixed))
	}
	var tasks []string
	for _, owner := range running {
		tasks = append(tasks, owner.String())
	}
	if slices.Sort(tasks); tasks != nil {
		text.WriteString("\n\twhile computing " + strings.Join(tasks, ", "))
	}
	text.WriteString(largestAllocation())
	return errors.New(text.String())
}

// largestAllocation names the code that allocated most of the live heap, from the runtime's samples.
func largestAllocation() string {
	const maxFrames = 4
	n, _ := runtime.MemProfile(nil, false)
	records := make([]runtime.MemProfileRecord, 2*n)
	n, ok := runtime.MemProfile(records, false)
	if !ok || n == 0 {
		return ""
	}
	// Small objects are sampled about once in each MemProfileRate bytes, and large ones always.
	weight := func(r *runtime.MemProfileRecord) int64 {
		return max(r.InUseBytes(), r.InUseObjects()*int64(runtime.MemProfileRate))
	}
	largest := &records[0]
	for i := range records[:n] {
		if weight(&records[i]) > weight(largest) {
			largest = &records[i]
		}
	}
	text, frames := "\n\tthe largest part was allocated in", runtime.CallersFrames(largest.Stack())
	for shown, more := 0, true; more && shown < maxFrames; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			text += fmt.Sprintf("\n\t\t%s (%s:%d)", frame.Function, frame.File, frame.Line)
			shown++
		}
	}
	return text
}
