package planner

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// narrowScan tells a scan what the filter above it asks of its key and its times, so that
// it need not read the other rows. The filter stays.
func narrowScan(n Node) Node {
	f, ok := n.(*Filter)
	if !ok {
		return nil
	}
	scan, ok := f.Input.(*Scan)
	if !ok || !scan.Snapshot || scan.Key != nil || scan.Ranges != nil {
		return nil
	}
	r, tests := scan.Relation, comparisonsIn(f.Condition, scan)
	scan.Key = wantedKeys(r, tests)
	for column, c := range r.Columns {
		if slices.Contains(r.Key, column) || c.Type.Kind.IsTimestamp() || c.Type.Kind == sql.Date {
			if wanted, ok := wantedRange(column, c.Type, tests); ok {
				scan.Ranges = append(scan.Ranges, wanted)
			}
		}
	}
	if r.Span != nil {
		scan.Ranges = r.Span.complete(scan.Ranges)
	}
	if scan.Key == nil && scan.Ranges == nil {
		return nil
	}
	return f
}

// comparison is a condition on one column of a relation that its stored encoding can decide.
type comparison struct {
	of     *expr.Expr
	column int
	// symbol is = < <= > >= or in, with the column on its left.
	symbol string
	value  *expr.Expr
	// slack is how far the column may be from what is compared, which is in another time zone.
	slack int64
}

// zoneSlack is more than any zone's offset.
const zoneSlack = value.Day + 2*value.Hour

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func comparisonsIn(condition *expr.Expr, scan *Scan) (all []comparison) {
	for _, c := range condition.Conjuncts() {
		add := func(side *expr.Expr, symbol string, other *expr.Expr) {
			test := comparison{of: c, symbol: symbol, value: other}
			sameEncoding := side.Type == other.Type || side.Type.Kind == other.Type.Kind && side.Type.Kind != sql.Numeric && !side.Type.Kind.IsNested() ||
				side.Type.Kind.IsInteger() && other.Type.Kind.IsInteger()
			if side, test.slack = uncast(side); side.Op == expr.OpColumn && sameEncoding && function.Canonical(side.Type) == nil &&
				!other.Reads(func(int) bool { return true }) {
				test.column = scan.Columns[side.Column]
				all = append(all, test)
			}
		}
		if isCallOf(c, "in") && c.Value != nil {
			add(c.Args[0], "in", expr.Constant(c.Value))
		} else if c.Op == expr.OpCall && mirrored[c.Func.Name] != "" {
			add(c.Args[0], c.Func.Name, c.Args[1])
			add(c.Args[1], mirrored[c.Func.Name], c.Args[0])
		}
	}
	return all
}

// uncast looks through a cast that leaves a value's encoding as it is, or moves it by at most slack.
func uncast(e *expr.Expr) (_ *expr.Expr, slack int64) {
	if isCallOf(e, "cast") {
		switch from, to := e.Args[0].Type, e.Type; {
		case from.Kind.IsInteger() && to.Kind.IsInteger() && to.Kind > from.Kind && to.Flavor == sql.Plain: // an OID wraps around
			return e.Args[0], 0
		case from.Kind == sql.Timestamp && to == sql.TimestampTZ.Type():
			return e.Args[0], zoneSlack
		}
	}
	return e, 0
}

// pins reports whether the comparison leaves a column only values that are known now.
func (c comparison) pins(column int) bool {
	return c.column == column && c.slack == 0 && (c.symbol == "=" || c.symbol == "in") && c.value.Op == expr.OpConstant && c.value.Value.Len() > 0
}

// wantedKeys returns all keys that can pass some tests, or nil. Only one column may have several values.
func wantedKeys(r *Relation, tests []comparison) (key []*vector.Vector) {
	rows := 1
	for _, column := range r.Key {
		i := slices.IndexFunc(tests, func(c comparison) bool { return c.pins(column) && (rows == 1 || c.value.Value.Len() == 1) })
		if i < 0 {
			return nil
		}
		key, rows = append(key, tests[i].value.Value), max(rows, tests[i].value.Value.Len())
	}
	for i, v := range key {
		if v.Len() != rows {
			key[i] = v.Repeat(rows)
		}
	}
	return key
}

// wantedRange returns the values that can pass some tests of a column, if that is not all.
func wantedRange(column int, t sql.Type, tests []comparison) (r vector.Range, narrowed bool) {
	r = vector.Range{Column: column, Least: math.MinInt64, Greatest: math.MaxInt64}
	for _, c := range tests {
		v := c.value.Value
		if c.column != column || c.value.Op != expr.OpConstant || v.HasNull() || v.Len() == 0 {
			continue
		}
		if vector.LayoutOf(t) != vector.IntLayout {
			if c.pins(column) && v.Len() == 1 {
				r.Only, narrowed = v, true
			}
			continue
		}
		least, greatest := saturatingAdd(slices.Min(v.Ints()), -c.slack), saturatingAdd(slices.Max(v.Ints()), c.slack)
		switch narrowed = true; c.symbol {
		case "<":
			least, greatest = math.MinInt64, saturatingAdd(greatest, -1)
		case "<=":
			least = math.MinInt64
		case ">":
			least, greatest = saturatingAdd(least, 1), math.MaxInt64
		case ">=":
			greatest = math.MaxInt64
		}
		r.Least, r.Greatest = max(r.Least, least), min(r.Greatest, greatest)
	}
	return r, narrowed
}

// saturatingAdd leaves the ends of the range, which stand for infinity, where they are.
func saturatingAdd(x, y int64) int64 {
	switch sum := x + y; {
	case x == math.MinInt64 || y < 0 && sum > x:
		return math.MinInt64
	case x == math.MaxInt64 || y > 0 && sum < x:
		return math.MaxInt64
	default:
		return sum
	}
}
