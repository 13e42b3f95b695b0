package streamsql

import (
	"cmp"
	"database/sql/driver"
	"io"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/sql"
)

// sqlRows is Rows for database/sql.
type sqlRows struct{ *Rows }

func (r sqlRows) Close() error {
	r.Rows.Close()
	return nil
}

func (r sqlRows) Next(dest []driver.Value) (err error) {
	defer sql.RecoverAs(&err)
	if !r.Rows.Next() {
		return cmp.Or(r.err, io.EOF)
	}
	for i, column := range r.batch.Columns {
		dest[i] = cell{column, r.row, r.zone}.driverValue()
	}
	return nil
}

// ColumnTypeDatabaseTypeName gives the names that drivers for PostgreSQL do, such as INT4 and _TEXT.
func (r sqlRows) ColumnTypeDatabaseTypeName(i int) string {
	oid := pgformat.Describe(r.columns[i].Type).OID
	for _, t := range pgformat.Types {
		switch oid {
		case t.OID:
			return strings.ToUpper(t.Name)
		case t.ArrayOID:
			return "_" + strings.ToUpper(t.Name)
		}
	}
	return ""
}

func (r sqlRows) ColumnTypeScanType(i int) reflect.Type {
	switch kind := r.columns[i].Type.Kind; {
	case kind == sql.Boolean:
		return reflect.TypeFor[bool]()
	case kind.IsInteger():
		return reflect.TypeFor[int64]()
	case kind.IsFloat():
		return reflect.TypeFor[float64]()
	case kind == sql.Bytea || kind.IsJSON():
		return reflect.TypeFor[[]byte]()
	case kind == sql.Date || kind.IsTimestamp():
		return reflect.TypeFor[time.Time]()
	}
	return reflect.TypeFor[string]()
}

func (r sqlRows) ColumnTypeLength(i int) (int64, bool) {
	if t := r.columns[i].Type; t.Kind == sql.Text || t.Kind == sql.Bytea {
		return cmp.Or(int64(t.Length), math.MaxInt64), true
	}
	return 0, false
}

func (r sqlRows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if t := r.columns[i].Type; t.Kind == sql.Numeric {
		return int64(t.Digits()), int64(t.Scale), true
	}
	return 0, 0, false
}

// driverValue gives JSON as bytes, which are what a json.RawMessage and most Scanners for it take.
func (c cell) driverValue() driver.Value {
	switch kind := c.column.Type.Kind; {
	case c.column.IsNull(c.row):
		return nil
	case kind.IsJSON():
		return c.column.AppendText(nil, c.row, c.zone)
	case kind.IsNested():
		return c.text()
	}
	return c.column.Value(c.row)
}
