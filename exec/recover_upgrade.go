package exec

import "slices"

// upgradeFlow rewrites a flow that was saved in format 1, which knew only one input. It
// must have been called for the flows that this one reads. It reports whether the manifest
// has all that the flow refers to.
//
// That format has no number for where a flow's history ends. The flow skipped so many of
// its store's queued commits or, if it read a view, a marker with its id was on its way
// through the queues above it.
func upgradeFlow(m *manifest, f *Flow, saved *savedFlow) bool {
	if saved.Inputs != nil {
		return true
	}
	saved.Inputs = []savedInput{{Attached: saved.Attached, Taken: saved.Taken.Progress}}
	saved.Oldest = saved.Taken.Seq
	find := func(s *Store) savedObject {
		if i := slices.IndexFunc(m.Objects, func(o savedObject) bool { return s != nil && o.ID == s.id }); i >= 0 {
			return m.Objects[i]
		}
		return savedObject{}
	}
	// passed counts deliveries toward the history, and reports whether the marker is one.
	passed := func(deliveries ...savedDelivery) bool {
		return slices.ContainsFunc(deliveries, func(d savedDelivery) bool {
			saved.Since = max(saved.Since, d.Seq)
			return d.Joining == f.ID
		})
	}
	store := f.inputs[0].Store
	if saved.Skip > 0 {
		above := find(store).Store
		if above == nil || saved.Skip > len(above.Queue) {
			return false
		}
		passed(above.Queue[:saved.Skip]...)
	}
	for !saved.Attached && store != nil {
		above := find(store)
		if above.Store == nil || store.writer != nil && above.Flow == nil {
			return false
		}
		if store.writer == nil {
			passed(above.Store.Queue...)
			break
		}
		if saved.Since = max(saved.Since, above.Flow.Since); passed(above.Flow.Taken) || passed(above.Flow.Inbox...) {
			break
		}
		store = store.writer.inputs[0].Store
	}
	return true
}
