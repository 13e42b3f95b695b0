package webhook

import (
	"context"
	"fmt"
	"net/http"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/sql"
)

// writer deals messages to lanes by their keys. A lane sends one request at a time, which keeps
// the order of a key. It is of no use after an error.
type writer struct {
	*sink
	client *http.Client
	namer  namer

	// queues has what each lane is to send, and queued and queuedBytes sum that up.
	queues              [][]item
	queued, queuedBytes int
}

// roundsQueued is how many batches are gathered for each lane, so that few are sent half empty.
const roundsQueued = 4

// Begin implements connector.Repeater.
func (w *writer) Begin(after uint64) { w.namer = newNamer(w.id, after, w.appendOnly) }

// Write implements connector.Writer.
func (w *writer) Write(ctx context.Context, c connector.Changes) error {
	for portion := range w.encoder.Portions(c) {
		messages, rejects := w.encoder.Encode(portion)
		if err := w.add(ctx, messages, rejects); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) add(ctx context.Context, messages []message.Message, rejects []connector.Reject) error {
	if err := w.report(ctx, rejects...); err != nil {
		return err
	}
	for _, m := range messages {
		it := item{m, w.namer.name(m)}
		if w.sent.has(it.id) {
			continue
		}
		lane := w.laneOf(m)
		w.queues[lane], w.queued, w.queuedBytes = append(w.queues[lane], it), w.queued+1, w.queuedBytes+it.size()
		if w.queued >= roundsQueued*w.lanes*w.batchMessages || w.queuedBytes >= min(roundsQueued*w.lanes*w.batchBytes, mostInFlight) {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (w *writer) laneOf(m message.Message) int {
	if m.Key == nil {
		return max(w.queued/w.batchMessages, w.queuedBytes/w.batchBytes) % w.lanes
	}
	return int(xxh3.Hash(m.Key) % uint64(w.lanes))
}

// flush sends all that is queued. A lane that fails lets the others finish their requests: one that
// is given up could reach the receiver after those that follow it.
func (w *writer) flush(ctx context.Context) error {
	var lanes errgroup.Group
	for i, queue := range w.queues {
		if w.queues[i] = nil; len(queue) > 0 {
			lanes.Go(func() (err error) {
				defer sql.RecoverAs(&err)
				return w.sendAll(ctx, queue)
			})
		}
	}
	w.queued, w.queuedBytes = 0, 0
	return lanes.Wait()
}

func (w *writer) report(ctx context.Context, rejects ...connector.Reject) error {
	if len(rejects) == 0 {
		return nil
	}
	for i := range rejects {
		rejects[i].Place = w.endpoint.place
	}
	if w.reject == nil {
		return fmt.Errorf("cannot write to %s: %w", rejects[0].Place, rejects[0].Err)
	}
	return w.reject(ctx, rejects)
}

// Commit implements connector.Writer.
func (w *writer) Commit(ctx context.Context, _ uint64) error {
	messages, rejects := w.encoder.Flush()
	if err := w.add(ctx, messages, rejects); err != nil {
		return err
	}
	if err := w.flush(ctx); err != nil {
		return err
	}
	w.sent.reset()
	w.namer = namer{}
	return nil
}

// Close implements connector.Writer.
func (w *writer) Close() error {
	w.client.CloseIdleConnections()
	return nil
}
