package redis

import (
	"context"
	"strconv"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// A sink's marker is a hash with the step of its last commit, and a token of the one writer that may
// make the next. That writer watches it. So a commit that arrives after its writer was given up on,
// and another has put its token there, does nothing.

var (
	errFenced = sql.Errorf(sql.ObjectInUse, "the sink is fenced: another copy of this database has taken it").
			WithHint("Stop the other copy, and then RESUME the sink.")
	errMarkerGone = &connector.Outage{Err: sql.Errorf(sql.IOError, "the sink's marker in Redis was deleted or changed")}
)

// claim gives the marker to the writer.
func (w *writer) claim(ctx context.Context) error {
	var c commands
	c.add("HSET", w.marker, "writer", w.token)
	w.addWatch(&c)
	r, err := w.client.exchange(ctx, &c)
	if err == nil {
		err = r.pass(1)
	}
	if err != nil {
		return err
	}
	w.readWatch(r)
	w.commands.add("MULTI")
	return w.spoilt
}

func (w *writer) addWatch(c *commands) {
	c.add("WATCH", w.marker)
	c.add("HMGET", w.marker, "writer", "step")
}

// readWatch reads the replies to addWatch.
func (w *writer) readWatch(r *reply) {
	if w.spoilt = r.advance(1); w.spoilt != nil {
		return
	}
	r.count()
	switch writer := r.text(); {
	case writer == nil:
		w.spoilt = errMarkerGone
	case string(writer) != w.token:
		w.spoilt = errFenced
	}
	w.found, _ = strconv.ParseUint(string(r.text()), 10, 64) // there is none before the first commit
}

// transact ends the transaction that the writer's commands are, and watches for the next in the
// same exchange. A command that Redis will not take, for its memory or a permission, undoes all.
func (w *writer) transact(ctx context.Context, step uint64) error {
	if w.spoilt != nil {
		return w.spoilt
	}
	c, before := &w.commands, w.found
	c.add("HSET", w.marker, "step", strconv.FormatUint(step, 10))
	queued := c.count
	c.add("EXEC")
	w.addWatch(c)
	r, err := w.client.exchange(ctx, c)
	if err == nil {
		err = r.advance(queued)
	}
	if err != nil {
		return err
	}
	if r.isNil() {
		r.skip()
		if w.readWatch(r); w.spoilt == nil {
			return errMarkerGone
		}
		return w.spoilt
	}
	if err := r.pass(r.count()); err != nil {
		// Only XADD can fail so late, when its key has become something else, and then all have.
		_, _ = w.client.send(ctx, []string{"HSET", w.marker, "step", strconv.FormatUint(before, 10)})
		return err
	}
	w.readWatch(r)
	w.committed = step
	c.add("MULTI")
	return nil
}
