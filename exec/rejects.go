package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// markSite is what a source.Mark is about.
type markSite struct {
	partition string
	column    int
}

func (o *Object) mark(marks []source.Mark) {
	for _, m := range marks {
		if o.marks == nil {
			o.marks = map[markSite]int64{}
		}
		o.marks[markSite{m.Partition, m.Column}] = m.Records
	}
}

func (o *Object) allMarks() (marks []source.Mark) {
	for site, records := range o.marks {
		marks = append(marks, source.Mark{Partition: site.partition, Column: site.column, Records: records})
	}
	return marks
}

// reportOfQuery logs what a query has left out, under the name of an object.
func (p *Pipeline) reportOfQuery(name string, r operator.Report) {
	p.reportFor(nil, &Object{}, name, r, nil)
}

// ReportRecords logs the bad records of an object's source.
func (p *Pipeline) ReportRecords(o *Object, name string, r operator.Report, marks []source.Mark) {
	p.reportFor(nil, o, name, r, marks)
}

func (p *Pipeline) reportFor(f *Flow, o *Object, name string, r operator.Report, marks []source.Mark) {
	record := beginRecord(rejectsKind, int64(o.ID), int64(len(marks)))
	for _, m := range marks {
		record = wire.AppendInt(wire.AppendInt(wire.AppendBytes(record, m.Partition), m.Column), m.Records)
	}
	p.logRejects(f, record, reject.Describe(name, r.Rejects, p.config.Clock()), func() { o.mark(marks) })
	p.notify(name, r)
}

// logRejects ends a record with some entries, and makes the change that goes with them. They are
// those of a flow, unless that is nil.
func (p *Pipeline) logRejects(of *Flow, record []byte, entries []reject.Entry, change func()) {
	var batches []*vector.Batch
	followed, tail := len(entries) > 0 && p.isFollowed(of), []byte(nil)
	if followed {
		batches = append(batches, reject.Batch(entries))
	}
	if p.IsDurable() {
		tail = encodeRejects(entries, followed)
	}
	p.mu.Lock()
	if !followed && len(entries) > 0 && p.isFollowed(of) { // by a flow that has just got its history
		p.mu.Unlock()
		p.logRejects(of, record, entries, change)
		return
	}
	defer p.mu.Unlock()
	if followed {
		now := p.readClock()
		p.record(beginRecord(followedKind, now), record, tail)
		p.feedRejects(batches, now)
	} else {
		p.record(record, tail)
	}
	p.rejects.Add(entries)
	change()
}

func encodeRejects(entries []reject.Entry, whole bool) []byte {
	record := wire.AppendInt(nil, len(entries))
	for _, e := range entries {
		if !whole {
			e = e.Short()
		}
		record = e.AppendTo(record)
	}
	return record
}

// report takes a step's rejects.
//
// Which there are can depend on the steps, as for a sum that is out of range only between
// two writes. So a replay does not look for them again: they are recorded once their input
// has had its whole effect, and then hold for all input up to there.
func (f *Flow) report(r operator.Report) {
	switch p := f.pipeline; {
	case r.Failed+r.Late == 0:
	case f.IsSubscription() || !p.IsDurable():
		f.Meter.Add(monitor.Counts{Rejected: r.Failures()})
		p.reportFor(f, &Object{}, f.Name, r, nil)
	case f.reported == 0 || f.taken.seq > f.reported:
		f.Meter.Add(monitor.Counts{Rejected: r.Failures()})
		followed := p.isFollowed(f)
		if f.rejects.Hold(reject.Describe(f.Name, r.Rejects, p.config.Clock()), followed) && followed {
			f.awaited = p.nextCheckpoint() // which takes them
		}
		p.notify(f.Name, r)
	}
}

func (f *Flow) recordRejects() {
	if entries := f.rejects.Take(); len(entries) > 0 {
		f.pipeline.logRejects(f, beginRecord(flowRejectsKind, int64(f.ID), int64(f.taken.seq)), entries, func() {})
	}
}

func (p *Pipeline) notify(name string, r operator.Report) {
	if p.config.OnReport != nil {
		p.config.OnReport(name, r)
	}
}

// Rejects returns the latest rejects, the oldest first.
func (p *Pipeline) Rejects() []reject.Entry {
	p.rejects.Expire(p.config.Clock())
	return p.rejects.Entries()
}
