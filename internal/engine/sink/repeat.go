package sink

import (
	"context"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
)

// gathering is the changes of a connector.Repeater's next commit. They are held back until it is
// known where the commit ends, and that a crash cannot move that.
type gathering struct {
	batches []*vector.Batch
	bytes   int64
	// begun says that the writer has been told of the commit.
	begun bool
}

// gather is write for a Repeater. What is too much to hold goes out before the commit's end is fixed.
func (w *Writer) gather(ctx context.Context, changes []*vector.Batch) error {
	g, most := &w.gathered, w.Outbox.CommitBytes()
	if g.bytes > 2*most {
		if w.addUpGathered(); g.bytes > most {
			if err := w.Pipeline.Sync(); err != nil {
				return exec.Interruption(err)
			}
			if err := w.writeGathered(ctx); err != nil {
				return err
			}
		}
	}
	g.batches, g.bytes = append(g.batches, changes...), g.bytes+int64(vector.TotalSize(changes))
	return nil
}

// addUpGathered takes out what depends on where the steps were cut, which a replay may do elsewhere.
func (w *Writer) addUpGathered() {
	if g := &w.gathered; !w.AppendOnly {
		g.batches = result.Consolidate(g.batches, nil)
		g.bytes = int64(vector.TotalSize(g.batches))
	}
}

func (w *Writer) writeGathered(ctx context.Context) error {
	g := w.gathered
	if w.gathered = (gathering{begun: true}); !g.begun {
		w.writer.(connector.Repeater).Begin(w.Outbox.Committed())
	}
	return w.writeBatches(ctx, g.batches)
}

// finishGathered writes the rest of a commit.
func (w *Writer) finishGathered(ctx context.Context) error {
	w.addUpGathered()
	defer func() { w.gathered = gathering{} }()
	return w.writeGathered(ctx)
}

func (w *Writer) repeats() bool {
	_, ok := w.writer.(connector.Repeater)
	return ok
}
