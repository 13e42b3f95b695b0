package exec

import "slices"

// appointment is a wish for a view's rows as they are after all input up to a number,
// and none beyond. That is how a new flow gets its history, and how a query sees several
// relations at one moment.
type appointment struct {
	view *Store
	seq  uint64
	// keep is called with the pipeline's mutex held.
	keep func()
}

// appoint takes a number that no flow has gone beyond.
func (p *Pipeline) appoint(view *Store, seq uint64, keep func()) {
	p.appointments = append(p.appointments, appointment{view, seq, keep})
}

// cutFrom returns the first number, from the given one on, that input on its two sides
// must not share a step across.
func (p *Pipeline) cutFrom(seq uint64) uint64 {
	cut := uint64(noLimit)
	if i, _ := slices.BinarySearch(p.stops, seq); i < len(p.stops) {
		cut = p.stops[i]
	}
	for _, a := range p.appointments {
		if a.seq >= seq {
			cut = min(cut, a.seq)
		}
	}
	return cut
}

// noteFrontier finds how far the flow has come, and keeps the appointments that are due.
// It must have been called for the flows that it reads.
func (f *Flow) noteFrontier() {
	f.frontier = min(f.oldestInput(), f.swapAt())
	f.updateHealthNote()
	p := f.pipeline
	p.appointments = slices.DeleteFunc(p.appointments, func(a appointment) bool {
		if a.view != f.View || f.isActive() && (f.frontier <= a.seq || a.view.fragmented) {
			return false
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		a.keep()
		return true
	})
}

// oldestInput returns the least number of any input that has yet to have its whole effect
// on the flow's output.
func (f *Flow) oldestInput() uint64 {
	if f.err != nil && f.View != nil {
		return f.frontier // its readers wait there for a replacement
	} else if !f.hasState() {
		return noLimit
	}
	oldest := f.inbox.oldest()
	if f.held != nil {
		oldest = min(oldest, f.held.first)
	}
	if oldest != noLimit && !f.isMidway() {
		return oldest
	}
	for _, in := range f.inputs {
		oldest = min(oldest, in.waiting.oldest(), in.upcoming())
	}
	return oldest
}

// oldestInput returns the least number of any input that some flow has yet to finish.
func (p *Pipeline) oldestInput() uint64 {
	oldest := uint64(noLimit)
	for _, f := range p.flows {
		oldest = min(oldest, f.frontier)
	}
	return oldest
}
