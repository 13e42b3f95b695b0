package shell

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// ordering is a query's ORDER BY, which the shell has to apply: changes come in no order.
type ordering []orderKey

type orderKey struct {
	sql.OrderItem
	column int
	kind   sql.Kind
}

// orderingOf returns the keys up to the first that is not a scalar column of the result.
func orderingOf(q *sql.Query, columns []render.Column, types []sql.Type) (o ordering) {
	if inner, ok := q.Body.(*sql.Query); ok && q.OrderBy == nil { // as with a LIMIT
		return orderingOf(inner, columns, types)
	}
	for _, item := range q.OrderBy {
		column := columnOf(item.Expr, q, columns)
		if column < 0 || column >= len(columns) || types[column].Kind.IsNested() || types[column].Kind.IsJSON() {
			break
		}
		o = append(o, orderKey{item, column, types[column].Kind})
	}
	return o
}

// columnOf returns the column of a query's result that a key of its ORDER BY is, or -1.
func columnOf(key sql.Expr, q *sql.Query, columns []render.Column) int {
	named := func(name string) int {
		return slices.IndexFunc(columns, func(c render.Column) bool { return c.Name == name })
	}
	if literal, ok := key.(*sql.Literal); ok {
		position, _ := strconv.Atoi(literal.Text)
		return position - 1
	}
	ref, isRef := key.(*sql.ColumnRef)
	if isRef && len(ref.Parts) == 1 && named(ref.Parts[0]) >= 0 {
		return named(ref.Parts[0])
	}
	s, ok := q.Body.(*sql.Select)
	if !ok {
		return -1
	}
	_, joins := s.From.(*sql.Join)
	// Without a join, a column is the same whatever its qualifier.
	byName := isRef && !joins
	if len(s.Items) == len(columns) { // no * has moved them
		return slices.IndexFunc(s.Items, func(item sql.SelectItem) bool {
			if other, ok := item.Expr.(*sql.ColumnRef); ok && byName {
				return lastPart(other) == lastPart(ref)
			}
			return alike(reflect.ValueOf(item.Expr), reflect.ValueOf(key))
		})
	} else if byName {
		return named(lastPart(ref))
	}
	return -1
}

func lastPart(ref *sql.ColumnRef) string { return ref.Parts[len(ref.Parts)-1] }

// alike reports whether two syntax trees differ only in where they are written.
func alike(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	part, parts := reflect.Value.Index, reflect.Value.Len
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return alike(a.Elem(), b.Elem())
	case reflect.Struct:
		part, parts = reflect.Value.Field, reflect.Value.NumField
	case reflect.Slice:
	default:
		return a.Type() == reflect.TypeFor[sql.Pos]() || a.Comparable() && a.Equal(b)
	}
	same := parts(a) == parts(b)
	for i := 0; same && i < parts(a); i++ {
		same = alike(part(a, i), part(b, i))
	}
	return same
}

// sortValue is a value that compares without its type: by size, and then by its text.
type sortValue struct {
	null bool
	size float64
	text string
}

func (o ordering) values(cells [][]byte) []sortValue {
	values := make([]sortValue, len(o))
	for i, key := range o {
		text := cells[key.column]
		values[i] = sortValue{text == nil, sizeOf(key.kind, text), string(text)}
	}
	return values
}

// sizeOf returns 0 for the kinds whose text is in their order.
func sizeOf(kind sql.Kind, text []byte) float64 {
	switch {
	case text == nil:
	case kind.IsNumber():
		n, _ := strconv.ParseFloat(string(text), 64)
		if math.IsNaN(n) {
			return math.Inf(1) // its text is after that of Infinity
		}
		return n
	case kind == sql.Date, kind.IsTimestamp():
		micros, _ := value.ParseTimestampTZ(text, value.NewZone(nil))
		return float64(micros)
	case kind == sql.Interval:
		iv, _ := value.ParseInterval(text)
		return (float64(iv.Months)*30+float64(iv.Days))*float64(value.Day) + float64(iv.Micros)
	}
	return 0
}

func (o ordering) compare(a, b []sortValue) int {
	for i, key := range o {
		x, y := a[i], b[i]
		if x.null != y.null {
			if x.null == key.NullsFirst {
				return -1
			}
			return 1
		}
		c := cmp.Compare(x.size, y.size)
		if c == 0 {
			// Long numbers can differ in digits that a float does not hold.
			if c = strings.Compare(x.text, y.text); x.size < 0 && key.kind.IsNumber() {
				c = -c
			}
		}
		if key.Descending {
			c = -c
		}
		if c != 0 {
			return c
		}
	}
	return 0
}
