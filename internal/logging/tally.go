package logging

import (
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

// tallyPause is the least time between two lines about one count.
const tallyPause = time.Minute

// tallyID names one of an object's counts.
type tallyID struct{ message, object, kind, reason string }

type tally struct {
	// seen is the count at the latest look, and untold how much of its rise has not been logged.
	seen, untold int64
	told         time.Time
}

// count logs by how much the counts have risen, unless it has done so within the pause.
func (w *watcher) count(s *monitor.Snapshot, now time.Time, pause time.Duration) {
	before := w.tallies
	w.tallies = map[tallyID]*tally{} // without those of dropped objects
	eachCount(s, func(id tallyID, count int64) {
		t := before[id]
		if t == nil && count == 0 {
			return
		} else if t == nil {
			t = new(tally)
		}
		if count < t.seen { // the object has been replaced
			t.seen = 0
		}
		t.seen, t.untold, w.tallies[id] = count, t.untold+count-t.seen, t
		if t.untold == 0 || now.Sub(t.told) < pause {
			return
		}
		attributes := []any{"object", id.object, "kind", id.kind, "count", t.untold}
		if id.reason != "" {
			attributes = append(attributes, "reason", id.reason)
		}
		w.log.Warn(id.message, attributes...)
		t.untold, t.told = 0, now
	})
}

func eachCount(s *monitor.Snapshot, visit func(tallyID, int64)) {
	common := func(o *monitor.Object, r monitor.Rejects, retries int64) {
		const rejected = "rows were rejected"
		visit(tallyID{rejected, o.Name, o.Kind, "decode"}, r.Decode)
		visit(tallyID{rejected, o.Name, o.Kind, "expression"}, r.Expression)
		visit(tallyID{rejected, o.Name, o.Kind, "sink"}, r.Sink)
		// This shows the outages that begin and end between two looks.
		visit(tallyID{"calls of a connector were retried", o.Name, o.Kind, ""}, retries)
	}
	for i := range s.Inputs {
		in := &s.Inputs[i]
		common(&in.Object, in.Rejected, in.Retries)
	}
	for i := range s.Flows {
		f := &s.Flows[i]
		common(&f.Object, f.Rejected, f.Retries)
		visit(tallyID{"rows came too late", f.Name, f.Kind, ""}, f.Late)
	}
}
