package park

import "sync"

// Beacon wakes all who are watching it.
type Beacon struct {
	mu   sync.Mutex
	next chan struct{}
}

// Watch returns a channel that the next Flash closes.
func (b *Beacon) Watch() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

// Flash closes the channel of all who are watching.
func (b *Beacon) Flash() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}
