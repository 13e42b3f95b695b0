package vector

import (
	"database/sql/driver"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Value returns a row as a Go value, for a scalar of one of the types that database/sql uses:
//
//	nil        NULL
//	bool       BOOLEAN
//	int64      SMALLINT, INT, BIGINT
//	float64    REAL, DOUBLE PRECISION
//	[]byte     BYTEA, copied
//	time.Time  DATE, TIMESTAMP[TZ], in UTC
//	string     TEXT, and the text of NUMERIC, UUID, TIME, INTERVAL and JSON[B]
//	[]any      an array
//	map[string]any  a struct
func (v *Vector) Value(row int) any {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return nil
	case kind == sql.Boolean:
		return v.Bools()[row]
	case kind.IsInteger():
		return v.Ints()[row]
	case kind.IsFloat():
		return v.Floats()[row]
	case kind == sql.Bytea:
		strings := v.Bytes()
		return append([]byte{}, strings.At(row)...)
	case kind == sql.Date:
		return time.UnixMicro(v.Ints()[row] * value.Day).UTC()
	case kind.IsTimestamp():
		return time.UnixMicro(v.Ints()[row]).UTC()
	case kind.IsNested():
		t := v.Slice(row, row+1).tree()
		return t.value(0)
	}
	return string(v.AppendText(nil, row, nil))
}

// FromValue returns a vector of one row, of the type that suits a Go value. Like
// quoted literals and NULL, strings and nil have the type Unknown.
func FromValue(x any) (*Vector, error) {
	t, err := typeOfValue(x, 0)
	if err != nil {
		return nil, err
	}
	b := NewBuilder(t, 1)
	if err := b.AppendValue(x, nil); err != nil {
		return nil, err
	}
	return b.Finish(), nil
}

// AppendValue adds a Go value: nil, a bool, number, string, []byte, [16]byte,
// time.Time or time.Duration, a type defined as one, a pointer to one, or a
// driver.Valuer. An array takes a slice, a struct a struct, a map or a slice, and JSON[B]
// whatever encoding/json can write. On error it adds nothing.
//
// A string is read as by AppendText. A number must fit, and be whole if the type
// is an integer. A time.Time gives a TIMESTAMPTZ its instant, and the types
// without a zone its own clock's reading.
func (b *Builder) AppendValue(x any, zone *value.Zone) error {
	if kind := b.Type.Kind; kind.IsNested() || kind.IsJSON() || kind == sql.Unknown {
		if v, ok := composite(x); ok {
			return b.appendComposite(x, v, zone)
		}
	}
	if reg, ok := x.(RegValue); ok && b.Type.Kind == sql.Reg {
		b.AppendReg(reg.OID, reg.Name)
		return nil
	}
	given, natural, err := plain(x)
	if err != nil {
		return err
	}
	kind := b.Type.Kind
	var buf [32]byte
	switch given := given.(type) {
	case nil:
		b.AppendNull()
		return nil
	case string:
		return b.AppendText([]byte(given), zone)
	case []byte:
		if kind == sql.Bytea || kind == sql.UUID && len(given) == uuidSize {
			b.Bytes.Append(given)
			return nil
		}
		return b.AppendText(given, zone)
	case bool:
		if kind == sql.Boolean {
			return push(&b.Bools, given, nil)
		}
	case int64:
		if least, most := value.IntRange(kind); kind.IsInteger() && given >= least && given <= most {
			return push(&b.Ints, given, nil)
		}
		if kind.IsNumber() {
			return b.AppendText(strconv.AppendInt(buf[:0], given, 10), zone)
		}
	case uint64:
		if kind.IsNumber() {
			return b.AppendText(strconv.AppendUint(buf[:0], given, 10), zone)
		}
	case float64:
		if kind == sql.Double {
			return push(&b.Floats, given, nil)
		}
		if kind.IsNumber() {
			return b.AppendText(appendPlainFloat(buf[:0], given, natural.Kind, kind), zone)
		}
	case time.Duration:
		if kind == sql.Interval {
			return push(&b.Intervals, value.Interval{Micros: given.Microseconds()}, nil)
		}
	case time.Time:
		if kind == sql.Date || kind == sql.Time || kind.IsTimestamp() {
			return b.appendTime(given)
		}
	}
	if kind.IsJSON() {
		return b.appendMarshaled(given)
	}
	return cannotStore(x, b.Type)
}

func cannotStore(x any, t sql.Type) error {
	return sql.Errorf(sql.DatatypeMismatch, "a Go value of type %T cannot be stored as %s", x, t)
}

// appendPlainFloat writes f without an exponent: exactly for an integer, and
// otherwise as the shortest text for its own width, so that 0.1 stays 0.1.
func appendPlainFloat(dst []byte, f float64, from, to sql.Kind) []byte {
	switch {
	case to.IsInteger() && f == math.Trunc(f):
		return strconv.AppendFloat(dst, f, 'f', 0, 64)
	case from == sql.Real:
		return strconv.AppendFloat(dst, f, 'f', -1, 32)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

func (b *Builder) appendTime(t time.Time) error {
	seconds := t.Unix()
	if b.Type.Kind != sql.TimestampTZ {
		_, offset := t.Zone()
		seconds += int64(offset)
	}
	if seconds < value.MinTimestamp/value.Second || seconds > value.MaxTimestamp/value.Second {
		return outOfRange(b.Type)
	}
	micros := seconds*value.Second + int64(t.Nanosecond()/nanosPerMicro)
	switch date, clock := value.SplitTimestamp(micros); b.Type.Kind {
	case sql.Date:
		return push(&b.Ints, date, nil)
	case sql.Time:
		micros = clock
	}
	return push(&b.Ints, value.RoundToPrecision(micros, b.Type), nil)
}

func outOfRange(t sql.Type) error {
	if t.Kind == sql.Date {
		return sql.Errorf(sql.DatetimeFieldOverflow, "date out of range")
	}
	return sql.Errorf(sql.DatetimeFieldOverflow, "timestamp out of range")
}

// plain reduces x to nil or a bool, int64, uint64, float64, string, []byte,
// time.Time or time.Duration, and returns the SQL type that suits it.
func plain(x any) (any, sql.Type, error) {
	v := reflect.ValueOf(x)
	if x == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, sql.Unknown.Type(), nil
	}
	switch valuer := x.(type) {
	case string:
		return x, sql.Unknown.Type(), nil
	case time.Time:
		return x, sql.TimestampTZ.Type(), nil
	case time.Duration:
		return x, sql.Interval.Type(), nil
	case driver.Valuer:
		result, err := valuer.Value()
		if err != nil {
			return nil, sql.Type{}, fmt.Errorf("%T: %w", x, err)
		}
		if reflect.TypeOf(result) != v.Type() {
			return plain(result)
		}
		v = reflect.ValueOf(result)
	}
	return underlying(v)
}

// underlying is plain for a value that is known only by its kind.
func underlying(v reflect.Value) (any, sql.Type, error) {
	switch v.Kind() {
	case reflect.Pointer:
		return plain(v.Elem().Interface())
	case reflect.Bool:
		return v.Bool(), sql.Boolean.Type(), nil
	case reflect.Int8, reflect.Int16:
		return v.Int(), sql.SmallInt.Type(), nil
	case reflect.Int32:
		return v.Int(), sql.Int.Type(), nil
	case reflect.Int, reflect.Int64:
		return v.Int(), sql.BigInt.Type(), nil
	case reflect.Uint8, reflect.Uint16:
		return int64(v.Uint()), sql.Int.Type(), nil
	case reflect.Uint, reflect.Uint32, reflect.Uint64:
		if v.Uint() > math.MaxInt64 {
			return v.Uint(), sql.NumericType(20, 0), nil
		}
		return int64(v.Uint()), sql.BigInt.Type(), nil
	case reflect.Float32:
		return v.Float(), sql.Real.Type(), nil
	case reflect.Float64:
		return v.Float(), sql.Double.Type(), nil
	case reflect.String:
		return v.String(), sql.Unknown.Type(), nil
	case reflect.Slice:
		if v.Type().Elem().Kind() != reflect.Uint8 {
			break
		}
		if v.IsNil() {
			return nil, sql.Unknown.Type(), nil
		}
		return v.Bytes(), sql.Bytea.Type(), nil
	case reflect.Array:
		if uuid := reflect.TypeFor[[uuidSize]byte](); v.CanConvert(uuid) {
			id := v.Convert(uuid).Interface().([uuidSize]byte)
			return id[:], sql.UUID.Type(), nil
		}
	case reflect.Struct:
		if instant := reflect.TypeFor[time.Time](); v.CanConvert(instant) {
			return plain(v.Convert(instant).Interface())
		}
	}
	return nil, sql.Type{}, noSQLType(v.Type())
}

func noSQLType(t reflect.Type) error {
	return sql.Errorf(sql.DatatypeMismatch, "a Go value of type %s has no SQL type", t)
}
