package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/internal/engine/sink"
	"github.com/streamsql/streamsql/planner"
)

const (
	// stageOutboxBytes is how much of a stage's output waits while its exchange cannot take any.
	stageOutboxBytes = 64 << 20
	// unflushedBytes is how much of a large commit is on its way to the brokers at once.
	unflushedBytes = 8 << 20
	// longestLinger is how long output waits that would have no effect yet.
	longestLinger = time.Second
)

func (t *Task) newStageSink(st *statement, of *object, s *planner.Stage, topics []Topic) *sink.Writer {
	w := sink.NewWriter(sink.Config{Pipeline: st.pipeline, Snapshot: true})
	w.SetTarget(&sink.Target{
		Sink:  &stageSink{task: t, stage: s, topics: topics, budget: of.tuning.budget},
		Blame: newOptions(nil, 0).place, Policy: exec.SinkPolicy{MaxBytes: min(stageOutboxBytes, st.config.MemoryLimit/4)},
	})
	w.Outbox.TellProgress()
	return w
}

// stageSink takes a stage's output to its exchanges.
type stageSink struct {
	task   *Task
	stage  *planner.Stage
	topics []Topic
	budget planner.Budget
}

func (s *stageSink) Open(context.Context) (connector.Writer, error) {
	w := &stageWriter{stageSink: s, producer: s.task.Topics.Producer()}
	for _, send := range s.stage.Sends {
		topic := s.topics[send.Number-1].Name
		w.senders = append(w.senders, repartition.NewSender(send, s.task.Number, s.task.Log.Tasks(), func(to int, record []byte) {
			w.producer.Produce(topic, to, record)
			w.unflushed += len(record)
		}))
	}
	return w, nil
}

// stageWriter is one run of a stageSink.
type stageWriter struct {
	*stageSink
	producer  Producer
	senders   []*repartition.Sender
	unflushed int
	progress  operator.Progress
	// begun is when the commit under way has, and ended when the last one did.
	begun, ended time.Time
}

var _ sink.Stage = (*stageWriter)(nil)

// Due returns when to commit. All tasks take the same ticks of the clock for that, so that their records
// share requests, and the receivers' steps.
func (w *stageWriter) Due() (_ time.Time, isUrgent bool) {
	if slices.ContainsFunc(w.senders, func(s *repartition.Sender) bool { return s.IsUrgent(w.progress) }) {
		return tickAfter(w.ended, w.budget.SourceWait), true
	}
	return tickAfter(w.begun, longestLinger), false
}

func (w *stageWriter) Cut() { w.ended = time.Now() }

// tickAfter keeps the monotonic reading of a time, so that setting the clock holds nothing up.
func tickAfter(t time.Time, period time.Duration) time.Time {
	return t.Add(period - t.Sub(t.Truncate(period)))
}

func (w *stageWriter) Take(ctx context.Context, out exec.Output) error {
	if w.begun.IsZero() {
		w.begun = time.Now()
		attempt := repartition.Attempt{Epoch: w.task.Epoch, Number: w.task.attempts.Add(1)}
		for _, s := range w.senders {
			s.Begin(attempt)
		}
	}
	w.progress = *out.Progress
	for _, b := range out.Changes {
		for _, s := range w.senders {
			s.Write(b)
		}
		if w.unflushed >= unflushedBytes {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *stageWriter) Commit(ctx context.Context, step uint64) error {
	for _, s := range w.senders {
		s.Commit(step, w.progress)
	}
	w.begun = time.Time{}
	return w.flush(ctx)
}

func (w *stageWriter) flush(ctx context.Context) error {
	w.unflushed = 0
	return w.producer.Flush(ctx)
}

func (*stageWriter) Write(context.Context, connector.Changes) error { return errors.ErrUnsupported }

func (*stageWriter) Close() error { return nil }
