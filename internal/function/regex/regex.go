// Package regex matches PostgreSQL's regular expressions against UTF-8 text.
//
// A pattern is rewritten in the syntax of package regexp. Most patterns in queries
// repeat only single characters, and those run on a small backtracking matcher that
// allocates nothing and is many times faster. Package regexp runs the others, and
// takes over whenever backtracking has done more than linear work, so no search
// takes more than linear time.
package regex

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// Regexp is a compiled pattern. It is immutable.
type Regexp struct {
	program *program // nil if the pattern is not simple
	general *regexp.Regexp
	// resumed is general after any one character. It finds matches that start
	// within a text, with ^ and \y seeing what comes before.
	resumed *regexp.Regexp
}

// Compile reads a pattern with the flags of PostgreSQL's regexp functions, g apart.
//
// The longest of the leftmost matches wins, as in PostgreSQL. But if a quantifier
// is not greedy, the first to be found does, as in Perl.
func Compile(pattern, flags string) (*Regexp, error) {
	translated, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	re, err := compile(translated)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, invalid("%s", problem.Code)
	}
	return re, err
}

// compile takes the syntax of package regexp.
func compile(pattern string) (*Regexp, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	re := new(Regexp)
	if re.general, err = regexp.Compile(pattern); err != nil {
		return nil, err
	}
	if re.resumed, err = regexp.Compile("(?s:.)(?:" + pattern + ")"); err != nil {
		return nil, err
	}
	longest := isGreedy(tree)
	if longest {
		re.general.Longest()
		re.resumed.Longest()
	}
	re.program = compileProgram(tree, longest)
	return re, nil
}

func isGreedy(tree *syntax.Regexp) bool {
	if _, _, repeats := repetition(tree); repeats && tree.Flags&syntax.NonGreedy != 0 {
		return false
	}
	return !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !isGreedy(sub) })
}

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return re.general.NumSubexp() }

// Matcher holds the state of searches for a pattern. Each goroutine needs its own.
type Matcher struct {
	re   *Regexp
	text []byte
	// found has the start and end of each group in the last match, or -1; trial has
	// those of the path that is being tried, and stale ones only where every path
	// will overwrite them.
	found, trial []int
	// exists is set when any match will do.
	exists bool
	budget int
	// landmarkAt is where the text is known to have the landmark.
	landmarkAt int
}

// Matcher returns a new matcher for the pattern.
func (re *Regexp) Matcher() *Matcher {
	n := 2 * (re.Groups() + 1)
	return &Matcher{re: re, found: make([]int, n), trial: slices.Repeat([]int{-1}, n)}
}

// Match reports whether the pattern occurs in text.
func (m *Matcher) Match(text []byte) bool {
	m.text, m.exists = text, true
	if matched, decided := m.search(0); decided {
		return matched
	}
	return m.re.general.Match(text)
}

// Find looks for the first match that starts at or after the character at offset from.
func (m *Matcher) Find(text []byte, from int) bool {
	m.text, m.exists = text, false
	if matched, decided := m.search(from); decided {
		return matched
	}
	if from == 0 {
		return copy(m.found, m.re.general.FindSubmatchIndex(text)) > 0
	}
	_, size := utf8.DecodeLastRune(text[:from])
	from -= size
	bounds := m.re.resumed.FindSubmatchIndex(text[from:])
	if bounds == nil {
		return false
	}
	for i, at := range bounds {
		if m.found[i] = at; at >= 0 {
			m.found[i] += from
		}
	}
	_, size = utf8.DecodeRune(text[m.found[0]:])
	m.found[0] += size
	return true
}

// Next looks for the match after the one last found. As in PostgreSQL, an empty
// match may follow right after another that is not empty.
func (m *Matcher) Next() bool {
	start, end := m.Bounds(0)
	if start == end {
		if end == len(m.text) {
			return false
		}
		_, size := utf8.DecodeRune(m.text[end:])
		end += size
	}
	return m.Find(m.text, end)
}

// Bounds returns the offsets of a group in the match last found, or -1 if it took
// no part. Group 0 is the whole match.
func (m *Matcher) Bounds(group int) (start, end int) {
	if group >= len(m.found)/2 {
		return -1, -1
	}
	return m.found[2*group], m.found[2*group+1]
}
