package streamsql

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
)

// broker is a system outside the database that can be down, and refuses the rows that start with
// its option refuses. It keeps each sink's commits.
type broker struct {
	mu      sync.Mutex
	commits map[string][][]string
	steps   map[string]uint64
	configs map[string]connector.SinkConfig
	// fault, if set, is asked at "open", "committed", "write", "commit" and, once that has had its
	// effect, "answer".
	fault func(call string) error
	// writers counts those that are open.
	writers int
}

var errDown = &connector.Outage{Err: errors.New("no answer")}

func newBroker() *broker {
	return &broker{commits: map[string][][]string{}, steps: map[string]uint64{}, configs: map[string]connector.SinkConfig{}}
}

func (b *broker) config() engine.Config {
	return engine.Config{Connectors: []connector.Connector{{Name: "broker", NewSink: func(c connector.SinkConfig) (connector.Sink, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.configs[c.Name] = c
		c.Options.Lookup("password")
		w := &brokerWriter{broker: b, config: c, refuses: c.Options.String("refuses", "bad")}
		if delay := c.Options.Duration("verify_time", 0, 0, time.Second); delay > 0 {
			return slowToVerify{w, delay}, nil
		}
		return w, nil
	}}}}
}

type slowToVerify struct {
	connector.Sink
	delay time.Duration
}

func (s slowToVerify) Verify(ctx context.Context) (string, error) {
	time.Sleep(s.delay)
	return "", ctx.Err()
}

func (b *broker) setFault(fault func(call string) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = fault
}

func (b *broker) goDown() { b.setFault(func(string) error { return errDown }) }

// flaky returns a fault that fails one of so many calls, and fewer writes, of which a commit can have many.
func flaky(r *rand.Rand, calls int) func(string) error {
	luck := rand.New(rand.NewPCG(r.Uint64(), 0))
	return func(call string) error {
		if luck.IntN(calls) > 0 || call == "write" && luck.IntN(10) > 0 {
			return nil
		}
		return errDown
	}
}

// crash leaves the broker down, since the process that has crashed must write no more.
func (b *broker) crash(db *durable, r *rand.Rand) {
	b.goDown()
	db.crash(r)
}

// failAt makes the next so many calls of one kind fail.
func (b *broker) failAt(kind string, times int, err error) {
	b.setFault(func(call string) error {
		if call != kind || times == 0 {
			return nil
		}
		times--
		return err
	})
}

func (b *broker) commitsOf(sink string) [][]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.commits[sink])
}

func (b *broker) rows(sink string) []string { return slices.Concat(b.commitsOf(sink)...) }

func (b *broker) expect(t *testing.T, sink string, want ...string) {
	t.Helper()
	if got := b.rows(sink); !slices.Equal(got, want) {
		t.Errorf("sink %s has %d rows: %.20q\nwant %d: %.20q", sink, len(got), got[:min(len(got), 50)], len(want), want[:min(len(want), 50)])
	}
}

// meet needs the mutex.
func (b *broker) meet(call string) error {
	if b.fault == nil {
		return nil
	}
	return b.fault(call)
}

type brokerWriter struct {
	*broker
	config  connector.SinkConfig
	refuses string
	pending []string
}

func (w *brokerWriter) Open(context.Context) (connector.Writer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.meet("open"); err != nil {
		return nil, err
	}
	w.writers++
	return &brokerWriter{broker: w.broker, config: w.config, refuses: w.refuses}, nil
}

func (w *brokerWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writers--
	return nil
}

func (w *brokerWriter) Committed(context.Context) (uint64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.steps[w.config.ID], w.meet("committed")
}

// Write leaves out a column named pad.
func (w *brokerWriter) Write(ctx context.Context, c connector.Changes) error {
	var rejects []connector.Reject
	for row := range int(c.Batch.NumRows()) {
		var values []string
		for i, column := range c.Batch.Columns() {
			if c.Batch.ColumnName(i) != "pad" {
				values = append(values, column.ValueStr(row))
			}
		}
		line := strings.Join(values, " ")
		if c.Weights != nil && c.Weights[row] != 1 {
			line = fmt.Sprintf("%+d %s", c.Weights[row], line)
		}
		if strings.HasPrefix(line, w.refuses) {
			rejects = append(rejects, connector.Reject{Place: "topic " + w.config.Name, Record: []byte(line), Err: errors.New("no " + line)})
		} else {
			w.pending = append(w.pending, line)
		}
	}
	if len(rejects) > 0 {
		if err := w.config.Reject(ctx, rejects); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.meet("write")
}

func (w *brokerWriter) Commit(_ context.Context, step uint64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := w.steps[w.config.ID]; step <= last {
		return fmt.Errorf("step %d follows step %d", step, last)
	}
	if err := w.meet("commit"); err != nil {
		return err
	}
	w.commits[w.config.Name], w.steps[w.config.ID], w.pending = append(w.commits[w.config.Name], w.pending), step, nil
	return w.meet("answer")
}

func (*brokerWriter) Meters() connector.Meters { return connector.Meters{BatchFill: 0.25} }

// withAndWithoutFolder runs a test on either kind of database.
func withAndWithoutFolder(t *testing.T, tune func(*engine.Config), test func(*testing.T, *broker, *DB)) {
	for _, kind := range []string{"memory", "folder"} {
		t.Run(kind, func(t *testing.T) {
			b := newBroker()
			config := b.config()
			if tune != nil {
				tune(&config)
			}
			if kind == "folder" {
				test(t, b, openDurable(t, config).DB)
			} else {
				test(t, b, openTest(t, config))
			}
		})
	}
}

func numbersBelow(end int) (lines []string) {
	for n := range end {
		lines = append(lines, fmt.Sprint(n))
	}
	return lines
}
