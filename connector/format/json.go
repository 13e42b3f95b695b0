package format

import "bytes"

// jsonSyntax is JSON Lines: an object on each line that is not blank.
type jsonSyntax struct{ schema *schema }

func (jsonSyntax) cut(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

func (j jsonSyntax) scan(t *table) {
	s := recordScanner{jsonScanner: jsonScanner{data: t.data}, table: t, schema: j.schema}
	for i := 0; i < len(s.data); i++ {
		start := i
		if i = s.skipSpace(i); s.peek(i) == '\n' {
			continue
		}
		if i = s.record(i, t.addRow(start)); i == failed {
			t.rejectRow(s.explain(start))
			i = lineEnd(s.data, start)
		}
	}
}

// lineEnd returns the offset of the first line feed from i on, or len(data).
func lineEnd(data []byte, i int) int {
	if n := bytes.IndexByte(data[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(data)
}

// recordScanner finds the columns' values among the members of records.
//
// A program writes its records alike, so the scanner expects the nth member to
// have the same lead as in the record before. A lead is all that stands between
// two values, such as `, "price": `. If it is the same, one comparison has checked
// the punctuation and found the column.
type recordScanner struct {
	jsonScanner
	table  *table
	schema *schema
	leads  []lead
	key    []byte // scratch for a key with escapes
}

type lead struct {
	text []byte
	// words holds the first bytes of text, and masks tells which those are.
	words, masks [2]uint64
	slot         int
	exact        bool
}

const leadWordsSize = 2 * wordSize

func (l *lead) setText(text []byte) {
	var words, masks [leadWordsSize]byte
	for i := range copy(words[:], text) {
		masks[i] = 0xff
	}
	l.text = text
	l.words = [2]uint64{wordAt(words[:], 0), wordAt(words[:], wordSize)}
	l.masks = [2]uint64{wordAt(masks[:], 0), wordAt(masks[:], wordSize)}
}

// record scans the line whose first byte past any space is at i, and returns its
// end.
func (s *recordScanner) record(i int, row []cell) int {
	data := s.data
	for n := 0; ; n++ {
		var l *lead
		if n < len(s.leads) && i+leadWordsSize <= len(data) {
			l = &s.leads[n]
			next := data[i : i+leadWordsSize]
			if (wordAt(next, 0)&l.masks[0]^l.words[0])|(wordAt(next, wordSize)&l.masks[1]^l.words[1]) != 0 ||
				len(l.text) > leadWordsSize && !bytes.HasPrefix(data[i:], l.text) {
				l = nil
			}
		}
		if l == nil {
			if end, closed := s.closing(i, n); closed {
				return end
			}
			if l = s.learn(i, n); l == nil {
				return failed
			}
		}
		i += len(l.text)

		// The two commonest kinds of value are scanned in line.
		start, end, kind := i, failed, nullCell
		if i+wordSize <= len(data) {
			if c := data[i]; c == '"' {
				if stop := plainEnd(data, i+1); stop < len(data) && data[stop] == '"' {
					start, end, kind, i = i+1, stop, stringCell, stop+1
				}
			} else if c-'1' < 9 {
				if stop := digitsEnd(data, i); stop < len(data) && data[stop] != '.' && data[stop]|0x20 != 'e' {
					end, kind, i = stop, numberCell, stop
				}
			}
		}
		if end == failed {
			start = s.skipSpace(i)
			if i, kind = s.value(start, 1); i == failed {
				return failed
			}
			if end = i; kind == stringCell || kind == escapedCell {
				start, end = start+1, end-1
			}
		}
		if slot := l.slot; uint(slot) < uint(len(row)) && (l.exact || !row[slot].exact) {
			row[slot] = cell{int32(start), int32(end), kind, l.exact}
		}
	}
}

// closing reports whether the record ends at i, after n members. If so it returns
// the end of the line, which must hold nothing more.
func (s *recordScanner) closing(i, n int) (end int, closed bool) {
	if n == 0 {
		if s.peek(i) != '{' {
			return s.fail(i, wantObject), true
		}
		i++
	}
	if i = s.skipSpace(i); s.peek(i) != '}' {
		return 0, false
	}
	if i = s.skipSpace(i + 1); s.peek(i) != '\n' {
		return s.fail(i, "the end of the line"), true
	}
	return i, true
}

// learn scans the lead of the nth member, at i, and remembers it. It returns nil if
// the lead is malformed.
func (s *recordScanner) learn(i, n int) *lead {
	separator := s.skipSpace(i)
	if n > 0 && s.peek(separator) != ',' {
		s.fail(separator, `"," or "}"`)
		return nil
	}
	key, kind, end := s.memberKey(s.skipSpace(separator + 1))
	if end == failed {
		return nil
	}
	if kind == escapedCell {
		s.key = appendUnescaped(s.key[:0], key)
		key = s.key
	}
	if n == len(s.leads) {
		s.leads = append(s.leads, lead{})
	}
	l := &s.leads[n]
	l.setText(s.data[i:end])
	column, exact := s.schema.find(key)
	l.slot, l.exact = s.table.slotOf(column), exact
	return l
}
