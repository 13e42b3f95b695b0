package regex

import (
	"bytes"
	"regexp/syntax"
	"unicode/utf8"
)

// A search spends one unit for each byte that a run passes, and more for each path
// that it tries. Past its budget, package regexp is likely to be faster.
const (
	branchCost    = 4
	budgetPerByte = 24
	baseBudget    = 1024
)

// search runs the pattern's program, and reports whether that settled the matter.
func (m *Matcher) search(from int) (matched, decided bool) {
	p, text := m.re.program, m.text
	if p == nil {
		return false, false
	}
	m.budget, m.found[1] = baseBudget+budgetPerByte*(len(text)-from), -1
	if p.anchored {
		return from == 0 && m.try(0, 0), m.budget >= 0
	}
	if p.landmark.text == nil {
		return m.try(from, len(text)), m.budget >= 0
	}
	for from+p.nearest < len(text) && m.budget >= 0 {
		at := p.landmark.Index(text[from+p.nearest:])
		if at < 0 {
			break
		}
		last := from + at
		m.landmarkAt = last + p.nearest
		if m.try(max(from, last+p.nearest-p.farthest), last) {
			return true, m.budget >= 0
		}
		from = last + 1
	}
	return false, m.budget >= 0
}

// try looks for a match that starts at an offset from first to last.
func (m *Matcher) try(first, last int) bool {
	start, text := m.re.program.start, m.text
	for at := first; at <= last; at++ {
		if !start.admits(text, at) || at < len(text) && !utf8.RuneStart(text[at]) {
			continue
		}
		m.trial[0] = at
		if m.follow(start, at) || m.found[1] >= 0 {
			return m.found[1] >= 0
		}
	}
	return false
}

// admits reports whether s could match at an offset, going by the byte there.
func (s *step) admits(text []byte, at int) bool {
	return s.nullable || at < len(text) && s.first[text[at]]
}

// follow tries the paths from a step in order of preference, and keeps the best
// match. It returns true once the search is over, or has spent its budget.
func (m *Matcher) follow(s *step, at int) (done bool) {
	if m.budget -= branchCost; m.budget < 0 {
		return true
	}
	for text := m.text; ; {
		switch s.op {
		case opAccept:
			if at > m.found[1] {
				m.trial[1] = at
				copy(m.found, m.trial)
			}
			return m.exists || !m.re.program.longest || at == len(text)
		case opLiteral:
			switch {
			case at == len(text) || text[at] != s.literal[0]:
				return false
			case len(s.literal) == 1 || s.landmark && at == m.landmarkAt:
			case !bytes.HasPrefix(text[at:], s.literal):
				return false
			}
			at += len(s.literal)
		case opRun:
			if s.least > 0 {
				size, count := s.class.span(text[at:], s.least)
				if at, m.budget = at+size, m.budget-size; count < s.least {
					return false
				}
			}
			if !s.possessive {
				return m.followRun(s, at)
			}
			if s.most > s.least {
				at = m.extend(s, at)
			}
		case opSplit:
			if s.other.admits(text, at) {
				if s.next.admits(text, at) && m.follow(s.next, at) {
					return true
				}
				s = s.other
				continue
			}
		case opMark:
			before := m.trial[s.slot]
			if m.trial[s.slot] = at; s.optional {
				done = m.follow(s.next, at)
				m.trial[s.slot] = before
				return done
			}
		case opAssert:
			if !holds(s.assertion, text, at) {
				return false
			}
		}
		s = s.next
	}
}

// extend returns where a run that has its least number of members at an offset ends.
func (m *Matcher) extend(s *step, at int) int {
	var size int
	if s.most == unbounded {
		size = s.class.spanAll(m.text[at:])
	} else {
		size, _ = s.class.span(m.text[at:], s.most-s.least)
	}
	m.budget -= size
	return at + size
}

// followRun tries each place, from shortest on, at which a run can end.
func (m *Matcher) followRun(s *step, shortest int) (done bool) {
	text := m.text
	if s.lazy {
		for at, count := shortest, s.least; ; count++ {
			if s.next.admits(text, at) && m.follow(s.next, at) {
				return true
			}
			width := s.class.width(text[at:])
			if m.budget--; width == 0 || count == s.most {
				return false
			}
			at += width
		}
	}
	for at := m.extend(s, shortest); at >= shortest; at-- {
		if s.next.admits(text, at) && (at == len(text) || utf8.RuneStart(text[at])) && m.follow(s.next, at) {
			return true
		}
	}
	return false
}

func holds(assertion syntax.EmptyOp, text []byte, at int) bool {
	// Assertions look only for newlines and ASCII words, so a byte can stand for
	// its character.
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(text[at-1])
	}
	if at < len(text) {
		after = rune(text[at])
	}
	return syntax.EmptyOpContext(before, after)&assertion != 0
}
