package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// reject is SinkConfig.Reject. A connector may call it on any goroutine.
func (w *sinkWriter) reject(hidden redactor, given []connector.Reject) error {
	rejects := make([]operator.Reject, len(given))
	for i, r := range given {
		rejects[i] = operator.Reject{
			Kind: operator.Refused, Place: hidden.text(r.Place), Record: slices.Clone(r.Record), Err: hidden.error(cmp.Or(r.Err, errNoReason)),
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	rejects = w.outbox.Unreported(w.writing, rejects)
	if len(rejects) > 0 && w.refused == nil && w.outbox.Policy().Strict {
		w.refused = &rejects[0]
	}
	if w.refused != nil {
		return errRefused(*w.refused)
	}
	return w.outbox.Report(w.writing, rejects)
}

var errNoReason = errors.New("the target has refused it")

func errRefused(r operator.Reject) error {
	r.Place = cmp.Or(r.Place, "a record")
	return source.Quote(r, sql.DataException).WithHint("RESUME SINK tries the record again, and with SKIP rejects it.")
}

func (w *sinkWriter) noteWriting(out exec.Output) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writing, w.writing.Changes = out, nil
}

func (w *sinkWriter) stoppedAt() *operator.Reject {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refused
}

func (w *sinkWriter) takeRefused() (refused *operator.Reject) {
	w.mu.Lock()
	defer w.mu.Unlock()
	refused, w.refused = w.refused, nil
	return refused
}

// retry starts the writer again if it has failed. With skip it first rejects the record at which that
// has stopped, so that the next finds it reported. It reports whether there was one.
func (w *sinkWriter) retry(life context.Context, flow *exec.Flow, skip bool) (skipped bool, err error) {
	if !w.outbox.IsAbandoned() {
		return false, nil
	}
	_ = w.stop() // as in restart
	if refused := w.takeRefused(); refused != nil && skip {
		skipped, err = true, w.outbox.Report(w.writing, []operator.Reject{*refused})
	}
	w.restart(life, flow)
	return skipped, err
}
