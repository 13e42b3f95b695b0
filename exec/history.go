package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/storage"
)

// history is the rows that a store held when a flow began to read it. Until they are
// all read, they pin the store: retention takes nothing from it.
type history struct {
	flow   *Flow
	rows   *Rows
	cursor *result.Cursor
	// copied says that checkpoints hold the rows in spaces of the flow's own, because
	// the store has changed since.
	copied bool
	// isCut says that the checkpoint under way holds the rows.
	isCut bool
}

// openHistory takes over a flow's rows, and starts at a cursor's position. The
// pipeline's mutex must be held.
func openHistory(f *Flow, rows *Rows, from []byte) *history {
	f.Store.pinnedBy = append(f.Store.pinnedBy, f)
	return &history{flow: f, rows: rows, cursor: rows.Scan(f.leaf.(*planner.Scan).Columns, from)}
}

func (h *history) close() {
	f := h.flow
	h.rows.Release()
	f.pipeline.mu.Lock()
	defer f.pipeline.mu.Unlock()
	f.Store.pinnedBy = slices.DeleteFunc(f.Store.pinnedBy, func(o *Flow) bool { return o == f })
}

// cut adds to a checkpoint what it needs of the history besides the store's rows.
func (h *history) cut(c *cutter) *savedHistory {
	if !h.copied && !c.versions[h.flow.Store].Holds(h.rows.Version) {
		h.copied, h.flow.hasCopy = true, true
		c.add(h.rows.CopyTo(h.flow.space(historyPart), h.cursor.Position())...)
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
		space = h.flow.space(historyPart)
	}
	rows, err := h.rows.StoredAt(space, disk)
	if err != nil {
		return err
	}
	h.rows.Rows, h.cursor, h.isCut = rows, rows.Scan(h.flow.leaf.(*planner.Scan).Columns, h.cursor.Position()), false
	rest(&h.rows.snapshot, disk)
	return nil
}

func restoreHistory(f *Flow, s *savedHistory, disk *storage.Snapshot) (*history, error) {
	layout := f.Store.version.Layout
	if f.hasCopy = s.Copied; s.Copied {
		layout.Space = f.space(historyPart)
	}
	rows, err := result.Restore(layout, s.Rows, disk)
	if err != nil {
		return nil, err
	}
	h := openHistory(f, &Rows{Rows: rows, snapshot: disk.Retain()}, s.Position)
	h.copied = s.Copied
	return h, nil
}
