package pattern

import (
	"slices"

	"github.com/streamsql/streamsql/planner"
)

// automaton is what can be known beforehand of each state of a program.
type automaton struct {
	// dependent has the variables whose conditions depend on the match so far. The others
	// are computed once for each row.
	dependent planner.VariableSet
	// asks has the dependent variables that a state may have to test.
	asks []planner.VariableSet
	// ends says that a state's first choice is to accept, and mayEnd that some choice is.
	ends, mayEnd []bool
}

func newAutomaton(n *planner.Match) automaton {
	steps := n.Program.Steps
	a := automaton{asks: make([]planner.VariableSet, len(steps)), ends: make([]bool, len(steps)), mayEnd: make([]bool, len(steps))}
	for i, v := range n.Variables {
		if slices.ContainsFunc(v.Terms, func(t planner.Term) bool { return !isOfTestedRow(t, i) }) {
			a.dependent |= 1 << i
		}
	}
	// No state leads back to itself without taking a row.
	known := make([]bool, len(steps))
	var learn func(at int)
	learn = func(at int) {
		if known[at] {
			return
		}
		known[at] = true
		switch step := steps[at]; step.Kind {
		case planner.Accept:
			a.ends[at], a.mayEnd[at] = true, true
		case planner.Take:
			a.asks[at] = 1 << step.Variable & a.dependent
		case planner.Grab:
			learn(step.Else)
			a.asks[at], a.mayEnd[at] = 1<<step.Variable&a.dependent|a.asks[step.Else], a.mayEnd[step.Else]
		case planner.Fork:
			learn(step.Next)
			learn(step.Else)
			a.asks[at] = a.asks[step.Next] | a.asks[step.Else]
			a.ends[at], a.mayEnd[at] = a.ends[step.Next], a.mayEnd[step.Next] || a.mayEnd[step.Else]
		}
	}
	for at := range steps {
		learn(at)
	}
	return a
}

// isOfTestedRow reports whether a term of a variable's condition follows from the row that
// is tested and from its place in the partition.
func isOfTestedRow(t planner.Term, variable int) bool {
	return t.Aggregate == nil && t.Of.Has(variable) && !t.First && t.Offset == 0 && t.Field != planner.Classifier
}
