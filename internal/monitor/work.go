package monitor

import "time"

// Work is a place where a query spends time: an operator, or what comes before or after them.
type Work struct {
	// Kind is an operator's, or "decode", "commit" or "sink".
	Kind, Relation string
	Effort
	StateRows, StateBytes int64
	// Share is of the time of all. Bottleneck marks the greatest, or a sink that has stalled.
	Share      float64
	Bottleneck bool
}

// Work returns all of the flow's, from the first to the last.
func (f *Flow) Work() []Work {
	after := []Work{{Kind: "commit", Effort: Effort{f.RowsOut, f.RowsOut, f.Committing}}}
	if f.Sink == nil {
		return WorkOf(f.Operators, after...)
	}
	all := WorkOf(f.Operators, append(after, Work{Kind: "sink", Effort: Effort{f.RowsOut, f.Delivered, f.Delivering}})...)
	// A commit's time counts only once it has ended.
	if f.Sink.Outage > 0 || f.Sink.Committing > time.Second || f.IsHeldBack {
		for i := range all {
			all[i].Bottleneck = i == len(all)-1
		}
	}
	return all
}

// WorkOf returns that of some operators, and what follows them.
func WorkOf(operators []Operator, after ...Work) (all []Work) {
	for _, o := range operators {
		own := Work{Kind: o.Kind, Relation: o.Relation, Effort: o.Total(), StateRows: o.StateRows, StateBytes: o.StateBytes}
		if o.Decoding > 0 {
			all = append(all, Work{Kind: "decode", Relation: o.Relation, Effort: Effort{own.RowsIn, own.RowsIn, o.Decoding}})
		}
		all = append(all, own)
	}
	all = append(all, after...)
	total, most, rows := time.Duration(0), 0, int64(0)
	for i, w := range all {
		if total, rows = total+w.Busy, rows+w.RowsIn; w.Busy > all[most].Busy {
			most = i
		}
	}
	if total == 0 || rows == 0 {
		return all
	}
	for i := range all {
		all[i].Share, all[i].Bottleneck = float64(all[i].Busy)/float64(total), i == most
	}
	return all
}
