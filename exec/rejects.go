package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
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
		site := markSite{m.Partition, m.Column}
		o.marks[site] = max(o.marks[site], m.Records)
	}
}

func (o *Object) allMarks() (marks []source.Mark) {
	for site, records := range o.marks {
		marks = append(marks, source.Mark{Partition: site.partition, Column: site.column, Records: records})
	}
	return marks
}

// Report logs what a query has left out, under the name of an object.
func (p *Pipeline) Report(name string, r operator.Report) { p.ReportRecords(&Object{}, name, r, nil) }

// ReportRecords logs the bad records of an object's source.
func (p *Pipeline) ReportRecords(o *Object, name string, r operator.Report, marks []source.Mark) {
	entries := reject.Describe(name, r.Rejects, p.config.Clock())
	var record []byte
	if p.IsDurable() {
		record = beginRecord(rejectsKind, int64(o.ID), int64(len(marks)), int64(len(entries)))
		for _, m := range marks {
			record = wire.AppendInt(wire.AppendInt(wire.AppendBytes(record, m.Partition), m.Column), m.Records)
		}
		for _, e := range entries {
			record = e.AppendTo(record)
		}
	}
	p.mu.Lock()
	p.record(record)
	o.mark(marks)
	p.rejects.Add(entries)
	p.mu.Unlock()
	p.notify(name, r)
}

func (p *Pipeline) addRejects(name string, r operator.Report, now int64) {
	p.rejects.Add(reject.Describe(name, r.Rejects, now))
	p.notify(name, r)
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
