package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// Program is a row pattern as an automaton whose choices are in order of preference.
type Program struct {
	Steps []PatternStep
	Start int

	text string
}

// PatternStep is a state of a Program.
type PatternStep struct {
	Kind       PatternStepKind
	Variable   int
	Next, Else int
}

// PatternStepKind is what a state does. It is part of a plan's identity.
type PatternStepKind uint8

// The kinds of state.
const (
	// Accept completes the match.
	Accept PatternStepKind = iota
	// Take needs a row of its Variable, and goes on to Next.
	Take
	// Grab takes the row if it can, and otherwise leaves it to Else. It never gives one back.
	Grab
	// Fork tries Next, and Else if that leads to no match.
	Fork
)

const (
	maxVariables    = 64
	maxPatternSteps = 20_000
)

// variablesOf returns the names in a pattern, in the order of their first use.
func variablesOf(p *sql.RowPattern, names []string) []string {
	if p.Variable != "" && !slices.Contains(names, p.Variable) {
		names = append(names, p.Variable)
	}
	for _, part := range p.Parts {
		names = variablesOf(part, names)
	}
	return names
}

func compilePattern(p *sql.RowPattern, variables []string) (Program, error) {
	if len(variables) > maxVariables {
		return Program{}, sql.Errorf(sql.ProgramLimitExceeded, "a pattern can have at most %d variables", maxVariables).At(p.Pos)
	}
	if mayBeEmpty(p) {
		return Program{}, sql.Unsupported(p.Pos, "a pattern that can match no rows").WithHint("Have at least one variable that needs a row.")
	}
	c := patternCompiler{variables: variables, steps: []PatternStep{{Kind: Accept}}}
	start := c.repeated(p, 0)
	return Program{Steps: c.steps, Start: start, text: formatPattern(p)}, c.err
}

func mayBeEmpty(p *sql.RowPattern) bool { return p.Min == 0 || bodyMayBeEmpty(p) }

func bodyMayBeEmpty(p *sql.RowPattern) bool {
	if p.Alternatives {
		return slices.ContainsFunc(p.Parts, mayBeEmpty)
	}
	return p.Variable == "" && !slices.ContainsFunc(p.Parts, func(part *sql.RowPattern) bool { return !mayBeEmpty(part) })
}

// patternCompiler works backward: each method is given the state that follows its part of
// the pattern, and returns the one at which that starts.
type patternCompiler struct {
	variables []string
	steps     []PatternStep
	err       error
}

func (c *patternCompiler) add(p *sql.RowPattern, step PatternStep) int {
	if len(c.steps) == maxPatternSteps {
		c.err = sql.Errorf(sql.ProgramLimitExceeded, "the pattern is too long").At(p.Pos).
			WithDetail("With its repetitions written out, a pattern can have about %d variables.", maxPatternSteps/2)
	}
	c.steps = append(c.steps, step)
	return len(c.steps) - 1
}

func (c *patternCompiler) repeated(p *sql.RowPattern, next int) int {
	start := next
	if p.Max == sql.NoMaximum {
		if bodyMayBeEmpty(p) {
			c.err = sql.Unsupported(p.Pos, "endless repetition of a group that can match no rows")
		}
		start = c.add(p, PatternStep{})
		loop := c.optional(p, start, next)
		c.steps[start] = loop
	}
	for i := p.Min; i < p.Max && c.err == nil; i++ {
		start = c.add(p, c.optional(p, start, next))
	}
	for i := 0; i < p.Min && c.err == nil; i++ {
		start = c.once(p, start)
	}
	return start
}

// optional returns the choice between one more repetition and none.
func (c *patternCompiler) optional(p *sql.RowPattern, more, done int) PatternStep {
	switch {
	case p.Reluctant:
		return PatternStep{Kind: Fork, Next: done, Else: c.once(p, more)}
	case p.Variable != "" && p.Max != 1:
		return PatternStep{Kind: Grab, Variable: slices.Index(c.variables, p.Variable), Next: more, Else: done}
	}
	return PatternStep{Kind: Fork, Next: c.once(p, more), Else: done}
}

func (c *patternCompiler) once(p *sql.RowPattern, next int) int {
	if p.Variable != "" {
		return c.add(p, PatternStep{Kind: Take, Variable: slices.Index(c.variables, p.Variable), Next: next})
	}
	last := len(p.Parts) - 1
	start := c.repeated(p.Parts[last], next)
	for _, part := range slices.Backward(p.Parts[:last]) {
		if p.Alternatives {
			start = c.add(p, PatternStep{Kind: Fork, Next: c.repeated(part, next), Else: start})
		} else {
			start = c.repeated(part, start)
		}
	}
	return start
}

func formatPattern(p *sql.RowPattern) string {
	text := p.Variable
	if parts := mapped(p.Parts, formatPattern); p.Alternatives {
		text = "(" + strings.Join(parts, " | ") + ")"
	} else if len(parts) == 1 && p.Min == 1 && p.Max == 1 {
		text = parts[0]
	} else if len(parts) > 0 {
		text = "(" + strings.Join(parts, " ") + ")"
	}
	switch {
	case p.Min == 1 && p.Max == 1:
		return text
	case p.Max == sql.NoMaximum && p.Min <= 1:
		text += "*+"[p.Min : p.Min+1]
	case p.Max == sql.NoMaximum:
		text += fmt.Sprintf("{%d,}", p.Min)
	default:
		text += fmt.Sprintf("{%d,%d}", p.Min, p.Max)
	}
	if p.Reluctant {
		text += "?"
	}
	return text
}
