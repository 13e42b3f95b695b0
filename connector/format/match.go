package format

import (
	"slices"
	"unsafe"
)

// matcher is the fast path of the JSON scanner, where there are vector instructions. It knows
// the records that it has learnt as a graph of steps, and accepts any that is made of the same
// leads, with whatever values. All others are left to a recordScanner, which alone says what is
// malformed.
//
// It works through a list of the marks: a lead has a known number of them, and a string ends at
// the next.
type matcher struct {
	markList // first, for matchVectors
	grammar
	table *table
	// lines says that each record takes a line, and not just an object.
	lines   bool
	rowSize int // in bytes

	// text is the window's, and has windowSlack more.
	text []byte
	// stopped is how far a record was read that did not match.
	stopped int

	// debt grows with each record that had to be learnt, and shrinks with those that match.
	// When it is too high, the next rest records are not tried.
	debt, rest int

	tail [tailSize + windowSlack]byte
}

const (
	windowSlack = 2 * blockSize
	// tailSize is the most that is copied from the end of a chunk, to have slack after it.
	tailSize = 4 << 10
	// spareTries is by how much a record's unexpected leads may outnumber its bytes.
	spareTries = 256 //nolint:unused // the assembly uses it

	// Learning a record costs as much as matching lessonCost saves.
	lessonCost = 16
	maxDebt    = 128 * lessonCost
	restLength = 1024
)

// newMatcher returns a matcher for the records of a table, or nil without vector instructions.
func (s *schema) newMatcher(t *table, stops marks, lines bool) *matcher {
	if vectors == portable {
		return nil
	}
	m, _ := s.matchers.Get().(*matcher)
	if m == nil {
		m = new(matcher)
		m.forget()
	}
	m.reset(stops)
	m.table, m.lines, m.rowSize = t, lines, len(t.columns)*int(unsafe.Sizeof(cell{}))
	m.bind(t.slots)
	return m
}

// release keeps what a matcher has learnt, if there is one, for the schema's next table.
func (s *schema) release(m *matcher) {
	if m != nil {
		m.table, m.marks, m.text = nil, nil, nil
		s.matchers.Put(m)
	}
}

// matchLines adds rows for as many lines from i on as match, and returns the offset after them.
func (m *matcher) matchLines(i int) int {
	const batch = 128
	for t := m.table; i < len(t.data) && m.rest == 0; {
		rows, width := t.rows(), len(t.columns)
		t.starts, t.cells = slices.Grow(t.starts, batch), slices.Grow(t.cells, batch*width)
		n, end := m.match(i, t.cells[rows*width:][:batch*width], t.starts[rows:][:batch])
		t.starts, t.cells, i = t.starts[:rows+n], t.cells[:(rows+n)*width], end
		if n < batch {
			break
		}
	}
	return i
}

// matchObject fills a row from the object at i and returns its end, or failed.
func (m *matcher) matchObject(i int, row []cell) int {
	var start [1]int32
	if n, end := m.match(i, row, start[:]); n == 1 {
		return end
	}
	return failed
}

// match fills a row of cells and one of starts for each record from i on that matches. It returns
// their number and their end.
func (m *matcher) match(i int, cells []cell, starts []int32) (rows, end int) {
	if m.rest > 0 {
		return 0, i
	}
	width := len(m.table.columns)
	if !m.seek(i) {
		m.openText(i)
	}
	for {
		n := matchVectors(m, cells[rows*width:], starts[rows:])
		rows, i, m.debt = rows+n, m.base+m.at, max(m.debt-n, 0)
		if rows == len(starts) {
			return rows, i
		}
		clear(cells[rows*width:][:width])
		// A record that ran past the window's end gets one of its own.
		if m.stopped < m.limit || !m.canMove(len(m.table.data)) {
			return rows, i
		}
		m.openText(i)
	}
}

// openText starts a window at the offset i.
func (m *matcher) openText(i int) {
	if data := m.table.data; len(data)-i > tailSize-blockSize {
		m.open(i, len(data)-windowSlack)
		m.text = data[m.base:]
	} else {
		m.open(i, len(data))
		m.text = m.tail[:m.limit+windowSlack]
		clear(m.text[copy(m.text, data[m.base:]):])
	}
	// A step that starts in the window may pass a lead's marks and a string's outside it.
	for j := range stepSize + 4 {
		m.list[m.listed+j] = uint16(m.limit)
	}
}

// missed is told of each record that was left to a scanner, and its end, or failed. It learns one
// that is well formed, unless no window could hold it.
func (m *matcher) missed(s *recordScanner, i, end int) {
	if m.rest > 0 {
		m.rest--
		return
	}
	if m.debt += lessonCost; m.debt > maxDebt {
		m.debt, m.rest = maxDebt, restLength
	}
	if end != failed && end-i <= windowSize {
		m.learn(s, i)
	}
}
