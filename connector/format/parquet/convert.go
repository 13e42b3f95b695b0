package parquet

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// conversion gives a vector another type. A value that does not fit becomes NULL.
type conversion func(v *vector.Vector, bad faultFunc) *vector.Vector

// checked returns a vector without the values that its type cannot have.
func checked(v *vector.Vector, bad faultFunc) *vector.Vector {
	switch kind := v.Type.Kind; {
	case kind == sql.Date:
		return within(v, v.Type, value.MinDate, value.MaxDate, bad)
	case kind == sql.Time:
		return within(v, v.Type, 0, value.Day, bad)
	case kind.IsTimestamp():
		return within(v, v.Type, value.MinTimestamp, value.MaxTimestamp, bad)
	case kind == sql.Numeric:
		return rescaled(v, v.Type, v.Decimals(), v.Type.Scale, bad)
	case kind == sql.Text && v.CheckText() != nil:
		texts, out := v.Bytes(), vector.NewBuilder(v.Type, v.Len())
		return build(v, out, bad, func(row int) error {
			err := vector.CheckEncoding(texts.At(row))
			if err == nil {
				out.Bytes.Append(texts.At(row))
			}
			return err
		})
	}
	return v
}

// build has add convert each row that is not NULL, or else add nothing.
func build(v *vector.Vector, out *vector.Builder, bad faultFunc, add func(row int) error) *vector.Vector {
	for row := range v.Len() {
		if v.IsNull(row) {
			out.AppendNull()
		} else if err := add(row); err != nil {
			out.AppendNull()
			bad(row, err)
		}
	}
	return out.Finish()
}

// within gives integers a type that has a range.
func within(v *vector.Vector, t sql.Type, least, most int64, bad faultFunc) *vector.Vector {
	ints := v.Ints()
	if !slices.ContainsFunc(ints, func(x int64) bool { return x < least || x > most }) {
		return v.With(t, v.Valid)
	}
	out := vector.NewBuilder(t, len(ints))
	return build(v, out, bad, func(row int) error {
		switch x := ints[row]; {
		case x >= least && x <= most:
			out.Ints = append(out.Ints, x)
			return nil
		case t.Kind.IsInteger():
			return sql.Errorf(sql.NumericValueOutOfRange, "value %d is out of range for type %s", x, t)
		}
		return sql.Errorf(sql.DatetimeFieldOverflow, "value out of range for type %s", t)
	})
}

// rescaled makes a NUMERIC of a vector's decimals.
func rescaled(v *vector.Vector, t sql.Type, decimals []value.Decimal, scale int, bad faultFunc) *vector.Vector {
	digits := t.Digits()
	if scale == t.Scale && !slices.ContainsFunc(decimals, func(d value.Decimal) bool { return !d.Fits(digits) }) {
		return vector.Of(t, decimals, v.Valid)
	}
	out := vector.NewBuilder(t, len(decimals))
	return build(v, out, bad, func(row int) error {
		d, ok := decimals[row].Rescale(scale, t.Scale)
		if !ok || !d.Fits(digits) {
			return value.DecimalOverflow(t)
		}
		out.Decimals = append(out.Decimals, d)
		return nil
	})
}

// conversion chooses that between two scalar types.
func (f *Format) conversion(own, want sql.Type) conversion {
	switch from, to := own.Kind, want.Kind; {
	case own == want, from == sql.Real && to == sql.Double:
		return func(v *vector.Vector, _ faultFunc) *vector.Vector { return v.With(want, v.Valid) }
	case from.IsInteger() && to.IsInteger():
		least, most := value.IntRange(to)
		return func(v *vector.Vector, bad faultFunc) *vector.Vector { return within(v, want, least, most, bad) }
	case from.IsInteger() && to == sql.Double:
		return func(v *vector.Vector, _ faultFunc) *vector.Vector {
			return mapped(want, v.Ints(), v.Valid, func(x int64) float64 { return float64(x) })
		}
	case from.IsInteger() && to == sql.Numeric:
		return func(v *vector.Vector, bad faultFunc) *vector.Vector {
			return rescaled(v, want, mapped(want, v.Ints(), nil, value.DecimalFromInt).Decimals(), 0, bad)
		}
	case from == sql.Numeric && to == sql.Numeric:
		return func(v *vector.Vector, bad faultFunc) *vector.Vector {
			return rescaled(v, want, v.Decimals(), own.Scale, bad)
		}
	case from == sql.Numeric && to == sql.Double:
		return func(v *vector.Vector, _ faultFunc) *vector.Vector {
			return mapped(want, v.Decimals(), v.Valid, func(d value.Decimal) float64 { return d.Float64(own.Scale) })
		}
	case (from == sql.Numeric || from.IsFloat()) && to.IsInteger():
		return whole(want)
	case column.IsDated(from) && column.IsDated(to):
		return f.moments(from, want)
	case to == sql.Text:
		parse := f.parse(want)
		return func(v *vector.Vector, bad faultFunc) *vector.Vector {
			return parse(v.ToText(value.NewZone(f.location)), bad)
		}
	}
	return f.asJSON(want)
}

// whole makes integers of the numbers that have no fraction. Some writers have only floats for
// integers with NULLs among them.
func whole(want sql.Type) conversion {
	least, most := value.IntRange(want.Kind)
	return func(v *vector.Vector, bad faultFunc) *vector.Vector {
		out := vector.NewBuilder(want, v.Len())
		var text []byte
		return build(v, out, bad, func(row int) error {
			if v.Type.Kind.IsFloat() {
				if x := v.Floats()[row]; x == math.Trunc(x) && x >= float64(least) && x < float64(most)+1 {
					out.Ints = append(out.Ints, int64(x))
					return nil
				}
			}
			text = v.AppendText(text[:0], row, nil)
			if digits, fraction, _ := bytes.Cut(text, []byte(".")); len(bytes.TrimLeft(fraction, "0")) == 0 {
				return out.AppendText(digits, nil)
			}
			return out.AppendText(text, nil)
		})
	}
}

// moments converts among dates and timestamps as a cast does, in the source's zone.
func (f *Format) moments(from sql.Kind, want sql.Type) conversion {
	return func(v *vector.Vector, bad faultFunc) *vector.Vector {
		zone := value.NewZone(f.location)
		return checked(mapped(want, v.Ints(), v.Valid, func(x int64) int64 {
			if from == sql.Date {
				x *= value.Day
			}
			x = max(value.MinTimestamp, min(x, value.MaxTimestamp)) // there may be anything under a NULL
			switch zoned := from == sql.TimestampTZ; {
			case zoned && want.Kind != sql.TimestampTZ:
				x = zone.ToLocal(x)
			case !zoned && want.Kind == sql.TimestampTZ:
				x = zone.ToUTC(x)
			}
			if want.Kind == sql.Date {
				x, _ = value.SplitTimestamp(x)
				return x
			}
			return value.RoundToPrecision(x, want)
		}), bad)
	}
}

// parse reads texts in a type's input form.
func (f *Format) parse(want sql.Type) conversion {
	return func(v *vector.Vector, bad faultFunc) *vector.Vector {
		texts, out, zone := v.Bytes(), vector.NewBuilder(want, v.Len()), value.NewZone(f.location)
		return build(v, out, bad, func(row int) error { return out.AppendText(texts.At(row), zone) })
	}
}

// asJSON reads each value as it would be read from a JSON record.
func (f *Format) asJSON(want sql.Type) conversion {
	decoder, unfit := f.json.NewDecoder(column.Schema([]sql.StructField{{Name: "v", Type: want}}), nil)
	return func(v *vector.Vector, bad faultFunc) *vector.Vector {
		if unfit != nil {
			return must(nil, unfit)
		}
		values, packer := v.ToJSON(value.NewZone(f.location)), column.Packer{Header: []byte(`{"v":`)}
		records, _ := packer.Pack(v.Len(), func(dst []byte, row int) ([]byte, int, error) {
			return append(appendJSON(dst, values, row), '}'), 0, nil
		})
		rows, err := decoder.Decode(context.Background(), records, []int{0})
		if err != nil {
			return must(nil, err)
		}
		for _, fault := range rows.Faults {
			bad(fault.Row, fault.Err)
		}
		return must(vector.FromArrow(rows.Columns[0], want))
	}
}
