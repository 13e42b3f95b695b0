package parquet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// A piece has about pieceBytes of the wanted columns. A dictionary hides how large values are,
// so its rows are bounded too, and fewer if its longest values could take more than worstBytes.
const (
	pieceBytes = 1 << 20
	worstBytes = 32 << 20
	pieceRows  = 16 << 10
)

// Scan cuts a file's rows into pieces, for one goroutine.
//
// A row group may be far larger than memory allows, and each of its columns can only be read in
// order. So its pieces share a cursor for each column. Different row groups are decoded side by
// side, and so are different columns of one, and all conversions.
type Scan struct {
	file    *File
	input   io.ReaderAt
	columns []boundColumn

	// group is the next row group, and row the next row.
	group   int
	row     int64
	current *groupScan
}

type boundColumn struct {
	// index is the column's in the source, and field in the file, or -1.
	index, field int
	declared     sql.Type
	leaves       map[int]bool
	read         reading
}

// Scan starts to read some of the source's columns at a row. Those for which mayLack is true are
// NULL if the file does not have them. Of the input it reads only dictionaries, and pieces the rest.
func (f *Format) Scan(file *File, input io.ReaderAt, columns []int, mayLack func(column int) bool, row int64) (_ *Scan, err error) {
	defer explain(&err)
	s := &Scan{file: file, input: input}
	for _, index := range columns {
		declared, fields := f.columns[index], file.manifest.Fields
		c := boundColumn{index: index, declared: declared.Type, field: find(fields, declared.Name, f.columns), leaves: map[int]bool{}}
		switch {
		case c.field >= 0:
			b := binder{f, file, c.leaves}
			if c.read, err = b.bind(&fields[c.field], declared.Type); err != nil {
				return nil, column.Within(err, "column %q: ", declared.Name)
			}
		case !mayLack(index):
			return nil, errMissing("column", declared.Name, fields)
		}
		s.columns = append(s.columns, c)
	}
	for groups := file.footer.RowGroups; s.group < len(groups) && s.row+groups[s.group].NumRows <= row; s.group++ {
		s.row += groups[s.group].NumRows
	}
	if row > s.row && s.row < file.Rows() {
		s.enter(row - s.row)
	}
	return s, nil
}

// Row returns the first of the next piece.
func (s *Scan) Row() int64 { return s.row }

// IsBetweenGroups reports whether the scan holds no pages, and another could go on from Row at no cost.
func (s *Scan) IsBetweenGroups() bool {
	return s.current == nil || s.current.rowsOf(s.current.pieces) <= 0
}

// groupScan is the reading of one row group.
type groupScan struct {
	*Scan
	index int
	// The pieces have step rows each, from the group's row first to its end.
	first, rows, step int64
	pieces            int64
	cursors           []cursor
}

// enter starts on the next row group, after some of its rows.
func (s *Scan) enter(skipped int64) {
	group := s.file.footer.RowGroups[s.group]
	bytes, longest := 1.0, int64(1)
	for _, c := range s.columns {
		for leaf := range c.leaves {
			if chunk := group.Columns[leaf].MetaData; chunk != nil {
				if bytes += float64(max(0, chunk.TotalUncompressedSize)); chunk.TotalUncompressedSize > worstBytes/max(1, min(pieceRows, group.NumRows)) {
					longest += s.file.longestEntry(s.input, s.group, leaf)
				}
			}
		}
	}
	step := int64(max(1, min(pieceRows, pieceBytes*float64(group.NumRows)/bytes, float64(worstBytes/longest))))
	s.current = &groupScan{Scan: s, index: s.group, first: skipped, rows: group.NumRows, step: step, cursors: make([]cursor, len(s.columns))}
	s.group, s.row = s.group+1, s.row+skipped
}

// Piece is a run of rows that have yet to be decoded.
type Piece struct {
	Rows   int
	group  *groupScan
	number int64
}

// Next returns the next piece, which has no rows at the file's end.
func (s *Scan) Next() Piece {
	for s.IsBetweenGroups() {
		if s.row == s.file.Rows() {
			return Piece{group: &groupScan{Scan: s}}
		}
		s.enter(0)
	}
	g := s.current
	p := Piece{int(g.rowsOf(g.pieces)), g, g.pieces}
	g.pieces, s.row = g.pieces+1, s.row+int64(p.Rows)
	return p
}

func (g *groupScan) rowsOf(piece int64) int64 { return min(g.step, g.rows-g.first-piece*g.step) }

// Rows is a decoded piece.
type Rows struct {
	format.Rows
	// own has the columns as they are in the file, by name.
	own map[string]arrow.Array
}

// Record returns the values of a row as JSON.
func (r Rows) Record(row int) []byte {
	values := map[string]any{}
	for name, a := range r.own {
		values[name] = a.GetOneForMarshal(row)
	}
	record, _ := json.Marshal(values) // a reject can do without
	return record
}

// Decode returns the scan's columns. It may be called once, on any goroutine.
func (p Piece) Decode() (rows Rows, err error) {
	defer explain(&err)
	rows.own = map[string]arrow.Array{}
	for i, c := range p.group.columns {
		if p.Rows == 0 || c.field < 0 {
			rows.Columns = append(rows.Columns, vector.Nulls(c.declared, p.Rows).Arrow())
			continue
		}
		a, err := p.group.cursors[i].take(p.group, c, p.number)
		if err != nil {
			return Rows{}, err
		}
		rows.own[p.group.file.manifest.Fields[c.field].Field.Name] = a
		rows.Columns = append(rows.Columns, c.read(a, func(row int, err error) {
			rows.Faults = append(rows.Faults, connector.Fault{Row: row, Column: c.index, Err: err})
		}).Arrow())
	}
	slices.SortStableFunc(rows.Faults, func(a, b connector.Fault) int { return cmp.Compare(a.Row, b.Row) })
	return rows, nil
}

// cursor reads one column of a row group. A piece that comes before its turn reads for the
// earlier ones too, so none waits for a decoder that has not begun.
type cursor struct {
	mu     sync.Mutex
	reader *pqarrow.ColumnReader
	next   int64
	ready  map[int64]arrow.Array
	err    error
}

func (c *cursor) take(g *groupScan, column boundColumn, piece int64) (arrow.Array, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.next <= piece && c.err == nil {
		c.err = c.advance(g, column)
	}
	a, ok := c.ready[piece]
	if delete(c.ready, piece); !ok {
		return nil, c.err
	}
	return a, nil
}

func (c *cursor) advance(g *groupScan, column boundColumn) (err error) {
	defer explain(&err)
	if c.ready == nil {
		c.ready = map[int64]arrow.Array{}
		c.reader, err = g.file.column(g.input, column.field, column.leaves, g.index)
		for left := g.first; left > 0 && err == nil; left -= g.step {
			_, err = c.read(min(left, g.step))
		}
		if err != nil {
			return err
		}
	}
	a, err := c.read(g.rowsOf(c.next))
	if err != nil {
		return err
	}
	c.ready[c.next] = a
	if c.next++; g.rowsOf(c.next) <= 0 {
		c.reader = nil // and its pages with it
	}
	return nil
}

func (c *cursor) read(rows int64) (arrow.Array, error) {
	parts, err := c.reader.NextBatch(rows)
	switch {
	case err != nil:
		return nil, err
	case int64(parts.Len()) != rows:
		return nil, fmt.Errorf("column %s has fewer rows than its row group", c.reader.Field().Name)
	case slices.ContainsFunc(parts.Chunks(), lacksParts):
		return nil, fmt.Errorf("the parts of column %s differ in their numbers of values", c.reader.Field().Name)
	case len(parts.Chunks()) == 1:
		return parts.Chunk(0), nil
	}
	return array.Concatenate(parts.Chunks(), allocator{})
}

// lacksParts reports whether a list or a struct, at any depth, has fewer values than it refers to.
// The library takes the shape from one leaf, and does not compare the others with it.
func lacksParts(a arrow.Array) bool {
	switch a := storageOf(a).(type) {
	case array.ListLike:
		var end int64
		if a.Len() > 0 {
			_, end = a.ValueOffsets(a.Len() - 1)
		}
		return int64(a.ListValues().Len()) < end || lacksParts(a.ListValues())
	case *array.Struct:
		for i := range a.NumField() {
			if a.Field(i).Len() != a.Len() || lacksParts(a.Field(i)) {
				return true
			}
		}
	}
	return false
}
