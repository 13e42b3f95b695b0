package monitor

import (
	"sync"
	"time"
)

// Input is a stream or a table.
type Input struct {
	Object
	// Connected says that a connector feeds it.
	Connected bool
	InputCounts
	// Partitions needs Scope.Partitions. A stream without a connector has one, without a name.
	Partitions []Partition
}

// InputCounts is what has come into a stream or a table.
type InputCounts struct {
	// Rows and Bytes have been written to it, or read from its connector for views, sinks and its own
	// rows. What is read for two pipelines counts twice.
	Rows, Bytes int64
	Rejected    Rejects
	// Duplicates counts the rows of requests that repeated an idempotency key, and were not written.
	Duplicates int64
	// Retries counts the calls of its connector that met an outage.
	Retries int64
	// HeldBack is for how long a full queue has kept it from being read or written, and IsHeldBack
	// says that it does now.
	HeldBack   time.Duration
	IsHeldBack bool
}

// Partition is a part of an input that has its own position and watermark. What is unknown is nil or empty.
type Partition struct {
	Name, Position string
	// Lag is in the connector's unit: offsets for Kafka, bytes for files and PostgreSQL, rows otherwise.
	Lag                        *int64
	LagSeconds, BytesPerSecond *float64
	// RetainedBytes is what the outside system keeps only for this input.
	RetainedBytes *int64
	Watermark     time.Time
	// Silent is for how long it has had no record, or 0 while it has some that are unread.
	Silent time.Duration
	// Idle says that it no longer holds back the watermark.
	Idle, Ended bool
}

// InputMeter counts what comes into a stream or a table. It is safe for concurrent use.
type InputMeter struct {
	mu     sync.Mutex
	counts InputCounts
	// held counts those who wait for room.
	held     int
	heldBack Stopwatch
}

// Add adds all but the time.
func (m *InputMeter) Add(c InputCounts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	own := &m.counts
	own.Rows, own.Bytes, own.Rejected = own.Rows+c.Rows, own.Bytes+c.Bytes, own.Rejected.plus(c.Rejected)
	own.Duplicates, own.Retries = own.Duplicates+c.Duplicates, own.Retries+c.Retries
}

// Hold notes that someone waits for room, until Release.
func (m *InputMeter) Hold() { m.countHeld(1) }

// Release undoes one Hold.
func (m *InputMeter) Release() { m.countHeld(-1) }

func (m *InputMeter) countHeld(change int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.held += change
	m.heldBack.Set(m.held > 0)
}

// Counts returns those so far.
func (m *InputMeter) Counts() InputCounts {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.counts
	c.HeldBack, c.IsHeldBack = m.heldBack.Total(), m.held > 0
	return c
}
