package aggregate

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
)

// finish relieves the owners that would have too much, and sends the partials.
func (s *salter) finish(step *operator.Step) {
	loads := s.balance.past()
	if s.rows.Tally(loads) == 0 && s.hotShards == 0 {
		return
	}
	crowded := s.balance.overloaded(loads)
	if len(crowded) == 0 && s.hotShards == 0 {
		return
	}
	work := s.rows.Waiting() * min(len(crowded), 1)
	for i := range s.workers {
		work += s.workers[i].folded.count()
	}
	step.Parallel(work, func(w *operator.Worker) {
		s.takeBack(w, crowded)
		s.address(w, &s.workers[w.ID].folded)
	})
	// Merging the partials of two workers would take as long as it saves.
	if loads = s.balance.past(); s.toOwners.Tally(loads) > 2 {
		s.rows.Tally(loads)
		s.mergeFor(step, s.balance.overloaded(loads))
	}
}

// takeBack folds the rows that w has sent to some owners.
func (s *salter) takeBack(w *operator.Worker, owners []int) {
	own := &s.workers[w.ID]
	open := s.openerOf(&own.folded)
	for _, owner := range owners {
		s.rows.Recall(w, owner, func(in *input, rows []int32) {
			if w.Charge(s.stats).RowsOut -= int64(len(rows)); len(rows) < smallParcel {
				own.bundle.add(in, rows, open)
			} else {
				s.fold(w, in, rows)
			}
		})
	}
	own.bundle.flush(open)
}

func (s *salter) openerOf(p *partials) opener {
	return func(keys state.Keys, places []int32) (*groups, []int32) {
		slots, _ := s.groupsOf(p).Open(keys, places)
		return p.groups, slots
	}
}

// address sends w's partials to their owners.
func (s *salter) address(w *operator.Worker, p *partials) {
	if p.count() == 0 {
		return
	}
	w.Charge(s.stats).RowsOut += int64(p.Len())
	p.send(w, s.layout, s.toOwners)
}

// mergeFor leaves some owners with one partial for each key.
func (s *salter) mergeFor(step *operator.Step, owners []int) {
	if len(owners) == 0 {
		return
	}
	step.Parallel(s.toOwners.Waiting(), func(w *operator.Worker) {
		own := &s.workers[w.ID]
		slots := own.hot[:0]
		for _, owner := range owners {
			s.toOwners.Recall(w, owner, func(_ *partials, recalled []int32) { slots = append(slots, recalled...) })
		}
		p := &own.folded
		if own.hot = slots; len(slots) == 0 {
			return
		}
		w.Charge(s.stats)
		p.routes = make([]uint64, p.Len())
		for _, slot := range slots {
			// Multiples of the golden ratio go round the workers evenly.
			p.routes[slot] = p.keys.Hashes[slot]<<32 + s.turn*0x9e3779b97f4a7c15
		}
		s.toMergers.Post(w, w.ID, p, s.toMergers.Send(w, p, slots, p.routes))
	})
	step.Parallel(s.toMergers.Waiting(), func(w *operator.Worker) {
		own := &s.workers[w.ID]
		open := s.openerOf(&own.merged)
		s.toMergers.Receive(w, func(from *partials, slots []int32) {
			w.Charge(s.stats).RowsIn += int64(len(slots))
			own.bundle.merge(from, slots, open)
		})
		own.bundle.flush(open)
		s.address(w, &own.merged)
	})
}
