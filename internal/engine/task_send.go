package engine

import (
	"context"
	"errors"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/planner"
)

const (
	// stageOutboxBytes is how much of a stage's output waits while its exchange cannot take any.
	stageOutboxBytes = 64 << 20
	// unflushedBytes is how much of a large commit is on its way to the brokers at once.
	unflushedBytes = 8 << 20
)

func (t *Task) newStageSink(st *statement, of *object, s *planner.Stage, topics []Topic) *sinkWriter {
	w := &sinkWriter{pipeline: st.pipeline, outbox: exec.NewOutbox(true), snapshot: true, committing: make(chan struct{}, 1)}
	w.target = &sinkTarget{
		sink: &stageSink{task: t, stage: s, topics: topics, linger: of.tuning.budget.SourceWait},
		opts: newOptions(nil, 0), policy: exec.SinkPolicy{MaxBytes: stageOutboxBytes},
	}
	w.outbox.SetPolicy(w.target.policy)
	w.outbox.TellProgress()
	return w
}

// stageSink takes a stage's output to its exchanges.
type stageSink struct {
	task   *Task
	stage  *planner.Stage
	topics []Topic
	// linger is the least time from one commit to the next, each of which has a record for every task.
	linger time.Duration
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

// stageWriter is given outputs as they are, in place of Changes. Like a connector.Repeater it has
// the end of each commit fixed first, but nobody sees what it writes before that.
type stageWriter struct {
	*stageSink
	producer  Producer
	senders   []*repartition.Sender
	unflushed int
	progress  operator.Progress
	begun     bool
	due       time.Time
}

func (w *stageWriter) take(ctx context.Context, out exec.Output) error {
	if !w.begun {
		if wait := time.Until(w.due); wait > 0 {
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		w.begun, w.due = true, time.Now().Add(w.linger)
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
	w.begun = false
	return w.flush(ctx)
}

func (w *stageWriter) flush(ctx context.Context) error {
	w.unflushed = 0
	return w.producer.Flush(ctx)
}

func (*stageWriter) Write(context.Context, connector.Changes) error { return errors.ErrUnsupported }

func (*stageWriter) Close() error { return nil }
