package format

import (
	"slices"
	"sync"

	"github.com/streamsql/streamsql/connector"
)

// cell is where a value lies in a chunk, without its quotes. The zero cell is NULL.
type cell struct {
	start, end int32
	kind       cellKind
	// exact says that the value's key was the column's very name. A key in another
	// case does not replace such a value.
	exact bool
}

// keepQuotes makes a JSON string stand for its own text.
func (c *cell) keepQuotes() {
	if c.kind == stringCell || c.kind == escapedCell {
		c.start, c.end, c.kind = c.start-1, c.end+1, nestedCell
	}
}

// cellKind is what the syntax says about a value.
type cellKind uint8

const (
	nullCell    cellKind = iota
	stringCell           // a JSON string without escapes
	fieldCell            // a CSV field without doubled quotes
	numberCell           // a JSON number
	boolCell             // JSON's true or false
	nestedCell           // a JSON object or array
	escapedCell          // a JSON string with escapes
	doubledCell          // a CSV field with doubled quotes
)

// table is what the first pass hands to the second: a row for each record, with a
// slot for each column that is read.
type table struct {
	data    []byte
	columns []int // by slot
	slots   []int // by column; none if it is not read
	marks   marks
	ascii   bool   // all of data is
	joined  []byte // the memory of data, if that is made of messages
	starts  []int32
	cells   []cell // row after row
	faults  []connector.Fault
	lines   int // as in Rows
	// longExponent is that of the jsonScanner.
	longExponent bool
}

var tables = sync.Pool{New: func() any { return new(table) }}

func newTable(data []byte, columns []int, schemaWidth int) *table {
	t := tables.Get().(*table)
	t.data, t.columns = data, columns
	for range schemaWidth {
		t.slots = append(t.slots, none)
	}
	for slot, column := range columns {
		t.slots[column] = slot
	}
	return t
}

func (t *table) release() {
	clear(t.cells)
	*t = table{slots: t.slots[:0], marks: t.marks, joined: t.joined[:0], starts: t.starts[:0], cells: t.cells[:0]}
	tables.Put(t)
}

// mark makes the marks of the data.
func (t *table) mark(set markSet) { t.ascii = t.marks.sweep(t.data, set) }

func (t *table) rows() int { return len(t.starts) }

func (t *table) cell(row, slot int) *cell { return &t.cells[row*len(t.columns)+slot] }

// text returns a cell as it is written.
func (t *table) text(row, slot int) []byte {
	c := t.cell(row, slot)
	return t.data[c.start:c.end]
}

func (t *table) slotOf(column int) int {
	if column == none {
		return none
	}
	return t.slots[column]
}

func (t *table) slotsOf(columns []int) []int {
	slots := make([]int, len(columns))
	for i, column := range columns {
		slots[i] = t.slotOf(column)
	}
	return slots
}

// addRow returns the cells, all NULL, of the record at the given offset.
func (t *table) addRow(start int) []cell {
	t.starts = append(t.starts, int32(start))
	n := len(t.cells)
	if cap(t.cells)-n < len(t.columns) {
		t.cells = slices.Grow(t.cells, len(t.columns))
	}
	t.cells = t.cells[:n+len(t.columns)]
	return t.cells[n:]
}

// dropRow undoes addRow.
func (t *table) dropRow() {
	n := len(t.cells) - len(t.columns)
	clear(t.cells[n:])
	t.starts, t.cells = t.starts[:len(t.starts)-1], t.cells[:n]
}

// rejectRow marks the last row's record as malformed.
func (t *table) rejectRow(err error) {
	clear(t.cells[len(t.cells)-len(t.columns):])
	t.faults = append(t.faults, connector.Fault{Row: t.rows() - 1, Column: connector.WholeRecord, Err: err})
}
