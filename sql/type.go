package sql

import (
	"fmt"
	"slices"
)

// Kind is a SQL type without its modifiers.
type Kind uint8

// The numeric kinds stand in the order in which they widen implicitly.
const (
	// Unknown is the type of NULL and of a quoted literal until its context
	// gives it one. Its values are stored as text.
	Unknown Kind = iota
	Boolean
	SmallInt
	Int
	BigInt
	Numeric
	Real
	Double
	Text
	Bytea
	UUID
	Date
	Time
	Timestamp
	TimestampTZ
	Interval
	JSON
	JSONB
	// ArrayKind and StructKind are not types by themselves; see ArrayOf and StructOf.
	ArrayKind
	StructKind
	// Reg is the kind of regclass and its like: OIDs that are read and shown as names.
	Reg
)

const (
	// MaxPrecision is the number of digits that a NUMERIC can hold.
	MaxPrecision = 38
	// DefaultScale is the scale of a NUMERIC declared without one.
	DefaultScale = 9
)

// Type is a SQL type. Types compare with ==.
type Type struct {
	Kind   Kind
	Flavor Flavor
	// Precision and Scale belong to NUMERIC. Every value of a column has the
	// same scale. Precision is 0 for a NUMERIC declared without one.
	Precision, Scale int
	// Length is the n of VARCHAR(n) and CHAR(n), or 0.
	Length int
	// DroppedDigits is 6-p for TIME(p) and TIMESTAMP[TZ](p): how many digits of
	// the microseconds are rounded away.
	DroppedDigits int

	parts *parts
}

// Type returns the kind's type without modifiers.
func (k Kind) Type() Type {
	if k == Numeric {
		return Type{Kind: Numeric, Scale: DefaultScale}
	}
	return Type{Kind: k}
}

// NumericType returns NUMERIC(precision, scale).
func NumericType(precision, scale int) Type {
	return Type{Kind: Numeric, Precision: precision, Scale: scale}
}

// IsInteger reports whether k is SMALLINT, INT or BIGINT.
func (k Kind) IsInteger() bool { return k >= SmallInt && k <= BigInt }

// IsFloat reports whether k is REAL or DOUBLE PRECISION.
func (k Kind) IsFloat() bool { return k == Real || k == Double }

// IsNumber reports whether k is an integer, a float or NUMERIC.
func (k Kind) IsNumber() bool { return k >= SmallInt && k <= Double }

// IsTimestamp reports whether k is TIMESTAMP or TIMESTAMPTZ.
func (k Kind) IsTimestamp() bool { return k == Timestamp || k == TimestampTZ }

// Digits returns how many decimal digits a value of an integer or NUMERIC type
// can have.
func (t Type) Digits() int {
	switch {
	case t.Kind == SmallInt:
		return 5
	case t.Kind == Int:
		return 10
	case t.Kind == BigInt:
		return 19
	case t.Precision > 0:
		return t.Precision
	}
	return MaxPrecision
}

var kindNames = [...]string{
	Unknown:     "unknown",
	Boolean:     "boolean",
	SmallInt:    "smallint",
	Int:         "integer",
	BigInt:      "bigint",
	Numeric:     "numeric",
	Real:        "real",
	Double:      "double precision",
	Text:        "text",
	Bytea:       "bytea",
	UUID:        "uuid",
	Date:        "date",
	Time:        "time without time zone",
	Timestamp:   "timestamp without time zone",
	TimestampTZ: "timestamp with time zone",
	Interval:    "interval",
	JSON:        "json",
	JSONB:       "jsonb",
	ArrayKind:   "array",
	StructKind:  "record",
	Reg:         "oid",
}

// String returns the kind's name as PostgreSQL prints it.
func (k Kind) String() string { return kindNames[k] }

// KindNamed undoes Kind.String.
func KindNamed(name string) (Kind, bool) {
	i := slices.Index(kindNames[:], name)
	return Kind(max(i, 0)), i >= 0
}

// String returns the type's name as PostgreSQL prints it.
func (t Type) String() string {
	switch {
	case t.Flavor == Bpchar && t.Length > 0:
		return fmt.Sprintf("character(%d)", t.Length)
	case t.Flavor != Plain:
		return t.Flavor.String()
	case t.parts != nil:
		return t.nestedName()
	case t.Kind == Numeric && t.Precision > 0:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Length > 0:
		return fmt.Sprintf("character varying(%d)", t.Length)
	case t.DroppedDigits > 0 && t.Kind == Time:
		return fmt.Sprintf("time(%d) without time zone", 6-t.DroppedDigits)
	case t.DroppedDigits > 0 && t.Kind == Timestamp:
		return fmt.Sprintf("timestamp(%d) without time zone", 6-t.DroppedDigits)
	case t.DroppedDigits > 0:
		return fmt.Sprintf("timestamp(%d) with time zone", 6-t.DroppedDigits)
	}
	return t.Kind.String()
}
