package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/storage"
)

// history is the rows that a store held when a flow began to read it. Until they are
// all read, they pin the store: retention takes nothing from it.
type history struct {
	input  *input
	rows   *Rows
	cursor *result.Cursor
	// copied says that checkpoints hold the rows in spaces of the flow's own, because
	// the store has changed since.
	copied bool
	// isCut says that the checkpoint under way holds the rows.
	isCut bool
}

// openHistory takes over an input's rows, and starts at a cursor's position. The
// pipeline's mutex must be held.
func openHistory(in *input, rows *Rows, from []byte) *history {
	in.Store.pinnedBy = append(in.Store.pinnedBy, in)
	return &history{input: in, rows: rows, cursor: rows.Scan(in.columns, from)}
}

func (h *history) close() {
	in := h.input
	h.rows.Release()
	in.flow.pipeline.mu.Lock()
	defer in.flow.pipeline.mu.Unlock()
	in.Store.pinnedBy = slices.DeleteFunc(in.Store.pinnedBy, func(o *input) bool { return o == in })
}

// cut adds to a checkpoint what it needs of the history besides the store's rows.
func (h *history) cut(c *cutter) *savedHistory {
	if !h.copied && !c.versions[h.input.Store].Holds(h.rows.Version) {
		h.copied, h.input.hasCopy = true, true
		c.add(h.rows.CopyTo(h.input.historySpace(), h.cursor.Position())...)
		// The flow may be through with the rows before they are copied.
		if h.rows.snapshot != nil {
			c.reads = append(c.reads, h.rows.snapshot.Retain())
		}
	}
	h.isCut = true
	return &savedHistory{Rows: h.rows.Saved(), Position: h.cursor.Position(), Copied: h.copied}
}

// restOn moves the history to the checkpoint that cut was for. Its own would keep on disk
// all that any object has deleted since.
func (h *history) restOn(disk *storage.Snapshot) error {
	if !h.isCut {
		return nil
	}
	space := h.rows.Space
	if h.copied {
		space = h.input.historySpace()
	}
	rows, err := h.rows.StoredAt(space, disk)
	if err != nil {
		return err
	}
	h.rows.Rows, h.cursor, h.isCut = rows, rows.Scan(h.input.columns, h.cursor.Position()), false
	holdSnapshot(&h.rows.snapshot, disk)
	return nil
}

func restoreHistory(in *input, s *savedHistory, disk *storage.Snapshot) (*history, error) {
	layout := in.Store.version.Layout
	if in.hasCopy = s.Copied; s.Copied {
		layout.Space = in.historySpace()
	}
	rows, err := result.Restore(layout, s.Rows, disk)
	if err != nil {
		return nil, err
	}
	h := openHistory(in, &Rows{Rows: rows, snapshot: disk.Retain()}, s.Position)
	h.copied = s.Copied
	return h, nil
}

// historySpace returns where a checkpoint copies the input's history to.
func (in *input) historySpace() storage.Space {
	if in.index == 0 {
		return in.flow.space(historyPart)
	}
	return in.flow.space(laterHistoriesPart + uint32(in.index)*result.Parts)
}
