package engine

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
	batches Batches
	bytes   int64
	// begun says that the writer has been told of the commit.
	begun bool
}

// gather is write for a Repeater. What is too much to hold goes out before the commit's end is fixed.
func (w *sinkWriter) gather(ctx context.Context, changes []*vector.Batch) error {
	g, most := &w.gathered, w.outbox.CommitBytes()
	if g.bytes > 2*most {
		if w.addUpGathered(); g.bytes > most {
			if err := w.pipeline.Sync(); err != nil {
				return exec.Interruption(err)
			}
			if err := w.writeGathered(ctx); err != nil {
				return err
			}
		}
	}
	added := Batches(changes)
	g.batches, g.bytes = append(g.batches, added...), g.bytes+added.size()
	return nil
}

// addUpGathered takes out what depends on where the steps were cut, which a replay may do elsewhere.
func (w *sinkWriter) addUpGathered() {
	if g := &w.gathered; !w.appendOnly {
		g.batches = result.Consolidate(g.batches, nil)
		g.bytes = g.batches.size()
	}
}

func (w *sinkWriter) writeGathered(ctx context.Context) error {
	g := w.gathered
	if w.gathered = (gathering{begun: true}); !g.begun {
		w.writer.(connector.Repeater).Begin(w.outbox.Committed())
	}
	return w.writeBatches(ctx, g.batches)
}

// finishGathered writes the rest of a commit.
func (w *sinkWriter) finishGathered(ctx context.Context) error {
	w.addUpGathered()
	defer func() { w.gathered = gathering{} }()
	return w.writeGathered(ctx)
}

func (w *sinkWriter) repeats() bool {
	_, ok := w.writer.(connector.Repeater)
	return ok
}

// secure waits until a commit up to an output may be made.
func (w *sinkWriter) secure(out exec.Output) error {
	if (w.repeats() || w.stage() != nil) && out.Step > w.committed {
		return w.outbox.Intend(out)
	}
	return w.outbox.Sync(out)
}
