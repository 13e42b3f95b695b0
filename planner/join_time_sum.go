package planner

import (
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// timeSum is an expression as a sum of columns and a constant.
type timeSum struct {
	zone              *time.Location
	added, subtracted []int
	constant          gap
}

// add adds e, or subtracts it for a negative sign. It reports whether e is such a sum.
func (s *timeSum) add(e *expr.Expr, sign int) bool {
	switch {
	case e.Op == expr.OpColumn && sign > 0:
		s.added = append(s.added, e.Column)
	case e.Op == expr.OpColumn:
		s.subtracted = append(s.subtracted, e.Column)
	case e.Op == expr.OpConstant:
		// Intervals compare as if months had 30 days.
		return s.addInterval(e, sign, gap{30, 30}, 0)
	case isCallOf(e, "cast"):
		from := e.Args[0].Type.Kind
		keepsValue := from == e.Type.Kind && e.Func.Cheap || from != e.Type.Kind && e.Type.DroppedDigits == 0 && isUTC(s.zone)
		return from.IsTimestamp() && e.Type.Kind.IsTimestamp() && keepsValue && s.add(e.Args[0], sign)
	case isCallOf(e, "+", "-") && len(e.Args) == 2:
		return s.addOperation(e, sign)
	default:
		return false
	}
	return e.Type.Kind.IsTimestamp()
}

func (s *timeSum) addOperation(e *expr.Expr, sign int) bool {
	first, second, secondSign := e.Args[0], e.Args[1], sign
	if e.Func.Name == "-" {
		secondSign = -sign
	} else if second.Type.Kind.IsTimestamp() {
		first, second = second, first
	}
	if !first.Type.Kind.IsTimestamp() || !s.add(first, sign) {
		return false
	}
	if second.Type.Kind.IsTimestamp() {
		return s.add(second, secondSign)
	}
	var shift int64
	if e.Type.Kind == sql.TimestampTZ {
		shift = clockChange(s.zone)
	}
	return s.addInterval(second, secondSign, gap{28, 31}, shift)
}

// addInterval is told how many days a month can have, and by how much the clock can
// change over some days.
func (s *timeSum) addInterval(e *expr.Expr, sign int, month gap, shift int64) bool {
	if e.Op != expr.OpConstant || e.Type.Kind != sql.Interval || e.Value.IsNull(0) {
		return false
	}
	iv := e.Value.Intervals()[0]
	months := int64(iv.Months)
	fixed, err := value.Interval{Days: iv.Days, Micros: iv.Micros}.Duration()
	if err != nil || max(months, -months) > 1200 {
		return false
	}
	if months == 0 && iv.Days == 0 {
		shift = 0
	}
	length := gap{min(months*month.least, months*month.most) * value.Day, max(months*month.least, months*month.most) * value.Day}
	if length = length.plus(gap{fixed - shift, fixed + shift}); sign < 0 {
		length = length.negated()
	}
	s.constant = s.constant.plus(length)
	return true
}

func isUTC(zone *time.Location) bool { return zone == nil || zone.String() == "UTC" }

// clockChange returns the most by which a zone's offset has differed since 1970.
func clockChange(zone *time.Location) int64 {
	if zone == nil {
		return 0
	}
	at := time.Unix(0, 0).In(zone)
	_, least := at.Zone()
	most := least
	for ; !at.IsZero() && at.Year() < 2040; _, at = at.ZoneBounds() {
		_, offset := at.Zone()
		least, most = min(least, offset), max(most, offset)
	}
	return int64(most-least) * value.Second
}
