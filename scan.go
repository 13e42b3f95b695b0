package streamsql

import (
	dbsql "database/sql"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// cell is one value of a result.
type cell struct {
	column *vector.Vector
	row    int
	zone   *value.Zone
}

func (c cell) text() string { return string(c.column.AppendText(nil, c.row, c.zone)) }

func (c cell) scan(dest any) error {
	pointer := reflect.ValueOf(dest)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return fmt.Errorf("cannot scan into %T, which does not point anywhere", dest)
	}
	to, null := pointer.Elem(), c.column.IsNull(c.row)
	hasParts := c.column.Type.Kind.IsNested() || c.column.Type.Kind.IsJSON()
	switch d := dest.(type) {
	case dbsql.Scanner:
		if hasParts && !null {
			return d.Scan(c.text())
		}
		return d.Scan(c.column.Value(c.row))
	case *any:
		*d = c.column.Value(c.row)
		return nil
	}
	switch kind := to.Kind(); {
	case null && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map):
		to.SetZero()
	case null:
		return errors.New("it is NULL: scan into a pointer to a pointer, or a Null of database/sql")
	case kind == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return c.scan(to.Interface())
	case kind == reflect.String:
		to.SetString(c.text())
	case to.Type() == reflect.TypeFor[[]byte]() && c.column.Type.Kind != sql.Bytea:
		to.SetBytes([]byte(c.text()))
	case hasParts:
		return c.scanParts(to)
	case !c.assign(to, c.column.Value(c.row)):
		return c.mismatch(to)
	}
	return nil
}

func (c cell) mismatch(to reflect.Value) error {
	return fmt.Errorf("cannot scan %s %s into *%s", c.column.Type, c.text(), to.Type())
}

// assign stores a value that is not NULL, and reports whether it fits.
func (c cell) assign(to reflect.Value, v any) bool {
	kind := c.column.Type.Kind
	switch from := reflect.ValueOf(v); {
	case to.Type() == reflect.TypeFor[time.Duration]() && kind == sql.Interval:
		micros, err := c.column.Intervals()[c.row].Duration()
		to.SetInt(micros * int64(time.Microsecond))
		return err == nil
	case from.Kind() == to.Kind() && from.CanConvert(to.Type()):
		to.Set(from.Convert(to.Type()))
	case kind.IsFloat():
		return assignNumber(to, strconv.FormatFloat(from.Float(), 'f', -1, 64))
	default:
		return kind.IsNumber() && assignNumber(to, c.text())
	}
	return true
}

func assignNumber(to reflect.Value, text string) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	isWhole := strings.Trim(fraction, "0") == ""
	switch {
	case to.CanInt():
		n, err := strconv.ParseInt(whole, 10, to.Type().Bits())
		to.SetInt(n)
		return err == nil && isWhole
	case to.CanUint():
		n, err := strconv.ParseUint(whole, 10, to.Type().Bits())
		to.SetUint(n)
		return err == nil && isWhole
	case to.CanFloat():
		x, err := strconv.ParseFloat(text, to.Type().Bits())
		to.SetFloat(x)
		return err == nil
	}
	return false
}
