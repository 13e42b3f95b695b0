package gofunc

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// column is an argument or a result.
type column struct {
	sql.Type
	// pointee is nil unless the Go type is a pointer.
	pointee reflect.Type
	// field is the argument's place in a struct, or -1.
	field int
}

var (
	timeType = reflect.TypeFor[time.Time]()
	kinds    = map[reflect.Kind]sql.Kind{
		reflect.Bool: sql.Boolean, reflect.Int16: sql.SmallInt, reflect.Int32: sql.Int, reflect.Int64: sql.BigInt, reflect.Int: sql.BigInt,
		reflect.Float32: sql.Real, reflect.Float64: sql.Double, reflect.String: sql.Text,
	}
)

func columnOf(goType reflect.Type) (column, error) {
	c, t := column{field: -1}, goType
	if t.Kind() == reflect.Pointer {
		t, c.pointee = t.Elem(), t.Elem()
	}
	kind, ok := kinds[t.Kind()]
	switch {
	case t == timeType:
		kind = sql.TimestampTZ
	case t == reflect.TypeFor[time.Duration]():
		kind = sql.Interval
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		kind = sql.Bytea
	case !ok:
		return c, fmt.Errorf("%s has no SQL type", goType)
	}
	c.Type = kind.Type()
	return c, nil
}

type parameters []column

func parametersOf(t reflect.Type) (parameters, error) {
	if t.Kind() != reflect.Struct || t == timeType {
		c, err := columnOf(t)
		return parameters{c}, err
	}
	params := make(parameters, t.NumField())
	for i := range params {
		var err error
		if params[i], err = columnOf(t.Field(i).Type); err != nil {
			return nil, err
		}
		if params[i].field = i; !t.Field(i).IsExported() {
			return nil, fmt.Errorf("field %s of its input is not exported", t.Field(i).Name)
		}
	}
	return params, nil
}

func (p parameters) types() []sql.Type {
	types := make([]sql.Type, len(p))
	for i, c := range p {
		types[i] = c.Type
	}
	return types
}

// read returns each row's input, and skips the rows with a NULL that it cannot hold.
func read[In any](r *run, params parameters, args []*vector.Vector) []In {
	in := make([]In, r.n)
	for i, c := range params {
		c.read(r, reflect.ValueOf(in), args[i])
	}
	return in
}

func (c column) read(r *run, rows reflect.Value, v *vector.Vector) {
	var pointees reflect.Value
	if c.pointee != nil {
		pointees = reflect.MakeSlice(reflect.SliceOf(c.pointee), r.n, r.n)
	}
	set := c.setter(r, v)
	for row := range r.n {
		to := rows.Index(row)
		if c.field >= 0 {
			to = to.Field(c.field)
		}
		switch null := v.IsNull(row); {
		case null && c.pointee == nil:
			r.skip(row)
		case null:
		case c.pointee == nil:
			set(to, row)
		default:
			set(pointees.Index(row), row)
			to.Set(pointees.Index(row).Addr())
		}
	}
}

// setter returns a function that copies a row of v. Strings are cut from one copy of all.
func (c column) setter(r *run, v *vector.Vector) func(to reflect.Value, row int) {
	switch c.Kind {
	case sql.Boolean:
		values := v.Bools()
		return func(to reflect.Value, row int) { to.SetBool(values[row]) }
	case sql.Real, sql.Double:
		values := v.Floats()
		return func(to reflect.Value, row int) { to.SetFloat(values[row]) }
	case sql.Text:
		at := v.Bytes().Offsets
		all := string(v.Bytes().Data[at[0]:at[r.n]])
		return func(to reflect.Value, row int) { to.SetString(all[at[row]-at[0] : at[row+1]-at[0]]) }
	case sql.Bytea:
		at := v.Bytes().Offsets
		all := bytes.Clone(v.Bytes().Data[at[0]:at[r.n]])
		return func(to reflect.Value, row int) { to.SetBytes(slices.Clip(all[at[row]-at[0] : at[row+1]-at[0]])) }
	case sql.TimestampTZ:
		values := v.Ints()
		return func(to reflect.Value, row int) {
			*to.Addr().Interface().(*time.Time) = time.UnixMicro(values[row]).UTC()
		}
	case sql.Interval:
		values := v.Intervals()
		return func(to reflect.Value, row int) {
			if d, ok := duration(values[row]); ok {
				to.SetInt(int64(d))
			} else if r.valid.Get(row) {
				r.fail(row, sql.Errorf(sql.DatetimeFieldOverflow, "interval is out of range for time.Duration"))
			}
		}
	}
	values := v.Ints()
	return func(to reflect.Value, row int) { to.SetInt(values[row]) }
}

func duration(x value.Interval) (time.Duration, bool) {
	micros, fits := value.DecimalFromProduct(30*int64(x.Months)+int64(x.Days), value.Day).Add(value.DecimalFromInt(x.Micros)).Int64()
	const longest = math.MaxInt64 / int64(time.Microsecond)
	return time.Duration(micros) * time.Microsecond, fits && micros >= -longest && micros <= longest
}

// write returns a vector of the valid rows' results, and NULL for the others.
func (c column) write(r *run, rows reflect.Value) *vector.Vector {
	b := vector.NewBuilder(c.Type, r.n)
	for row := range r.n {
		x := reflect.Indirect(rows.Index(row))
		if !r.valid.Get(row) || !x.IsValid() {
			b.AppendNull()
		} else if err := c.append(b, x); err != nil {
			r.fail(row, err)
			b.AppendNull()
		}
	}
	return b.Finish()
}

func (c column) append(b *vector.Builder, x reflect.Value) error {
	switch c.Kind {
	case sql.Boolean:
		b.Bools = append(b.Bools, x.Bool())
	case sql.Real, sql.Double:
		b.Floats = append(b.Floats, x.Float())
	case sql.Text:
		text := x.String()
		if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
			return errors.New("the result is not valid UTF-8, or has a zero byte")
		}
		b.Bytes.Data = append(b.Bytes.Data, text...)
		b.Bytes.EndRow()
	case sql.Bytea:
		b.Bytes.Append(x.Bytes())
	case sql.TimestampTZ:
		t := x.Addr().Interface().(*time.Time)
		if t.Before(time.UnixMicro(value.MinTimestamp)) || t.After(time.UnixMicro(value.MaxTimestamp)) {
			return sql.Errorf(sql.DatetimeFieldOverflow, "timestamp out of range")
		}
		b.Ints = append(b.Ints, t.UnixMicro())
	case sql.Interval:
		b.Intervals = append(b.Intervals, value.Interval{Micros: time.Duration(x.Int()).Microseconds()})
	default:
		b.Ints = append(b.Ints, x.Int())
	}
	return nil
}
