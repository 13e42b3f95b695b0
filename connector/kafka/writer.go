package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/internal/park"
)

// topicRefresh is how soon a writer learns of new partitions and settings.
const topicRefresh = 5 * time.Second

var errKeyless = errors.New("a compacted topic takes no message without a key")

// writer sends each change at least once. It is of no use after an error.
type writer struct {
	sink        *sink
	producer    *producer
	partitioner *partitioner
	output      *outputTopic
	compacted   bool
	refreshed   time.Time

	// begun says that there are messages to commit.
	begun bool
	// due is when the next commit may begin.
	due time.Time
}

// Write implements connector.Writer.
func (w *writer) Write(ctx context.Context, c connector.Changes) error {
	for portion := range w.sink.encoder.Portions(c) {
		messages, rejects := w.sink.encoder.Encode(portion)
		if err := cmp.Or(w.add(ctx, messages, rejects), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) add(ctx context.Context, messages []message.Message, rejects []connector.Reject) error {
	if !w.begun && len(messages) > 0 {
		if err := w.begin(ctx); err != nil {
			return err
		}
	}
	p := w.producer
	p.rejects = append(p.rejects, rejects...)
	for _, m := range messages {
		to := w.partitioner.choose(m, w.output.partitions)
		if m.Key == nil && w.compacted {
			p.refuse(to, m, errKeyless)
			continue
		}
		if !p.hasRoom(to, m) {
			if err := p.flush(ctx); err != nil {
				return err
			}
			w.due = time.Time{} // batches are full as it is
		}
		p.add(to, m)
	}
	return w.report(ctx)
}

// begin lingers, so that the engine has more steps to put in the commit. A row that follows a
// quiet spell does not wait.
func (w *writer) begin(ctx context.Context) error {
	if !park.For(ctx, time.Until(w.due)) {
		return ctx.Err()
	}
	now := time.Now()
	w.begun, w.due = true, now.Add(w.sink.linger)
	w.partitioner.moveOn()
	if now.Sub(w.refreshed) < topicRefresh {
		return nil
	}
	return w.refresh(ctx)
}

// refresh reads the topic's partitions and settings. A login that may not see the settings learns
// of them from what the broker refuses.
func (w *writer) refresh(ctx context.Context) error {
	p := w.producer
	err := persist(ctx, func(ctx context.Context) error {
		if err := p.locate(ctx, w.output); err != nil {
			return err
		}
		settings, err := p.settings(ctx, w.output.name)
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return nil
		}
		if most, err := strconv.Atoi(settings["max.message.bytes"]); err == nil {
			p.batchSize = min(w.sink.batchSize, most)
		}
		w.compacted = slices.Contains(strings.Split(strings.ReplaceAll(settings["cleanup.policy"], " ", ""), ","), "compact")
		return err
	})
	w.refreshed = time.Now()
	return p.explain(err, "cannot describe topic %q", w.output.name)
}

// report hands over the rows that have been left out.
func (w *writer) report(ctx context.Context) error {
	rejects := w.producer.rejects
	if len(rejects) == 0 {
		return nil
	}
	if w.producer.rejects = nil; w.sink.reject == nil {
		return fmt.Errorf("cannot write to %s: %w", rejects[0].Place, rejects[0].Err)
	}
	return w.sink.reject(ctx, rejects)
}

// Commit implements connector.Writer.
func (w *writer) Commit(ctx context.Context, _ uint64) error {
	if err := w.addHeldBack(ctx); err != nil {
		return err
	}
	return w.finish(ctx)
}

func (w *writer) addHeldBack(ctx context.Context) error {
	messages, rejects := w.sink.encoder.Flush()
	return w.add(ctx, messages, rejects)
}

// finish returns once each message is either with the brokers or among the rejects.
func (w *writer) finish(ctx context.Context) error {
	if err := w.producer.flush(ctx); err != nil {
		return err
	}
	w.begun = false
	return w.report(ctx)
}

// Meters implements connector.Metered.
func (w *writer) Meters() connector.Meters { return w.producer.tally.meters() }

// Close implements connector.Writer.
func (w *writer) Close() error {
	w.producer.client.Close()
	return nil
}
