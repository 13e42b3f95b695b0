package ingest

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// The decoder reads a key that is left out as it does null, and skips those that it does not know.
// So the keys get a pass of their own.

// matchKeys notes which columns the records of a chunk leave out, and refuses keys that match none.
func (r *Reader) matchKeys(c *Chunk) error {
	present := make([]bool, len(r.Columns))
	for row, start := range r.starts[c.First:] {
		clear(present)
		for n, key := range keysOf(r.body.text[start:]) {
			if column := r.keys.find(n, key); column >= 0 {
				present[column] = true
			} else if !r.body.lenient {
				return r.Blame(r.unknownField(unquote(key)), c.First+row)
			}
		}
		for column, is := range present {
			if is {
				r.supplied[column] = true
				continue
			}
			if c.Absent[column] == nil {
				c.Absent[column] = make([]bool, c.Len)
			}
			c.Absent[column][row] = true
		}
	}
	return nil
}

// keysOf yields the keys, numbered and in their quotes, of the well-formed object that text starts with.
func keysOf(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i, n, depth, atKey := 0, 0, 0, true; i < len(text); i++ {
			switch text[i] {
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return
				}
			case ',':
				atKey = depth == 1
			case '"':
				start := i
				if i = closingQuote(text, i); atKey {
					if !yield(n, text[start:i+1]) {
						return
					}
					n, atKey = n+1, false
				}
			}
		}
	}
}

func closingQuote(text []byte, i int) int {
	for i++; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

func unquote(key []byte) (name string) {
	_ = json.Unmarshal(key, &name) // the decoder has checked it
	return name
}

// keyMatcher finds the column of a key as the decoder does: by its very name, or else ignoring case.
type keyMatcher struct {
	exact, folded map[string]int
	// recent has the keys of the record before, which the next is likely to repeat.
	recent []matchedKey
}

type matchedKey struct {
	key    []byte
	column int
}

func newKeyMatcher(names []string) *keyMatcher {
	m := &keyMatcher{exact: map[string]int{}, folded: map[string]int{}}
	for column, name := range slices.Backward(names) {
		m.exact[name], m.folded[strings.ToLower(name)] = column, column
	}
	return m
}

// find returns the column of a record's nth key, or -1.
func (m *keyMatcher) find(n int, key []byte) int {
	if n < len(m.recent) && bytes.Equal(m.recent[n].key, key) {
		return m.recent[n].column
	}
	column, ok := m.exact[string(key[1:len(key)-1])]
	if !ok || bytes.IndexByte(key, '\\') >= 0 {
		column = m.search(unquote(key))
	}
	const mostRecent = 1024
	if n < len(m.recent) {
		m.recent[n] = matchedKey{key, column}
	} else if n < mostRecent {
		m.recent = append(m.recent, matchedKey{key, column})
	}
	return column
}

func (m *keyMatcher) search(name string) int {
	if column, ok := m.exact[name]; ok {
		return column
	}
	if column, ok := m.folded[strings.ToLower(name)]; ok {
		return column
	}
	return -1
}
