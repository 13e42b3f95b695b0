package format

import "bytes"

// jsonSyntax is JSON Lines: an object on each line that is not blank.
type jsonSyntax struct{ schema *schema }

// stringStops are the bytes that interrupt the plain text of a string.
var stringStops = markSet{a: '"', b: '\\', below: ' '}

func (jsonSyntax) cut(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

func (j jsonSyntax) scan(t *table) {
	t.mark(stringStops)
	s := newRecordScanner(t, t.marks, j.schema, true)
	defer s.close()
	blank := 0
	for i := 0; i < len(s.data); i++ {
		if s.matcher != nil {
			if i = s.matcher.matchLines(i); i == len(s.data) {
				break
			}
		}
		start := i
		if s.data[i] != '{' {
			if i = s.skipSpace(i); s.peek(i) == '\n' {
				blank++
				continue
			}
		}
		if i = s.record(i, t.addRow(start)); s.matcher != nil {
			s.matcher.missed(&s, start, i)
		}
		if i == failed {
			t.rejectRow(s.explainLine(start))
			i = lineEnd(s.data, start)
		}
	}
	t.longExponent, t.lines = s.longExponent, t.rows()+blank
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
	inner  bool   // the records are objects within a line
	// matcher goes first, unless it is nil.
	matcher *matcher
}

// newRecordScanner returns a scanner, which must be closed, for lines or else for objects.
func newRecordScanner(t *table, stops marks, schema *schema, lines bool) recordScanner {
	return recordScanner{jsonScanner: jsonScanner{data: t.data, marks: stops}, table: t, schema: schema, matcher: schema.newMatcher(t, stops, lines)}
}

func (s *recordScanner) close() { s.schema.release(s.matcher) }

// object is record for a message or an inner object.
func (s *recordScanner) object(i int, row []cell) int {
	if s.matcher == nil {
		return s.record(i, row)
	}
	if end := s.matcher.matchObject(i, row); end != failed {
		return end
	}
	end := s.record(i, row)
	if end > s.end {
		// A lead with a line feed in it has matched across a message's end.
		s.matcher.missed(s, i, failed)
	} else {
		s.matcher.missed(s, i, end)
	}
	return end
}

// leadHead is how much of a lead is compared as words.
const leadHead = 3 * wordSize

type lead struct {
	// words holds the head of text, and masks tells which of their bytes it fills.
	words, masks [leadHead / wordSize]uint64
	text         []byte
	slot         int
	exact        bool
}

func (l *lead) setText(text []byte) {
	var head [leadHead]byte
	size := copy(head[:], text)
	for i := range l.words {
		l.words[i] = wordAt(head[:], i*wordSize)
		l.masks[i] = 1<<(8*max(size-i*wordSize, 0)) - 1
	}
	l.text = text
}

// put gives the lead's column its value, if the column is read.
func (l *lead) put(row []cell, start, end int, kind cellKind) {
	if slot := l.slot; uint(slot) < uint(len(row)) && (l.exact || !row[slot].exact) {
		row[slot] = cell{int32(start), int32(end), kind, l.exact}
	}
}

// record scans the line whose first byte past any space is at i, and returns its
// end.
func (s *recordScanner) record(i int, row []cell) int {
	for n := 0; ; n++ {
		i, n = s.plainMembers(i, n, row)
		if n > 0 && i+2 <= len(s.data) && string(s.data[i:i+2]) == "}\n" {
			return i + 1
		}
		if n == len(s.leads) || !bytes.HasPrefix(s.data[i:], s.leads[n].text) {
			if end, closed := s.closing(i, n); closed {
				return end
			}
			if !s.learn(i, n) {
				return failed
			}
		}
		l := &s.leads[n]
		start := s.skipSpace(i + len(l.text))
		var kind cellKind
		switch i, kind = s.value(start, 1); {
		case i == failed:
			return failed
		case kind == stringCell || kind == escapedCell:
			l.put(row, start+1, i-1, kind)
		default:
			l.put(row, start, i, kind)
		}
	}
}

// plainMembers scans members from the nth, at i, while they have the expected lead
// and hold a string without escapes or a positive integer. It returns the offset and
// number of the first member that it leaves.
//
// Without a matcher, most of the time of decoding is spent here. The loop calls
// nothing that is not inlined, so that its variables stay in registers.
func (s *recordScanner) plainMembers(i, n int, row []cell) (int, int) {
	const reach = leadHead + 3*wordSize
	for data := s.data; n < len(s.leads) && i+reach <= len(data); n++ {
		l, ahead := &s.leads[n], (*[reach]byte)(data[i : i+reach])[:]
		size := len(l.text)
		if uint(size) > leadHead ||
			(wordAt(ahead, 0)^l.words[0])&l.masks[0]|
				(wordAt(ahead, wordSize)^l.words[1])&l.masks[1]|
				(wordAt(ahead, 2*wordSize)^l.words[2])&l.masks[2] != 0 {
			break
		}
		switch start, w := i+size, wordAt(ahead, size); {
		case byte(w) == '"':
			end := s.marks.next(start + 1)
			if uint(end) >= uint(len(data)) || data[end] != '"' {
				return i, n
			}
			l.put(row, start+1, end, stringCell)
			i = end + 1
		case byte(w)-'1' < 9:
			digits := firstPassed(nonDigits(w))
			if digits == wordSize {
				digits += firstPassed(nonDigits(wordAt(ahead, size+wordSize)))
			}
			if after := ahead[size+digits]; after != ',' && after != '}' {
				return i, n
			}
			i = start + digits
			l.put(row, start, i, numberCell)
		default:
			return i, n
		}
	}
	return i, n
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
	if i = s.skipSpace(i + 1); s.peek(i) != '\n' && !s.inner {
		return s.fail(i, endOfLine), true
	}
	return i, true
}

// learn scans the lead of the nth member, at i, and remembers it. It reports whether
// the lead is well formed.
func (s *recordScanner) learn(i, n int) bool {
	separator := s.skipSpace(i)
	if n > 0 && s.peek(separator) != ',' {
		s.fail(separator, `"," or "}"`)
		return false
	}
	key, kind, end := s.memberKey(s.skipSpace(separator + 1))
	if end == failed {
		return false
	}
	if n == len(s.leads) {
		s.leads = append(s.leads, lead{})
	}
	l := &s.leads[n]
	l.setText(s.data[i:end])
	column, exact := s.find(key, kind)
	l.slot, l.exact = s.table.slotOf(column), exact
	return true
}

// find is schema.find for a key as it is written.
func (s *recordScanner) find(key []byte, kind cellKind) (column int, exact bool) {
	if kind == escapedCell {
		s.key = appendUnescaped(s.key[:0], key)
		key = s.key
	}
	return s.schema.find(key)
}
