package lineage

import (
	"errors"
	"runtime"
	"sync"
)

// Checkpoints is where an application writes its checkpoints, and those that it has yet to remove.
// The zero value is ready, and is safe for concurrent use.
type Checkpoints struct {
	mu     sync.Mutex
	dir    string
	remove map[int64]func() error // by the node that reads the files
}

// SetDir says where later checkpoints go.
func (c *Checkpoints) SetDir(dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dir = dir
}

// Dir returns what SetDir has set.
func (c *Checkpoints) Dir() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dir
}

// RemoveWith calls remove once the program can no longer reach reader, or else in Close.
func (c *Checkpoints) RemoveWith(reader *Node, remove func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remove == nil {
		c.remove = map[int64]func() error{}
	}
	c.remove[reader.id] = remove
	runtime.AddCleanup(reader, func(id int64) { go c.release(id) }, reader.id)
}

func (c *Checkpoints) release(id int64) {
	c.mu.Lock()
	remove := c.remove[id]
	c.mu.Unlock()
	if remove != nil && remove() == nil { // Close tries again, and reports a failure
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.remove, id)
	}
}

// Close removes the checkpoints that are left.
func (c *Checkpoints) Close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, remove := range c.remove {
		err = errors.Join(err, remove())
	}
	c.remove = nil
	return err
}
