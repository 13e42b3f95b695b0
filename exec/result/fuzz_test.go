package result

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/storage/storagetest"
)

// choices makes types and values of bytes, and of zeros once those run out. A value is nil, a bool, an
// int64, a float64, a Decimal, an Interval or a string. An array, a struct and a row are a []any.
type choices []byte

func (c *choices) take(n int) []byte {
	b := make([]byte, n)
	*c = (*c)[copy(b, *c):]
	return b
}

func (c *choices) below(n int) int { return int(c.take(1)[0]) % n }

// number has from none to eight bytes at either end, so that values repeat and reach the bounds.
func (c *choices) number() int64 {
	n := c.below(18)
	x := int64(binary.BigEndian.Uint64(append(c.take(n/2), make([]byte, 8)...)))
	return x >> (n % 2 * (64 - n/2*8))
}

// layoutTypes has one for each layout.
var layoutTypes = []sql.Type{sql.BigInt.Type(), sql.Bytea.Type(), sql.Boolean.Type(), sql.Double.Type(), sql.NumericType(38, 0), sql.Interval.Type()}

func (c *choices) typ(depth int) sql.Type {
	switch n := c.below(len(layoutTypes) + 2*min(depth, 1)); n - len(layoutTypes) {
	case 0:
		return sql.ArrayOf(c.typ(depth - 1))
	case 1:
		return sql.StructOf([]sql.StructField{{Name: "a", Type: c.typ(depth - 1)}, {Name: "b", Type: c.typ(depth - 1)}})
	default:
		return layoutTypes[n]
	}
}

func (c *choices) value(t sql.Type) any {
	if c.below(8) == 7 {
		return nil
	}
	parts := []any{}
	switch t.Kind {
	case sql.BigInt:
		return c.number()
	case sql.Bytea:
		return string(c.take(c.below(80)))
	case sql.Boolean:
		return c.below(2) == 1
	case sql.Double:
		return math.Float64frombits(uint64(c.number()))
	case sql.Numeric:
		return value.Decimal{Hi: c.number(), Lo: uint64(c.number())}
	case sql.Interval:
		return value.Interval{Months: int32(c.number()), Days: int32(c.number()), Micros: c.number()}
	case sql.ArrayKind:
		for range c.below(4) {
			parts = append(parts, c.value(t.Element()))
		}
	default:
		for _, f := range t.Fields() {
			parts = append(parts, c.value(f.Type))
		}
	}
	return parts
}

func isOne(b bool) int {
	if b {
		return 1
	}
	return 0
}

// compareValues is the order of keys: SQL's, with ties between -0 and 0 and between intervals of one length broken.
func compareValues(a, b any) int {
	if a == nil || b == nil {
		return isOne(a == nil) - isOne(b == nil)
	}
	switch x := a.(type) {
	case int64:
		return cmp.Compare(x, b.(int64))
	case string:
		return cmp.Compare(x, b.(string))
	case bool:
		return isOne(x) - isOne(b.(bool))
	case float64:
		y := b.(float64)
		if math.IsNaN(x) || math.IsNaN(y) {
			return isOne(math.IsNaN(x)) - isOne(math.IsNaN(y))
		}
		return cmp.Or(cmp.Compare(x, y), isOne(math.Signbit(y))-isOne(math.Signbit(x)))
	case value.Decimal:
		return x.Big().Cmp(b.(value.Decimal).Big())
	case value.Interval:
		y := b.(value.Interval)
		return cmp.Or(x.Compare(y), cmp.Compare(uint32(x.Months), uint32(y.Months)), cmp.Compare(uint32(x.Days), uint32(y.Days)))
	}
	return slices.CompareFunc(a.([]any), b.([]any), compareValues)
}

// columnOf returns one field of some rows or structs.
func columnOf(t sql.Type, rows []any, field int) *vector.Vector {
	values := make([]any, len(rows))
	for i, row := range rows {
		if row != nil {
			values[i] = row.([]any)[field]
		}
	}
	return vectorOf(t, values)
}

func vectorOf(t sql.Type, values []any) *vector.Vector {
	var elements []any
	b, offsets := vector.NewBuilder(t, 0), []int64{0}
	for _, x := range values {
		switch x := x.(type) {
		case nil:
			b.AppendNull()
		case int64:
			b.Ints = append(b.Ints, x)
		case string:
			b.Bytes.Append([]byte(x))
		case bool:
			b.Bools = append(b.Bools, x)
		case float64:
			b.Floats = append(b.Floats, x)
		case value.Decimal:
			b.Decimals = append(b.Decimals, x)
		case value.Interval:
			b.Intervals = append(b.Intervals, x)
		case []any:
			b.Bytes.EndRow()
			elements = append(elements, x...)
		}
		offsets = append(offsets, int64(len(elements)))
	}
	v := b.Finish()
	switch t.Kind {
	case sql.ArrayKind:
		return vector.ArrayOf(vectorOf(t.Element(), elements), offsets, v.Valid)
	case sql.StructKind:
		return vector.StructOf(t, []*vector.Vector{columnOf(t.Fields()[0].Type, values, 0), columnOf(t.Fields()[1].Type, values, 1)}, len(values), v.Valid)
	}
	return v
}

func valueAt(v *vector.Vector, row int) any {
	if v.IsNull(row) {
		return nil
	}
	switch v.Type.Kind {
	case sql.BigInt:
		return v.Ints()[row]
	case sql.Bytea:
		strings := v.Bytes()
		return string(strings.At(row))
	case sql.Boolean:
		return v.Bools()[row]
	case sql.Double:
		return v.Floats()[row]
	case sql.Numeric:
		return v.Decimals()[row]
	case sql.Interval:
		return v.Intervals()[row]
	case sql.StructKind:
		return rowAt([]*vector.Vector{v.Fields()[0], v.Field(1)}, row)
	}
	elements, offsets := v.Elements()
	array := []any{}
	for i := offsets[row]; i < offsets[row+1]; i++ {
		array = append(array, valueAt(elements, int(i)))
	}
	return array
}

func rowAt(columns []*vector.Vector, row int) any {
	values := make([]any, len(columns))
	for i, c := range columns {
		values[i] = valueAt(c, row)
	}
	return values
}

func batchOf(types []sql.Type, rows []any) *vector.Batch {
	b := vector.NewBatch(nil, len(rows))
	for i, t := range types {
		b.Columns = append(b.Columns, columnOf(t, rows, i))
	}
	return b
}

// The ways to store rows.
const asLog, asCounts, byKey, storedForms = 0, 1, 2, 3

// relationOf returns a stored relation of three columns, and its rows in the order of a scan. The last column
// may be an added one, which repeats the first.
func relationOf(t testing.TB, c choices) (*relation, []any) {
	form, isWidened, types := c.below(storedForms), c.below(2) == 1, []sql.Type{c.typ(3), c.typ(3)}
	types = append(types, types[0])
	l := Layout{Types: types, Changing: form != asLog, Space: storage.Space{Object: 1}}
	switch form {
	case asCounts:
		l.First = []int{0}
	case byKey:
		l.Key = []int{0}
	}
	if isWidened {
		l.Added = []Fill{func(b *vector.Batch) *vector.Vector { return b.Columns[0] }}
	}
	var rows []any
	for len(rows) == 0 || len(c) > 0 && len(rows) < 12 {
		row := []any{c.value(types[0]), c.value(types[1]), nil}
		if row[2] = row[0]; c.below(2) == 1 {
			row[2] = c.value(types[2])
		}
		if form != byKey || !slices.ContainsFunc(rows, func(other any) bool { return compareValues(other.([]any)[0], row[0]) == 0 }) {
			rows = append(rows, row)
		}
	}
	r := &relation{Rows: Rows{Version: Empty(l).With([]*vector.Batch{batchOf(types, rows)}, 0)}, t: t, store: &storagetest.Store{}}
	if r.restart(); form != asLog {
		// A row that leaves off its added column comes before those that differ only there.
		isWhole := func(row any) int { return isOne(!isWidened || compareValues(row.([]any)[0], row.([]any)[2]) != 0) }
		slices.SortFunc(rows, func(a, b any) int {
			return cmp.Or(compareValues(a.([]any)[:2], b.([]any)[:2]), isWhole(a)-isWhole(b), compareValues(a, b))
		})
	}
	return r, rows
}

// FuzzStored chooses types and rows, which must come back from a checkpoint as they were and in their order.
// That holds the readers of keys, arrays and structs, which trust their bytes. The reader of a log's block
// does not, so it is given any.
func FuzzStored(f *testing.F) {
	for form := range byte(storedForms) {
		for kind := range byte(8) {
			picks := append([]byte{form, kind % 2, kind, 7 - kind}, "\x01\x03\x06\x01\x00\x02\x00\xff\x07\x01\x03\x80\x05\x11\x00\x01\x02\x00\x04\xfe\x07\x07\x00"...)
			r, rows := relationOf(f, picks)
			f.Add(picks, wire.NumberKey(int64(len(rows))), batchOf(r.Types, rows).AppendStored(nil))
		}
	}
	f.Fuzz(func(t *testing.T, picks, key, block []byte) {
		r, want := relationOf(t, picks)
		var got []any
		for c := r.Scan([]int{0, 1, 2}, nil); ; {
			b, err := c.Next()
			if r.must(err); b == nil {
				break
			}
			for row := range b.Len {
				got = append(got, slices.Repeat([]any{rowAt(b.Columns, row)}, int(b.Weight(row)))...)
			}
		}
		if compareValues(got, want) != 0 {
			t.Fatalf("rows of %v:\n got %#v\nwant %#v", r.Types, got, want)
		}
		for i := 0; i < len(want) && r.CanFind(); i++ {
			found, err := r.FindOne([]*vector.Vector{columnOf(r.Types[0], want[i:i+1], 0)}, []int{0, 1, 2})
			if r.must(err); found == nil || compareValues(rowAt(found, 0), want[i]) != 0 {
				t.Fatalf("%#v is not found by its key", want[i])
			}
		}
		if err := scanBlock(t, r.Layout, key, block, int64(len(want))); err != nil && !errors.Is(err, wire.ErrMalformed) {
			t.Fatal(err)
		}
	})
}

// scanBlock reads a log that should have so many rows, and has one block.
func scanBlock(t *testing.T, l Layout, key, block []byte, rows int64) error {
	disk, err := new(storagetest.Store).Commit([]storage.Section{{Space: l.Space, Write: func(w storage.Writer) error {
		w.Set(key, block)
		return nil
	}}})
	if err != nil {
		return err
	}
	r, err := Restore(Layout{Types: l.Types, Added: l.Added, Space: l.Space}, Saved{End: rows}, disk)
	if err != nil {
		return err
	}
	for c := r.unfiltered(nil); ; {
		b, err := c.Next()
		if b == nil {
			return err
		}
		again := b.AppendStored(nil)
		d := wire.NewDecoder(again)
		if copied := vector.ReadStored(&d, l.Types); d.End() != nil || !bytes.Equal(copied.AppendStored(nil), again) {
			t.Fatalf("the block %x gives a batch that cannot be stored again", block)
		}
	}
}

func TestBlockUnderWhatIsNoRowNumberIsMalformed(t *testing.T) {
	block := batch([]int64{1}, []int64{2}, nil)[0].AppendStored(nil)
	for _, key := range [][]byte{{1}, wire.NumberKey(int64(-1)), wire.NumberKey(int64(math.MinInt64))} {
		if err := scanBlock(t, Layout{Types: twoInts}, key, block, 1); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%x: got %v", key, err)
		}
	}
}
