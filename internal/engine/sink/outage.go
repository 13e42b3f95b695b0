package sink

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/park"
)

// The wait between two tries doubles from the one to the other, and up to half of it is left out
// by chance, so that sinks with one target do not come back together.
const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = time.Second
)

// runThroughOutages is run with one writer after another, for as long as they end in outages.
func (w *Writer) runThroughOutages(ctx context.Context) error {
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		err := w.run(ctx)
		if !exec.IsPassing(err) || ctx.Err() != nil {
			return err
		}
		if w.Outbox.Outage().Err == nil {
			wait = firstRetry
		}
		w.Outbox.Interrupt(err)
		w.tellOutage()
		_ = w.close() // the outage is the error to tell
		if !park.For(ctx, wait-rand.N(wait/2)) {
			return ctx.Err()
		}
	}
}

func (w *Writer) tellOutage() {
	if cause := w.Outbox.Outage().Err; w.OnOutage != nil && w.toldOutage != (cause != nil) {
		w.toldOutage = !w.toldOutage
		w.OnOutage(cause)
	}
}
