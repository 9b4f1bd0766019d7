package format

import (
	"bytes"
	"sync"
)

// Tail is a writer that keeps the last Limit bytes. It is safe for concurrent use.
type Tail struct {
	Limit int
	mu    sync.Mutex
	data  []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*t.Limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.Limit:]...)
	}
	return len(p), nil
}

// Bytes returns a copy of what is kept.
func (t *Tail) Bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Clone(t.data[max(0, len(t.data)-t.Limit):])
}
