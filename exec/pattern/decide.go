package pattern

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// decide goes through the attempts at a partition's head that are over.
func (s *search) decide(number int32) {
	for p := &s.partitions[number]; p.head < p.to && s.attempts[p.head].isOver(); {
		f, a := finding{question: question{number, p.head}}, &s.attempts[p.head]
		switch p.head++; a.verdict {
		case noMatch:
			continue
		case matched:
			p.head, f.err = s.skip(f.start, a.path)
		case conditionFailed:
			_, failures := s.conditions[a.path.variable].test(s, []probe{{a.path, p.from}})
			f.err = failures[0].Err
		case tooLong:
			f.err = errTooLong
		case tooAmbiguous:
			f.err = errTooAmbiguous
		}
		s.found = append(s.found, f)
	}
}

var (
	errTooLong = sql.Errorf(sql.ProgramLimitExceeded, "a partial match has more than %d rows", maxMatchRows).
			WithHint("Add WITHIN, bound the quantifiers, or define the variables so that fewer rows fit them.")
	errTooAmbiguous = sql.Errorf(sql.ProgramLimitExceeded, "a partial match can go on in more than %d ways", maxThreads).
			WithHint("Define the variables so that fewer rows fit more than one of them.")
	errSkipToNothing = sql.Errorf(sql.DataException, "AFTER MATCH SKIP names a variable that has no row in the match")
	errSkipToStart   = sql.Errorf(sql.DataException, "AFTER MATCH SKIP leads to the first row of the match")
)

// skip returns the row at which to look for the match after one.
func (s *search) skip(start int32, match path) (int32, error) {
	switch s.Skip {
	case sql.SkipToNextRow:
		return start + 1, nil
	case sql.SkipPastLastRow:
		return match.end, nil
	}
	switch row := s.locate(match, s.SkipTo, s.Skip == sql.SkipToFirst, 0); row {
	case none:
		return start + 1, errSkipToNothing
	case start:
		return start + 1, errSkipToStart
	default:
		return row, nil
	}
}

// emit passes on the matches that have been found, and reports the errors.
func (s *search) emit(w *operator.Worker) {
	if len(s.found) == 0 {
		return
	}
	var failures []function.Failure
	probes, slots, starts := make([]probe, len(s.found)), make([]int32, len(s.found)), make([]int32, len(s.found))
	for i, f := range s.found {
		p := &s.partitions[f.partition]
		probes[i], slots[i], starts[i] = probe{s.attempts[f.start].path, p.from}, p.slot, f.start
		if f.err != nil {
			probes[i].path = path{run{0, f.start, none}, f.start + 1}
			failures = append(failures, function.Failure{Row: int32(i), Err: f.err})
		}
	}
	keys := vector.DecodeKeys(s.store.table.Keys(slots), s.keyTypes)
	measures, failed := s.compute(s.measures, probes)
	out := vector.NewBatch(slices.Concat(keys, measures), len(probes))
	if failures = append(failures, failed...); len(failures) > 0 {
		// A reject shows the partition, and what was kept of the match's first row.
		out = out.Take(w.Fail(vector.NewBatch(slices.Concat(keys, s.rows.Take(starts).Columns), out.Len), failures))
	}
	s.out.Emit(w, out)
}
