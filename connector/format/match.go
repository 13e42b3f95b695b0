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
// It reads a window of the chunk at a time, with a list of the marks in it. A lead has a known
// number of marks, and a string ends at the next, so a member's place does not have to wait for
// the one before to be scanned: the processor works on many at once.
type matcher struct {
	grammar
	table *table
	marks marks
	// lines says that each record takes a line, and not just an object.
	lines   bool
	rowSize int // in bytes

	// The window has limit bytes from the offset base. Its text has windowSlack more.
	text        []byte
	base, limit int
	// The next record starts at the window's offset at, which passed marks precede.
	at, passed int
	// stopped is how far a record was read that did not match.
	stopped int

	// debt grows with each record that had to be learnt, and shrinks with those that match.
	// When it is too high, the next rest records are not tried.
	debt, rest int

	list [windowSize + 2*blockSize]uint16
	tail [tailSize + windowSlack]byte
}

const (
	windowSize  = 32 << 10
	windowSlack = 2 * blockSize
	// tailSize is the most that is copied from the end of a chunk, to have slack after it.
	tailSize = 4 << 10
	// spareTries is by how much a record's unexpected leads may outnumber its bytes.
	spareTries = 256

	// Learning a record costs as much as matching lessonCost saves.
	lessonCost = 16
	maxDebt    = 128 * lessonCost
	restLength = 256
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
	m.table, m.marks, m.lines, m.rowSize = t, stops, lines, len(t.columns)*int(unsafe.Sizeof(cell{}))
	m.bind(t.slots)
	return m
}

// release keeps what a matcher has learnt, if there is one, for the schema's next table.
func (s *schema) release(m *matcher) {
	if m != nil {
		m.table, m.marks, m.text, m.base, m.limit = nil, nil, nil, 0, 0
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
	m.seek(i)
	for {
		n := matchVectors(m, cells[rows*width:], starts[rows:])
		rows, i, m.debt = rows+n, m.base+m.at, max(m.debt-n, 0)
		if rows == len(starts) {
			return rows, i
		}
		clear(cells[rows*width:][:width])
		// A record that ran past the window's end gets one of its own.
		if end := m.base + m.limit; m.stopped < m.limit || end == len(m.table.data) || m.at < blockSize {
			return rows, i
		}
		m.open(i)
	}
}

// seek moves to the offset i.
func (m *matcher) seek(i int) {
	from := m.base + m.at
	if i < from || i >= m.base+m.limit {
		m.open(i)
	} else if i > from {
		m.at, m.passed = i-m.base, m.passed+m.marks.count(from, i)
	}
}

// open starts a window with the block that holds the offset i.
func (m *matcher) open(i int) {
	m.base = i &^ (blockSize - 1)
	if m.text = m.table.data[m.base:]; len(m.text) > tailSize {
		m.limit = min(windowSize, (len(m.text)-windowSlack)&^(blockSize-1))
	} else {
		m.limit = copy(m.tail[:], m.text)
		m.text = m.tail[:m.limit+windowSlack]
		clear(m.text[m.limit:])
	}
	blocks := (m.limit + blockSize - 1) / blockSize
	n := listVectors(m.list[:], m.marks[m.base/8:][:blocks*wordSize])
	// A step that starts in the window may pass a lead's marks and a string's outside it.
	for j := range m.list[n:][:stepSize+4] {
		m.list[n+j] = uint16(m.limit)
	}
	m.at, m.passed = i-m.base, m.marks.count(m.base, i)
}

// missed is told of each record that was left to a scanner. If that was well formed, it learns it.
func (m *matcher) missed(s *recordScanner, i int, wellFormed bool) {
	if m.rest > 0 {
		m.rest--
		return
	}
	if m.debt += lessonCost; m.debt > maxDebt {
		m.debt, m.rest = maxDebt, restLength
	}
	if wellFormed {
		m.learn(s, i)
	}
}
