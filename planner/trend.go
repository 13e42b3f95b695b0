package planner

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// trend is what a value can do as time passes, for one row. False is less than true.
type trend uint8

const (
	stays   trend = 0
	rises   trend = 1
	falls   trend = 2
	wanders       = rises | falls
)

func (t trend) reversed() trend { return t&rises<<1 | t&falls>>1 }

// trendOf goes by the calendar's large lines. It overlooks the hour that a zone's clocks
// repeat, and the days at a month's end that are one month from the same day.
func trendOf(e *expr.Expr) trend {
	switch {
	case !e.Volatile():
		return stays
	case e.Type.Kind == sql.Time || e.Op == expr.OpCase || e.Op == expr.OpPlaceholder:
		return wanders
	case e.Op == expr.OpCall && e.Func.Volatile:
		if readsClock(e) && len(e.Args) == 0 {
			return rises
		}
		return wanders
	}
	var all trend
	for i, arg := range e.Args {
		if t := trendOf(arg); t != stays {
			switch response(e, i) {
			case rises:
				all |= t
			case falls:
				all |= t.reversed()
			default:
				return wanders
			}
		}
	}
	return all
}

// response returns what the value of e does when one argument rises.
func response(e *expr.Expr, arg int) trend {
	if e.Op != expr.OpCall {
		return rises // AND, OR and COALESCE
	}
	follows, difference := false, rises
	if arg == len(e.Args)-1 {
		difference = falls
	}
	switch e.Func.Name {
	case "+", "greatest", "least", "is true":
		return rises
	case "-", ">", ">=", "not", "is false":
		return difference
	case "<", "<=":
		return difference.reversed()
	case "*":
		return trendOfProduct(e.Args[1-arg])
	case "/":
		if arg == 0 {
			return trendOfProduct(e.Args[1])
		}
	case "cast", "date":
		from, to := e.Args[0].Type.Kind, e.Type.Kind
		follows = from.IsNumber() && to.IsNumber() || isInstant(from) && isInstant(to)
	case "floor", "ceil", "ceiling", "round", "trunc", "to_timestamp":
		follows = arg == 0 && e.Args[0].Type.Kind.IsNumber()
	case "date_trunc", "date_bin", "timezone":
		follows = arg == 1 && isInstant(e.Type.Kind)
	case "extract", "date_part":
		field := e.Args[0]
		follows = field.Op == expr.OpConstant && !field.Value.IsNull(0) &&
			slices.Contains([]string{"epoch", "year"}, strings.ToLower(string(field.Value.AppendText(nil, 0, nil))))
	}
	if follows {
		return rises
	}
	return wanders
}

func isInstant(k sql.Kind) bool { return k == sql.Date || k.IsTimestamp() }

// trendOfProduct returns what a product does when its other factor rises.
func trendOfProduct(factor *expr.Expr) trend {
	if factor.Op != expr.OpConstant || !factor.Type.Kind.IsNumber() || factor.Value.IsNull(0) {
		return wanders
	}
	if factor.Value.AppendText(nil, 0, nil)[0] == '-' {
		return falls
	}
	return rises
}
