package regex

import (
	"bytes"
	"math"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	// unbounded is the limit of a repetition, or the width of a pattern, that has none.
	unbounded = math.MaxInt32
	// maxSteps bounds a program's size, and so the depth of the matcher's stack.
	maxSteps = 256
)

// program is a pattern as a graph of steps. Only single characters repeat, within
// one step, so the graph has no cycle.
type program struct {
	start   *step
	longest bool
	// anchored says that a match can only start where the text does.
	anchored bool
	// Every match contains the landmark, if there is one, at a distance from its
	// start that lies between nearest and farthest.
	landmark          Needle
	nearest, farthest int
}

type opcode uint8

const (
	opAccept  opcode = iota
	opLiteral        // the bytes of literal
	opRun            // from least to most members of class
	opSplit          // next, or failing that other
	opMark           // a bound of a group
	opAssert         // a condition on the characters around a place
)

type step struct {
	op          opcode
	next, other *step
	literal     []byte
	landmark    bool // whether literal is the program's
	class       *class
	least, most int
	lazy        bool
	// possessive says that giving back members of a run cannot lead to a better match.
	possessive bool
	slot       int
	// optional says that a match might avoid this mark, which must then be undone.
	optional  bool
	assertion syntax.EmptyOp

	// first holds the bytes with which the text must go on for this step and those
	// after it to match, unless they may match the empty string.
	first    byteSet
	nullable bool
	// picky says that an assertion might reject such an empty match before the
	// text's end.
	picky bool
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// compileProgram returns nil if the pattern is not simple enough.
func compileProgram(tree *syntax.Regexp, longest bool) *program {
	var c compiler
	p := &program{start: c.compile(tree, &step{op: opAccept, nullable: true}), longest: longest}
	if c.failed {
		return nil
	}
	p.findLandmark(tree)
	for _, s := range c.steps {
		s.landmark = !p.anchored && s.op == opLiteral && bytes.Equal(s.literal, p.landmark.text)
	}
	return p
}

// compiler builds steps from the last to the first.
type compiler struct {
	steps   []*step
	choices int // how many enclose the tree at hand
	failed  bool
}

func (c *compiler) compile(tree *syntax.Regexp, next *step) *step {
	if c.failed {
		return next
	}
	if ranges, ok := rangesOf(tree); ok && tree.Op != syntax.OpLiteral {
		return c.add(step{op: opRun, class: newClass(ranges), least: 1, most: 1, next: next})
	}
	if least, most, ok := repetition(tree); ok {
		return c.repeat(tree, least, most, next)
	}
	if assertion, ok := assertions[tree.Op]; ok {
		return c.add(step{op: opAssert, assertion: assertion, next: next})
	}
	switch tree.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpLiteral:
		next = c.literal(tree, next)
	case syntax.OpCapture:
		next = c.compile(tree.Sub[0], c.add(step{op: opMark, slot: 2*tree.Cap + 1, optional: c.choices > 0, next: next}))
		next = c.add(step{op: opMark, slot: 2 * tree.Cap, optional: c.choices > 0, next: next})
	case syntax.OpConcat:
		for _, sub := range slices.Backward(tree.Sub) {
			next = c.compile(sub, next)
		}
	case syntax.OpAlternate:
		last := len(tree.Sub) - 1
		choice := c.choice(tree.Sub[last], next)
		for _, sub := range slices.Backward(tree.Sub[:last]) {
			choice = c.add(step{op: opSplit, next: c.choice(sub, next), other: choice})
		}
		next = choice
	default:
		c.failed = true
	}
	return next
}

// choice compiles a tree that a match need not pass through.
func (c *compiler) choice(tree *syntax.Regexp, next *step) *step {
	c.choices++
	defer func() { c.choices-- }()
	return c.compile(tree, next)
}

func (c *compiler) literal(tree *syntax.Regexp, next *step) *step {
	if isExact(tree) {
		return c.add(step{op: opLiteral, literal: []byte(string(tree.Rune)), next: next})
	}
	for _, r := range slices.Backward(tree.Rune) {
		next = c.add(step{op: opRun, class: newClass(spellings(r, tree.Flags)), least: 1, most: 1, next: next})
	}
	return next
}

// isExact reports whether a tree matches just one string of bytes.
func isExact(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpLiteral &&
		!slices.ContainsFunc(tree.Rune, func(r rune) bool { return !utf8.ValidRune(r) || len(spellings(r, tree.Flags)) > 2 })
}

func repetition(tree *syntax.Regexp) (least, most int, ok bool) {
	switch {
	case tree.Op == syntax.OpStar:
		return 0, unbounded, true
	case tree.Op == syntax.OpPlus:
		return 1, unbounded, true
	case tree.Op == syntax.OpQuest:
		return 0, 1, true
	case tree.Op == syntax.OpRepeat && tree.Max < 0:
		return tree.Min, unbounded, true
	}
	return tree.Min, tree.Max, tree.Op == syntax.OpRepeat
}

// repeat makes a run of a single character, and unrolls anything longer.
func (c *compiler) repeat(tree *syntax.Regexp, least, most int, next *step) *step {
	body, lazy := tree.Sub[0], tree.Flags&syntax.NonGreedy != 0
	if ranges, ok := rangesOf(body); ok {
		return c.add(step{op: opRun, class: newClass(ranges), least: least, most: most, lazy: lazy, next: next})
	}
	if most > maxSteps {
		c.failed = true
		return next
	}
	done := next
	for range most - least {
		split := step{op: opSplit, next: c.choice(body, next), other: done}
		if lazy {
			split.next, split.other = split.other, split.next
		}
		next = c.add(split)
	}
	for range least {
		next = c.compile(body, next)
	}
	return next
}

// add completes a step with what follows from those after it.
func (c *compiler) add(s step) *step {
	c.steps = append(c.steps, &s)
	c.failed = c.failed || len(c.steps) > maxSteps
	inherit := func(from *step) {
		s.first.add(&from.first)
		s.nullable, s.picky = s.nullable || from.nullable, s.picky || from.picky
	}
	switch s.op {
	case opLiteral:
		s.first[s.literal[0]] = true
	case opRun:
		if s.first = s.class.starts; s.least == 0 {
			inherit(s.next)
		}
		s.possessive = s.least == s.most || !s.lazy && !s.next.picky && !s.class.starts.overlaps(&s.next.first)
	case opSplit:
		inherit(s.next)
		inherit(s.other)
	default:
		inherit(s.next)
		s.picky = s.picky || s.op == opAssert && s.nullable && s.assertion != syntax.EmptyEndText
	}
	return &s
}

// findLandmark picks a literal to search for, which is much faster than trying to
// match at each place. It prefers one whose distance from the start is bounded.
func (p *program) findLandmark(tree *syntax.Regexp) {
	nearest, farthest := 0, 0
	var visit func(*syntax.Regexp)
	visit = func(tree *syntax.Regexp) {
		if tree.Op == syntax.OpConcat || tree.Op == syntax.OpCapture {
			for _, sub := range tree.Sub {
				visit(sub)
			}
			return
		}
		p.anchored = p.anchored || tree.Op == syntax.OpBeginText && farthest == 0
		least, most := width(tree)
		keep := p.landmark.text != nil && p.farthest < unbounded && farthest == unbounded
		if isExact(tree) && least > len(p.landmark.text) && !keep {
			p.landmark, p.nearest, p.farthest = NewNeedle([]byte(string(tree.Rune))), nearest, farthest
		}
		nearest, farthest = min(nearest+least, unbounded), min(farthest+most, unbounded)
	}
	visit(tree)
}

// width bounds the number of bytes that a tree matches.
func width(tree *syntax.Regexp) (least, most int) {
	if isExact(tree) {
		return len(string(tree.Rune)), len(string(tree.Rune))
	}
	if ranges, ok := rangesOf(tree); ok {
		if len(ranges) > 0 && ranges[len(ranges)-1] < utf8.RuneSelf {
			return 1, 1
		}
		return 1, utf8.UTFMax
	}
	if tree.Op == syntax.OpLiteral {
		return len(tree.Rune), utf8.UTFMax * len(tree.Rune)
	}
	for i, sub := range tree.Sub {
		if lo, hi := width(sub); tree.Op == syntax.OpAlternate && i > 0 {
			least, most = min(least, lo), max(most, hi)
		} else {
			least, most = min(least+lo, unbounded), min(most+hi, unbounded)
		}
	}
	if lo, hi, ok := repetition(tree); ok {
		return min(least*lo, unbounded), min(most*hi, unbounded)
	}
	return least, most
}
