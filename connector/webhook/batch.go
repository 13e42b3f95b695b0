package webhook

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"net/http"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/sql"
)

// item is an element of a request's body.
type item struct {
	message.Message
	id id
}

// size is at least what the item adds to a body.
func (it item) size() int {
	return len(`[{"id":"","key":,"value":null}]`) + hex.EncodedLen(len(it.id)) + len(it.Key) + len(it.Value)
}

func (it item) appendTo(body []byte) []byte {
	body = append(hex.AppendEncode(append(body, `{"id":"`...), it.id[:]), '"')
	if it.Key != nil {
		body = append(append(body, `,"key":`...), it.Key...)
	}
	if body = append(body, `,"value":`...); it.Value == nil {
		return append(body, "null}"...)
	}
	return append(append(body, it.Value...), '}')
}

// encode returns a request's body and its Idempotency-Key.
func (w *writer) encode(batch []item) (body []byte, key string) {
	ids := make([]byte, 0, len(batch)*len(id{}))
	body = append(body, '[')
	for i, it := range batch {
		if ids = append(ids, it.id[:]...); i > 0 {
			body = append(body, ',')
		}
		if w.bare {
			body = append(body, it.Value...)
		} else {
			body = it.appendTo(body)
		}
	}
	all := hash(ids)
	return append(body, ']'), hex.EncodeToString(all[:])
}

// sendAll sends a lane's queue in batches. A message that is larger than a batch goes alone.
func (w *writer) sendAll(ctx context.Context, queue []item) (err error) {
	defer sql.RecoverAs(&err)
	for len(queue) > 0 && err == nil {
		n, bytes := 1, queue[0].size()
		for ; n < min(len(queue), w.batchMessages) && bytes+queue[n].size() <= w.batchBytes; n++ {
			bytes += queue[n].size()
		}
		err, queue = w.send(ctx, queue[:n]), queue[n:]
	}
	return err
}

// send returns once each item is either with the receiver or among the rejects.
func (w *writer) send(ctx context.Context, batch []item) error {
	body, key := w.encode(batch)
	err := w.persist(ctx, body, key)
	if refused, ok := errors.AsType[refusal](err); ok && len(batch) > 1 {
		if err := w.send(ctx, batch[:len(batch)/2]); err != nil {
			return err
		}
		return w.send(ctx, batch[len(batch)/2:])
	} else if ok {
		err = w.leaveOut(ctx, batch[0], refused)
	}
	if err == nil {
		w.sent.add(batch)
	}
	return err
}

// leaveOut rejects an item that was refused on its own, unless the receiver refuses everything.
func (w *writer) leaveOut(ctx context.Context, it item, refused refusal) error {
	if refused.status == http.StatusBadRequest {
		if err := w.persist(ctx, []byte("[]"), rand.Text()); errors.As(err, new(refusal)) {
			return sql.AsError(refused, sql.DataException).WithDetail("It refuses an empty batch too, so no row is to blame.").
				WithHint("Check the sink's url and credentials. A receiver that takes no empty batch has to refuse rows with 422.")
		} else if err != nil {
			return err
		}
	}
	if err := w.report(ctx, connector.Reject{Record: it.appendTo(nil), Err: refused.error}); err != nil || !w.encoder.Upserts() || it.Value == nil {
		return err
	}
	// The row that this one was to replace is no longer true.
	body, key := w.encode([]item{{message.Message{Key: it.Key}, hash(it.id[:])}})
	if err := w.persist(ctx, body, key); !errors.As(err, new(refusal)) {
		return err
	}
	return nil // it is the key that is refused, so the receiver has no such row
}

// persist repeats a request until it is answered for good, or there is an outage.
func (w *writer) persist(ctx context.Context, body []byte, key string) error {
	patience := briefWait
	if w.sent.isFull() {
		patience = 5 * time.Minute // an outage would lose progress
	}
	for deadline := time.Now().Add(patience); ; {
		if err := w.pacer.await(ctx, time.Until(deadline)); err != nil {
			return err
		}
		err := w.endpoint.post(ctx, w.client, body, key)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s, passes := errors.AsType[setback](err)
		if !passes {
			w.pacer.succeed()
			return err
		}
		w.pacer.fail(s)
	}
}
