package regex

import (
	"bytes"
	"regexp/syntax"
	"unicode/utf8"
)

// A search may take this many steps for each byte of text, and a few more, before
// package regexp, whose time is linear, is likely to be faster.
const (
	budgetPerByte = 24
	baseBudget    = 4 * maxSteps
)

// search runs the pattern's program, and reports whether that settled the matter.
func (m *Matcher) search(from int) (matched, decided bool) {
	p, text := m.re.program, m.text
	if p == nil {
		return false, false
	}
	m.budget = baseBudget + budgetPerByte*(len(text)-from)
	for i := range m.trial {
		m.trial[i] = -1
	}
	m.found[1] = -1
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
	for text := m.text; ; {
		if m.budget--; m.budget < 0 {
			return true
		}
		switch s.op {
		case opAccept:
			if at > m.found[1] {
				m.trial[1] = at
				copy(m.found, m.trial)
			}
			return m.exists || !m.re.program.longest || at == len(text)
		case opLiteral:
			if at == len(text) || text[at] != s.literal[0] || len(s.literal) > 1 && !bytes.HasPrefix(text[at:], s.literal) {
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
			at = m.extend(s, at)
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
	} else if s.most > s.least {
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
