package shell

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// ordering is a query's ORDER BY, which the shell has to apply: changes come in no order.
type ordering []orderKey

type orderKey struct {
	sql.SortKey
	kind sql.Kind
}

func orderingOf(q *sql.Query, columns []render.Column, types []sql.Type) (o ordering) {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	for _, key := range q.SortKeys(names, types) {
		o = append(o, orderKey{key, types[key.Column].Kind})
	}
	return o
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
		text := cells[key.Column]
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
