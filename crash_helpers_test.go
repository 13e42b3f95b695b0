package streamsql

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/connector"
)

// fault makes a file system fail after some operations.
type fault struct {
	// left is how many of the operations that count still succeed.
	left atomic.Int64
	// reads makes reads count, and once lets the operations after the failed one succeed.
	// Without once, nothing more reaches the disk, as if the machine had stopped.
	reads, once bool
	struck      chan struct{}
}

func newFault(after int64, reads, once bool) *fault {
	f := &fault{reads: reads, once: once, struck: make(chan struct{})}
	f.left.Store(after)
	return f
}

func (*fault) String() string { return "fault" }

func (f *fault) MaybeError(op errorfs.Op) error {
	if op.Kind.ReadOrWrite() == errorfs.OpIsRead && !f.reads {
		return nil
	}
	left := f.left.Add(-1)
	if left == -1 {
		close(f.struck)
	}
	if left == -1 || left < 0 && !f.once {
		return errorfs.ErrInjected
	}
	return nil
}

func (f *fault) hasStruck() bool { return f.left.Load() < 0 }

// ledger is a system outside the database, with transactions, that sinks write to. It
// keeps the sum of each sink's changes, and its latest step.
type ledger struct {
	mu    sync.Mutex
	rows  map[string]map[string]int64
	steps map[string]uint64
	// refuse, if set, is asked before a commit has its effect and after, and can fail it.
	refuse func() error
	// gate, if not nil, holds up every write until it is closed.
	gate chan struct{}
}

func newLedger() *ledger {
	return &ledger{rows: map[string]map[string]int64{}, steps: map[string]uint64{}}
}

func (l *ledger) connectors() []connector.Connector {
	return []connector.Connector{{Name: "ledger", NewSink: func(c connector.SinkConfig) (connector.Sink, error) {
		return &ledgerWriter{ledger: l, config: c}, nil
	}}}
}

// lines returns a sink's rows, each as often as it is there.
func (l *ledger) lines(sink string) (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for row, n := range l.rows[sink] {
		if n < 0 {
			lines = append(lines, fmt.Sprint(n, " times ", row))
		}
		for range n {
			lines = append(lines, row)
		}
	}
	return lines
}

type ledgerWriter struct {
	*ledger
	config  connector.SinkConfig
	pending map[string]int64
}

func (w *ledgerWriter) Open(context.Context) (connector.Writer, error) {
	return &ledgerWriter{w.ledger, w.config, map[string]int64{}}, nil
}

func (*ledgerWriter) Close() error { return nil }

func (w *ledgerWriter) Committed(context.Context) (uint64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.steps[w.config.ID], nil
}

func (w *ledgerWriter) Write(ctx context.Context, c connector.Changes) error {
	if w.gate != nil {
		select {
		case <-w.gate:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for row := range int(c.Batch.NumRows()) {
		var values []string
		for _, column := range c.Batch.Columns() {
			values = append(values, column.ValueStr(row))
		}
		weight := int64(1)
		if c.Weights != nil {
			weight = c.Weights[row]
		}
		w.pending[strings.Join(values, " ")] += weight
	}
	return nil
}

func (w *ledgerWriter) Commit(_ context.Context, step uint64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := w.steps[w.config.ID]; step <= last {
		panic(fmt.Sprintf("step %d follows step %d", step, last))
	}
	if err := w.refused(); err != nil {
		return err
	}
	for row, n := range w.rows[w.config.Name] {
		w.pending[row] += n
	}
	maps.DeleteFunc(w.pending, func(_ string, n int64) bool { return n == 0 })
	w.rows[w.config.Name], w.steps[w.config.ID], w.pending = w.pending, step, map[string]int64{}
	return w.refused()
}

func (l *ledger) refused() error {
	if l.refuse == nil {
		return nil
	}
	return l.refuse()
}
