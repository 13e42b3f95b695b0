package sink

import (
	"context"
	"time"

	"github.com/streamsql/streamsql/exec"
)

// Stage is a connector.Writer that sends to the other tasks of a cluster. It is given outputs as they are, in
// place of Changes. Like a connector.Repeater it has the end of each commit fixed first, but nobody sees
// what it writes before that.
type Stage interface {
	Take(context.Context, exec.Output) error
	// Due returns when to commit, and whether what it has taken would have any effect yet.
	Due() (_ time.Time, isUrgent bool)
	// Cut says that the commit gets no more.
	Cut()
}

// stage returns the connector's writer if that is a Stage, and otherwise nil.
func (w *Writer) stage() Stage {
	stage, _ := w.writer.(Stage)
	return stage
}

// linger follows an output at which a commit may end. If it may wait, it does so until a stage's commit
// is due, and reports whether more output has come by then.
func (w *Writer) linger(ctx context.Context, out exec.Output, mayWait bool) bool {
	stage := w.stage()
	if stage == nil {
		return false
	}
	due, isUrgent := stage.Due()
	if !isUrgent {
		w.Outbox.Excuse(out)
	}
	return mayWait && w.Outbox.Linger(ctx, due)
}
