package format

import (
	"bytes"
	"slices"
	"unsafe"
)

// grammar is the leads that a matcher has met, at any depth of its records. Each is a step.
//
// The steps that may stand in one place, such as after any member of one column's objects, form
// a ring. A step points into the ring of those that may follow it, at the one that is expected,
// so whatever path the text takes through the steps is well formed. A ring is in the order of
// the members, which makes the way past a missing one short.
type grammar struct {
	// root is the step whose value is the record.
	root  step
	steps map[stepKey]*step
	slots []int // by column
}

const (
	stepSize = 32
	// maxSteps bounds a grammar whose keys are data.
	maxSteps = 4096
)

type step struct {
	// text is a lead or a piece of one, in size bytes, for each of which mask has a bit.
	text [stepSize]byte
	mask uint32
	then sequel
	// exact and column are those of the key, for a member of the record itself.
	exact bool
	size  int
	// marks is how much of the list text takes, and cell where in a row the value goes, or none.
	// Both are in bytes.
	marks, cell int
	// next is expected after the value, and inner at the start of one that is nested.
	next, inner *step
	sibling     *step
	// gap is how far the next mark was from the value's end.
	gap int
	// parent is the step whose value this one closes, and opened where that value last started.
	parent *step
	opened int //nolint:unused // the assembly uses it

	column int
	// These are the rings of the first lead in the value, or of the rest of text; and of the
	// later leads in an object and in an array.
	first, members, elements ring
}

// sequel is what follows a step's text.
type sequel uint8

const (
	nothing sequel = iota
	aValue
	moreText
	endOfValue
	endOfRecord
)

type ring struct{ last *step }

type stepKey struct {
	ring *ring
	text [stepSize]byte
	then sequel
}

// unknown stands where nothing has been met yet. It matches, and stops the matcher.
var unknown = &step{then: nothing}

func (g *grammar) forget() {
	g.root, g.steps = step{inner: unknown}, map[stepKey]*step{}
}

// bind has the steps fill the slots of a table.
func (g *grammar) bind(slots []int) {
	if slices.Equal(g.slots, slots) {
		return
	}
	g.slots = append(g.slots[:0], slots...)
	for _, s := range g.steps {
		g.place(s)
	}
}

func (g *grammar) place(s *step) {
	if s.cell = none; s.column != none && g.slots[s.column] != none {
		s.cell = g.slots[s.column] * int(unsafe.Sizeof(cell{}))
	}
}

// learn adds the leads of the well-formed record at i.
func (g *grammar) learn(s *recordScanner, i int) {
	if len(g.steps) >= maxSteps {
		g.forget()
	}
	g.learnValue(s, &g.root, i, 1)
}

// learnValue adds the leads of the object or array at i, and returns its end, or failed once
// the grammar is full.
func (g *grammar) learnValue(s *recordScanner, parent *step, i, depth int) int {
	if depth == maxDepth {
		return failed // the matcher takes [] for any value, and here that is too deep
	}
	bracket := s.skipSpace(i)
	isObject, later := s.data[bracket] == '{', &parent.elements
	if isObject {
		later = &parent.members
	}
	at := cursor{ring: &parent.first, link: &parent.inner}
	for start := bracket + 1; len(g.steps) < maxSteps; {
		start = s.skipSpace(start)
		if c := s.data[start]; c == '}' || c == ']' {
			then := endOfValue
			if parent == &g.root {
				then = endOfRecord
			}
			g.follow(&at, s.data[i:start+1], then).parent = parent
			return start + 1
		}
		var key []byte
		var kind cellKind
		if isObject {
			key, kind, start = s.memberKey(start)
		}
		lead := g.follow(&at, s.data[i:start], aValue)
		if parent == &g.root {
			lead.column, lead.exact = s.find(key, kind)
			g.place(lead)
		}
		if c := s.data[start]; c != '{' && c != '[' {
			i, _ = s.value(start, 0)
			lead.gap = s.marks.next(i) - i
		} else if i = g.learnValue(s, lead, start, depth+1); i == failed {
			break
		}
		if at.ring != later {
			at.ring, at.after = later, nil
		}
		if start = s.skipSpace(i); s.data[start] == ',' {
			start++
		}
	}
	return failed
}

// cursor is where a record's next lead belongs: in a ring, after another step unless it is
// the first there. link is what expects it.
type cursor struct {
	ring  *ring
	after *step
	link  **step
}

// follow returns the step that ends a lead, and moves past it. A long lead takes several.
func (g *grammar) follow(at *cursor, text []byte, then sequel) *step {
	if len(text) <= stepSize {
		s := g.step(*at, text, then)
		at.after, at.link = s, &s.next
		return s
	}
	head := g.step(*at, text[:stepSize], moreText)
	rest := cursor{ring: &head.first, link: &head.next}
	s := g.follow(&rest, text[stepSize:], then)
	at.after, at.link = head, rest.link
	return s
}

// step returns the step with the given text, which it adds if the ring has none.
func (g *grammar) step(at cursor, text []byte, then sequel) *step {
	key := stepKey{ring: at.ring, then: then}
	copy(key.text[:], text)
	s := g.steps[key]
	if s == nil {
		s = &step{text: key.text, mask: 1<<len(text) - 1, then: then, size: len(text), cell: none, column: none, next: unknown, inner: unknown}
		for _, c := range text {
			if stringStops.has(c) {
				s.marks += int(unsafe.Sizeof(uint16(0)))
			}
		}
		g.steps[key] = s
		at.ring.insert(s, at.after)
		// An element that has followed itself is likelier to do so again than to be the last.
		if *at.link != at.after || bytes.IndexByte(text, ']') < 0 {
			*at.link = s
		}
	} else if *at.link == unknown {
		*at.link = s
	}
	return s
}

// insert puts a step after another, or with nil before all.
func (r *ring) insert(s, after *step) {
	switch {
	case r.last == nil:
		r.last, s.sibling = s, s
		return
	case after == nil:
		after = r.last
	case after == r.last:
		r.last = s
	}
	s.sibling, after.sibling = after.sibling, s
}
