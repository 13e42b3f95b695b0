package source

import (
	"errors"
	"slices"
	"sync"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/operator"
)

// Mark says that the faults of a column have been reported for the first Records
// records of a partition or, in a log, before that offset. Column may be connector.WholeRecord.
type Mark struct {
	Partition string
	Column    int
	Records   int64
}

// reporter tells of each bad record once, whichever reading meets it first.
type reporter struct {
	// mu is held during tell, so that marks are stored in the order in which they moved.
	mu    sync.Mutex
	tell  func(operator.Report, []Mark)
	marks map[faultSite]int64
}

type faultSite struct {
	partition string
	column    int
}

// Reported merges in the marks that an earlier process stored.
func (s *Source) Reported(marks []Mark) {
	r := &s.reporter
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range marks {
		site := faultSite{m.Partition, m.Column}
		r.marks[site] = max(r.marks[site], m.Records)
	}
}

// add reports what no other reading can find.
func (r *reporter) add(report operator.Report) {
	if report.Failed > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tell(report, nil)
	}
}

// report reports the faults of a portion that no earlier reading has. It knows records by their
// offsets, or else by their numbers.
func (r *reporter) report(p portion, byOffset bool) {
	if len(p.faults) == 0 || p.reported {
		return
	}
	var (
		report operator.Report
		moved  []int
	)
	r.mu.Lock()
	defer r.mu.Unlock()
	for faults := range p.faultsByRow() {
		record := p.first + int64(faults[0].row)
		if after, known := p.placeAt(record + 1); known && byOffset {
			record = after.read - 1 // readings of a log may have begun at different records
		}
		isOld := func(f fault) bool { return record < r.marks[faultSite{p.partition, f.column}] }
		if errors.Is(faults[0].err, connector.ErrLost) || !slices.ContainsFunc(faults, isOld) {
			report.Failed++
			report.Rejects = append(report.Rejects, p.reject(faults[0]))
		}
		for _, f := range faults {
			if site := (faultSite{p.partition, f.column}); record >= r.marks[site] {
				r.marks[site], moved = record+1, append(moved, f.column)
			}
		}
	}
	slices.Sort(moved)
	var marks []Mark
	for _, column := range slices.Compact(moved) {
		marks = append(marks, Mark{p.partition, column, r.marks[faultSite{p.partition, column}]})
	}
	if len(marks) > 0 || report.Failed > 0 {
		r.tell(report, marks)
	}
}

// forget has the faults of a partition reported again. Its offsets may stand for other
// records from now on.
func (r *reporter) forget(partition string) {
	var marks []Mark
	r.mu.Lock()
	defer r.mu.Unlock()
	for site := range r.marks {
		if site.partition == partition {
			marks = append(marks, Mark{site.partition, site.column, 0})
			delete(r.marks, site)
		}
	}
	if len(marks) > 0 {
		r.tell(operator.Report{}, marks)
	}
}
