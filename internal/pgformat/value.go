package pgformat

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Format is the protocol's code for how a value is written.
type Format = int16

// The formats.
const (
	Text   Format = 0
	Binary Format = 1
)

// The binary formats count time from the start of the year 2000.
const (
	epochDate      = 10957
	epochTimestamp = epochDate * value.Day
)

// jsonbVersion comes before the text of a JSONB in the binary format.
const jsonbVersion = 1

// Parameter reads the value of a parameter into a vector of one row. Nil data is NULL.
//
// Like a literal it is not fitted to the modifiers of t, since only an assignment may round
// a value or refuse it for its length. So a NUMERIC has the digits with which it was written.
func Parameter(t sql.Type, f Format, data []byte, zone *value.Zone) (*vector.Vector, error) {
	if f != Text && f != Binary {
		return nil, sql.Errorf(sql.InvalidParameterValue, "unsupported format code: %d", f)
	}
	if data == nil {
		return vector.Nulls(t, 1), nil
	}
	if f == Text {
		if err := vector.CheckEncoding(data); err != nil {
			return nil, err
		}
	}
	// Most keys are of this kind, and a decoder would take a twentieth of the time to read their row.
	if f == Text && t.Kind.IsInteger() && t == t.Kind.Type() {
		n, err := value.ParseInt(data, t.Kind)
		return vector.Of(t, []int64{n}, nil), err
	}
	if leaf, _ := leafOf(t); !leaf.Kind.IsNested() {
		leaf.Length, leaf.DroppedDigits = 0, 0
		if leaf.Kind == sql.Numeric {
			var err error
			if leaf, err = narrowestNumeric(t, f, data); err != nil {
				return nil, err
			}
		}
		t = t.Map(func(sql.Type) sql.Type { return leaf })
	}
	d := newDecoder(t, f, zone, 1)
	if err := d.add(data); err != nil {
		return nil, err
	}
	return d.finish(1), nil
}

// narrowestNumeric returns the type that holds a number, or each number of an array, as it
// was written.
func narrowestNumeric(t sql.Type, f Format, data []byte) (sql.Type, error) {
	var whole, scale int
	d := newDecoder(t, f, nil, 1)
	leaf := d
	for len(leaf.parts) > 0 {
		leaf = leaf.parts[0]
	}
	leaf.read = func(data []byte) (err error) {
		if f == Binary {
			if data, err = appendNumericText(nil, data); err != nil {
				return err
			}
		}
		_, own, err := value.ParseDecimalLiteral(string(data))
		whole, scale = max(whole, own.Precision-own.Scale), max(scale, own.Scale)
		return err
	}
	err := d.add(data)
	return sql.NumericType(min(max(whole+scale, 1), sql.MaxPrecision), scale), err
}
