package operator

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// HeldProgress remembers how far an operator's output had come, for the steps in which
// it is behind its input.
type HeldProgress struct {
	// watermarks is nil for a column that has none.
	watermarks []*int64
}

// NewHeldProgress adds the watermarks of an output to a set.
func NewHeldProgress(set *state.Set, output planner.Shape) *HeldProgress {
	h := &HeldProgress{watermarks: make([]*int64, len(output.Columns))}
	for i, column := range output.Columns {
		if column.Time.Kind != planner.NoTime {
			h.watermarks[i] = state.NewValue(set, "watermark", window.Beginning)
		}
	}
	return h
}

// Set remembers p, and returns it. No watermark goes back.
func (h *HeldProgress) Set(p Progress) Progress {
	for i, watermark := range h.watermarks {
		if watermark != nil {
			*watermark = max(*watermark, p.At(i))
		}
	}
	held := h.Get()
	held.Ended = p.Ended
	return held
}

// Get returns the watermarks that were last set.
func (h *HeldProgress) Get() Progress {
	p := Progress{Watermarks: make([]int64, len(h.watermarks))}
	for i, watermark := range h.watermarks {
		if p.Watermarks[i] = window.Beginning; watermark != nil {
			p.Watermarks[i] = *watermark
		}
	}
	return p
}
