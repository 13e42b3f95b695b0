package format

import (
	"bytes"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// A type that the user has declared rounds and cuts values as it does in PostgreSQL. One that was
// inferred from a sample is nobody's choice, so a value that it would change is a fault.

// markInferred marks the first n columns, with their parts.
func (s *schema) markInferred(n int) {
	for i := range s.columns[:min(n, len(s.columns))] {
		col := &s.columns[i]
		if col.inferred = true; col.parts != nil {
			col.parts.markInferred(len(col.parts.columns))
		}
	}
}

func (s *schema) isInferred() bool { return len(s.columns) > 0 && s.columns[0].inferred }

// refuseLosses makes a fault, and NULL, of each value that a type would not keep whole.
func (c *converter) refuseLosses(slot int, t sql.Type) {
	var loses func(text []byte) string
	switch {
	case t.Kind.IsInteger() || isFraction(t.Kind):
		loses = func(text []byte) string { return c.numberLoses(text, t) }
	case t.Kind == sql.Date || t.Kind == sql.Timestamp:
		times := newClassifier(c.times, c.numbers)
		loses = func(text []byte) string { return times.timeLoses(text, t.Kind) }
	default:
		return
	}
	for row := range c.rows() {
		value := c.cell(row, slot)
		text := c.data[value.start:value.end]
		if t.Kind.IsInteger() && len(text) > 0 && text[0]-'1' < 9 {
			continue
		}
		if lost := loses(text); lost != "" {
			c.fault(row, slot, sql.Errorf(sql.InvalidTextRepresentation, "the value %.40q would lose %s as %s", text, lost, t))
			*value = cell{}
		}
	}
}

func (c *converter) numberLoses(text []byte, t sql.Type) string {
	if isCode(text) {
		return "its leading zero or plus"
	}
	if t.Kind != sql.Numeric {
		return ""
	}
	// What has only so many digits after its last mark has no more decimals, unless it has an exponent.
	last := len(text)
	for last > 0 && text[last-1]-'0' <= 9 {
		last--
	}
	if last == 0 || len(text)-last <= t.Scale && (text[last-1] == '.' || text[last-1] == ',') {
		return ""
	}
	if plain, err := c.numbers.respell(nil, text, false); err == nil {
		if d, exact, err := value.ParseDecimalLiteral(string(bytes.TrimSpace(plain))); err != nil && isNumber(plain) || err == nil && scaleOf(d, exact.Scale) > t.Scale {
			return "decimals"
		}
	}
	return ""
}

// scaleOf returns how many decimals a number has, but for the zeros that end them.
func scaleOf(d value.Decimal, scale int) int {
	_, decimals, _ := bytes.Cut(value.AppendDecimal(nil, d, scale), []byte("."))
	return len(bytes.TrimRight(decimals, "0"))
}

func (c *classifier) timeLoses(text []byte, kind sql.Kind) string {
	const isoDate, isoSecond = len("2025-01-31"), len("2025-01-31 09:15:00")
	if len(text) <= isoDate || kind == sql.Timestamp && len(text) >= isoSecond && text[isoSecond-3] == ':' &&
		(len(text) == isoSecond || text[isoSecond] == '.' && digitsEnd(text, isoSecond+1) == len(text)) {
		return ""
	}
	switch class, _, _ := c.readTime(text); {
	case class == zonedClass:
		return "its offset"
	case class == localClass && kind == sql.Date:
		return "its time of day"
	}
	return ""
}

// blameInference says of faults that the type was not the user's choice.
func blameInference(faults []connector.Fault) {
	for i, f := range faults {
		err := *sql.AsError(f.Err, sql.DataException)
		if err.Code != sql.CharacterNotInRepertoire {
			err.Message += "; the type was inferred from a sample, so declare the columns to take such values"
		}
		faults[i].Err = &err
	}
}
