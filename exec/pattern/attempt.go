package pattern

import (
	"github.com/streamsql/streamsql/planner"
)

// What one attempt may take. Beyond either it fails, as it would at a condition that does.
const (
	maxMatchRows = 100_000
	maxThreads   = 1000
)

// run is consecutive rows of one variable. It ends where the next begins.
type run struct {
	variable int32
	from     int32
	// before is the place of the previous run in search.runs, or none.
	before int32
}

const none = -1

// path is the rows that a match has taken: its last run, and where that ends.
type path struct {
	run
	end int32
}

// truths is what the variables' conditions say of a row.
type truths struct{ met, failed planner.VariableSet }

// thread is one way in which an attempt may still lead to a match.
type thread struct {
	run
	state int32
	// answers is about the dependent variables and the attempt's next row.
	answers truths
}

// verdict is how an attempt ends. It is stored.
type verdict int32

const (
	noMatch verdict = iota
	matched
	// conditionFailed is about the last row of the path.
	conditionFailed
	tooLong
	tooAmbiguous
)

// attempt is the search for the match that starts at some row.
type attempt struct {
	begun bool
	// next is the row that its threads will look at. Those are a range of search.parked
	// or, while they wait for answers, of search.asking, the most preferred first.
	next     int32
	from, to int32
	// verdict stands, with its path, unless one of the threads gets further.
	verdict verdict
	path    path
}

func (a *attempt) isOver() bool { return a.begun && a.from == a.to }

// pursue takes an attempt on until it is over, out of rows, or in need of answers, which it
// reports. With answered, it has those for its next row.
func (s *search) pursue(p *partition, start int32, threads []thread, answered bool) (isAsking bool) {
	a, garbage := &s.attempts[start], len(s.runs)
	s.threads = append(s.threads[:0], threads...)
	deadline := s.deadline(start)
	for ; len(s.threads) > 0; answered = false {
		switch {
		case a.next == p.to && deadline > p.horizon:
			a.from, a.to, s.parked = int32(len(s.parked)), int32(len(s.parked)+len(s.threads)), append(s.parked, s.threads...)
			return false
		case a.next == p.to || s.times[a.next] > deadline:
			s.step(a, truths{}, false)
		case a.next-start == maxMatchRows:
			a.verdict, s.threads = tooLong, s.threads[:0]
		case !answered && s.mustAsk():
			a.from, a.to, s.asking = int32(len(s.asking)), int32(len(s.asking)+len(s.threads)), append(s.asking, s.threads...)
			return true
		default:
			s.step(a, s.truths[a.next], answered)
		}
	}
	if a.from = a.to; a.verdict == noMatch {
		s.runs = s.runs[:garbage]
	}
	return false
}

func (s *search) mustAsk() bool {
	for i := range s.threads {
		if s.asks[s.threads[i].state] != 0 {
			return true
		}
	}
	return false
}

// step moves all threads past the attempt's next row.
func (s *search) step(a *attempt, row truths, answered bool) {
	s.moved = s.moved[:0]
	s.visit++
	for i := range s.threads {
		t, known := &s.threads[i], row
		if answered {
			known = truths{row.met | t.answers.met, row.failed | t.answers.failed}
		}
		// Threads that meet in a state have the same future, unless their pasts count.
		if s.dependent != 0 {
			s.visit++
		}
		if s.follow(a, t.run, int(t.state), known) {
			break
		}
	}
	s.threads, s.moved = s.moved, s.threads
	if a.next++; len(s.threads) > maxThreads {
		a.verdict, s.threads = tooAmbiguous, s.threads[:0]
	}
}

// follow tries the choices of a state in order. It returns true once one has given a
// verdict, which no later choice could replace.
func (s *search) follow(a *attempt, last run, state int, known truths) bool {
	for s.visited[state] != s.visit {
		s.visited[state] = s.visit
		switch step := &s.Program.Steps[state]; {
		case step.Kind == planner.Accept:
			a.verdict, a.path = matched, path{last, a.next}
			return true
		case step.Kind == planner.Fork:
			if s.follow(a, last, step.Next, known) {
				return true
			}
			state = step.Else
		case known.failed.Has(step.Variable):
			a.verdict, a.path = conditionFailed, s.extend(last, step.Variable, a.next)
			return true
		case known.met.Has(step.Variable):
			longer := s.extend(last, step.Variable, a.next)
			if s.ends[step.Next] {
				a.verdict, a.path = matched, longer
				return true
			}
			s.moved = append(s.moved, thread{run: longer.run, state: int32(step.Next)})
			return false
		case step.Kind == planner.Grab:
			state = step.Else
		default:
			return false
		}
	}
	return false
}

// extend returns the path that takes a row after a run.
func (s *search) extend(last run, variable int, row int32) path {
	switch last.variable {
	case int32(variable):
		return path{last, row + 1}
	case none:
		return path{run{int32(variable), row, none}, row + 1}
	}
	s.runs = append(s.runs, last)
	return path{run{int32(variable), row, int32(len(s.runs) - 1)}, row + 1}
}
