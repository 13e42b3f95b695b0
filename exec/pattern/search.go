package pattern

import (
	"math/bits"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// search matches the rows of some partitions. They are opened, given their new rows and
// closed one after another, and then run together. Rows are numbered across all of them.
type search struct {
	*plan
	store      *partitions
	out        operator.Output
	conditions []*condition
	measures   []*term

	partitions []partition
	encoded    vector.Bytes
	rows       *vector.Batch
	times      []int64
	// positions counts up from 0.
	positions []int64
	// truths is about the variables that are not dependent.
	truths []truths
	// attempts has that of each row.
	attempts []attempt

	runs []run
	// parked has the threads that wait for rows, and asking those that wait for answers.
	parked, asking []thread
	questions      []question
	found          []finding

	// These serve pursue. A state has been visited if it has the present number.
	threads, moved []thread
	visited        []uint64
	visit          uint64

	// err fails the query.
	err error
}

// partition is a range of a search's rows.
type partition struct {
	slot     int32
	from, to int32
	// head is the earliest row at which the next match can start. The attempts before
	// pursued have been taken up in this run.
	head, pursued int32
	// horizon is the time up to which there will be no more rows.
	horizon int64
}

// question is an attempt that waits for answers.
type question struct{ partition, start int32 }

// finding is an attempt that gives a row of output, or else an error.
type finding struct {
	question
	err error
}

func newSearch(p *plan, store *partitions, out operator.Output) *search {
	s := &search{plan: p, store: store, out: out, encoded: vector.MakeBytes(0, 0), visited: make([]uint64, len(p.Program.Steps))}
	for _, v := range p.Variables {
		s.conditions = append(s.conditions, newCondition(v))
	}
	s.measures = newTerms(p.Measures)
	return s
}

func (s *search) size() int { return len(s.attempts) }

// add appends a row to the partition that is open.
func (s *search) add(row []byte) {
	s.encoded.Append(row)
	s.attempts = append(s.attempts, attempt{})
}

func (s *search) close(horizon int64) {
	p := &s.partitions[len(s.partitions)-1]
	p.to, p.horizon = int32(s.size()), horizon
}

// deadline returns the latest time that a match from a row can reach.
func (s *search) deadline(start int32) int64 {
	if s.Within == 0 {
		return window.End
	}
	return s.times[start] + s.Within
}

// maxAhead is how many attempts of a partition ask their questions together. All but the
// first may turn out to be for nothing.
const maxAhead = 64

// maxWork bounds the threads and runs of a search, at 32 and 12 bytes.
const maxWork = 1 << 22

var errTooManyMatches = sql.Errorf(sql.ProgramLimitExceeded, "MATCH_RECOGNIZE has too many partial matches in one partition").
	WithHint("Add WITHIN, bound the quantifiers, or define the variables so that fewer rows fit them.")

// run takes all attempts as far as the rows allow, emits what they find, and stores the rest.
func (s *search) run(w *operator.Worker) {
	if len(s.partitions) > 0 && s.err == nil {
		s.rows = vector.NewBatch(vector.DecodeKeys(s.encoded, s.rowTypes), s.size())
		s.times = s.rows.Columns[len(s.Read)].Ints()
		s.testRows()
		for round := 0; s.err == nil && (round == 0 || len(s.questions) > 0); round++ {
			s.answer()
			s.round(w, round == 0)
		}
		if s.err == nil {
			s.emit(w)
			s.save()
		}
	}
	s.partitions, s.attempts, s.runs, s.parked, s.found = s.partitions[:0], s.attempts[:0], s.runs[:0], s.parked[:0], s.found[:0]
	s.encoded.Offsets, s.encoded.Data = s.encoded.Offsets[:1], s.encoded.Data[:0]
	if s.rows, s.times = nil, nil; cap(s.attempts) > 16*w.VectorRows+maxAhead*maxAhead {
		s.attempts, s.runs, s.parked, s.truths, s.encoded = nil, nil, nil, nil, vector.MakeBytes(0, 0)
	}
}

// round pursues the attempts that have had their answers, and begins more.
func (s *search) round(w *operator.Worker, isFirst bool) {
	w.Heed()
	questions, answered := s.questions, s.asking
	s.questions, s.asking = make([]question, 0, len(questions)), make([]thread, 0, len(answered))
	if isFirst {
		for number := range int32(len(s.partitions)) {
			s.begin(w, number, 1)
		}
		return
	}
	// The fewer partitions are left, the further each may run ahead to fill a vector.
	busy := 1
	for i := 1; i < len(questions); i++ {
		if questions[i].partition != questions[i-1].partition {
			busy++
		}
	}
	ahead := min(max(1, w.VectorRows/busy), maxAhead)
	for len(questions) > 0 {
		number, asked := questions[0].partition, len(s.questions)
		p := &s.partitions[number]
		for ; len(questions) > 0 && questions[0].partition == number; questions = questions[1:] {
			q := questions[0]
			if a := &s.attempts[q.start]; q.start >= p.head && s.pursue(p, q.start, answered[a.from:a.to], true) {
				s.questions = append(s.questions, q)
			}
			s.decide(number)
		}
		s.begin(w, number, ahead-(len(s.questions)-asked))
	}
}

// begin takes up a partition's next attempts, until some number of them are asking.
func (s *search) begin(w *operator.Worker, number int32, room int) {
	p, first := &s.partitions[number], [1]thread{{run: run{variable: none}, state: int32(s.Program.Start)}}
	for p.pursued = max(p.pursued, p.head); room > 0 && p.pursued < p.to; p.pursued = max(p.pursued+1, p.head) {
		w.Heed()
		a, threads := &s.attempts[p.pursued], first[:]
		if a.begun {
			threads = s.parked[a.from:a.to]
		} else {
			a.begun, a.next = true, p.pursued
		}
		if s.pursue(p, p.pursued, threads, false) {
			s.questions, room = append(s.questions, question{number, p.pursued}), room-1
		}
		if s.decide(number); len(s.runs)+len(s.parked) > maxWork {
			s.err = errTooManyMatches
			return
		}
	}
}

// testRows computes the conditions that are not dependent, for all rows.
func (s *search) testRows() {
	s.truths = slices.Grow(s.truths[:0], s.size())[:s.size()]
	clear(s.truths)
	for variable, c := range s.conditions {
		if s.dependent.Has(variable) {
			continue
		}
		met, failures := c.testAll(s)
		for _, row := range met {
			s.truths[row].met |= 1 << variable
		}
		for _, f := range failures {
			s.truths[f.Row].failed |= 1 << variable
		}
	}
}

// answer computes the dependent conditions for all threads that are asking.
func (s *search) answer() {
	var asked planner.VariableSet
	for i := range s.asking {
		s.asking[i].answers = truths{}
		asked |= s.asks[s.asking[i].state]
	}
	garbage, probes, askers := len(s.runs), make([]probe, 0, len(s.asking)), make([]int32, 0, len(s.asking))
	for ; asked != 0; asked &= asked - 1 {
		variable := bits.TrailingZeros64(uint64(asked))
		probes, askers = probes[:0], askers[:0]
		for _, q := range s.questions {
			a := &s.attempts[q.start]
			for i := a.from; i < a.to; i++ {
				if t := &s.asking[i]; s.asks[t.state].Has(variable) {
					probes, askers = append(probes, probe{s.extend(t.run, variable, a.next), s.partitions[q.partition].from}), append(askers, i)
				}
			}
		}
		met, failures := s.conditions[variable].test(s, probes)
		for _, i := range met {
			s.asking[askers[i]].answers.met |= 1 << variable
		}
		for _, f := range failures {
			s.asking[askers[f.Row]].answers.failed |= 1 << variable
		}
		s.runs = s.runs[:garbage]
	}
}
