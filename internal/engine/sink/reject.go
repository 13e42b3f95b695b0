package sink

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/engine/redact"
	"github.com/streamsql/streamsql/sql"
)

// Reject is connector.SinkConfig.Reject, for a target that has some secrets. A connector may call it on any goroutine.
func (w *Writer) Reject(hidden redact.Redactor, given []connector.Reject) error {
	rejects := make([]operator.Reject, len(given))
	for i, r := range given {
		rejects[i] = operator.Reject{
			Kind: operator.Refused, Place: hidden.Text(r.Place), Record: slices.Clone(r.Record), Err: hidden.Error(cmp.Or(r.Err, errNoReason)),
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	rejects = w.Outbox.Unreported(w.writing, rejects)
	if len(rejects) > 0 && w.refused == nil && w.Outbox.Policy().Strict {
		w.refused = &rejects[0]
	}
	if w.refused != nil {
		return errRefused(*w.refused)
	}
	return w.Outbox.Report(w.writing, rejects)
}

var errNoReason = errors.New("the target has refused it")

func errRefused(r operator.Reject) error {
	r.Place = cmp.Or(r.Place, "a record")
	return source.Quote(r, sql.DataException).WithHint("RESUME SINK tries the record again, and with SKIP rejects it.")
}

func (w *Writer) noteWriting(out exec.Output) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writing, w.writing.Changes = out, nil
}

func (w *Writer) stoppedAt() *operator.Reject {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refused
}

func (w *Writer) takeRefused() (refused *operator.Reject) {
	w.mu.Lock()
	defer w.mu.Unlock()
	refused, w.refused = w.refused, nil
	return refused
}

// Retry starts the writer again if it has failed. With skip it first rejects the record at which that
// has stopped, so that the next finds it reported. It reports whether there was one.
func (w *Writer) Retry(life context.Context, flow *exec.Flow, skip bool) (skipped bool, err error) {
	if !w.Outbox.IsAbandoned() {
		return false, nil
	}
	_ = w.Stop() // as in restart
	if refused := w.takeRefused(); refused != nil && skip {
		skipped, err = true, w.Outbox.Report(w.writing, []operator.Reject{*refused})
	}
	w.restart(life, flow)
	return skipped, err
}
