package vector

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/sql"
)

// modifierKey names the field metadata that holds what an Arrow type cannot say:
// the n of VARCHAR(n), the p of TIME(p) and TIMESTAMP[TZ](p), or 0 for a NUMERIC
// declared without a precision, or that a string is json or jsonb.
const modifierKey = "streamsql.modifier"

const (
	uuidSize = 16
	// microDigits is the precision of a time without a modifier.
	microDigits = 6
)

var arrowTypes = [...]arrow.DataType{
	sql.Unknown:     arrow.BinaryTypes.LargeString,
	sql.Boolean:     arrow.FixedWidthTypes.Boolean,
	sql.SmallInt:    arrow.PrimitiveTypes.Int16,
	sql.Int:         arrow.PrimitiveTypes.Int32,
	sql.BigInt:      arrow.PrimitiveTypes.Int64,
	sql.Real:        arrow.PrimitiveTypes.Float32,
	sql.Double:      arrow.PrimitiveTypes.Float64,
	sql.Text:        arrow.BinaryTypes.LargeString,
	sql.Bytea:       arrow.BinaryTypes.LargeBinary,
	sql.UUID:        &arrow.FixedSizeBinaryType{ByteWidth: uuidSize},
	sql.Date:        arrow.FixedWidthTypes.Date32,
	sql.Time:        arrow.FixedWidthTypes.Time64us,
	sql.Timestamp:   &arrow.TimestampType{Unit: arrow.Microsecond},
	sql.TimestampTZ: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	sql.Interval:    arrow.FixedWidthTypes.MonthDayNanoInterval,
	sql.JSON:        arrow.BinaryTypes.LargeString,
	sql.JSONB:       arrow.BinaryTypes.LargeString,
}

func arrowType(t sql.Type) arrow.DataType {
	switch {
	case t.Kind.IsNested():
		return nestedArrowType(t)
	case t.Kind == sql.Reg:
		return arrowTypes[sql.Text]
	case t.Kind == sql.Numeric:
		return &arrow.Decimal128Type{Precision: int32(t.Digits()), Scale: int32(t.Scale)}
	}
	return arrowTypes[t.Kind]
}

// ArrowField returns the nullable field that describes a column. TypeOf gives t
// back, except that Unknown becomes TEXT.
func ArrowField(name string, t sql.Type) arrow.Field {
	field := arrow.Field{Name: name, Type: arrowType(t), Nullable: true}
	modifier := "0"
	switch {
	case t.Length > 0:
		modifier = strconv.Itoa(t.Length)
	case t.DroppedDigits > 0:
		modifier = strconv.Itoa(microDigits - t.DroppedDigits)
	case t.Kind.IsJSON():
		modifier = t.String()
	case t.Kind != sql.Numeric || t.Precision > 0:
		return field
	}
	field.Metadata = arrow.NewMetadata([]string{modifierKey}, []string{modifier})
	return field
}

// TypeOf returns the SQL type of a field. Beside the types that ArrowField gives,
// it knows strings, binaries and lists with 32-bit offsets, lists of a fixed size,
// maps, timestamps in any unit, and the extension type for JSON.
func TypeOf(field arrow.Field) (sql.Type, error) {
	t, ok := sqlType(field.Type)
	if !ok {
		return t, sql.Errorf(sql.FeatureNotSupported, "Arrow type %s of column %q is not supported", field.Type, field.Name)
	}
	text, ok := field.Metadata.GetValue(modifierKey)
	if !ok {
		return t, nil
	}
	switch n, err := strconv.Atoi(text); {
	case t.Kind == sql.Text && text == sql.JSON.String():
		t.Kind = sql.JSON
	case t.Kind == sql.Text && text == sql.JSONB.String():
		t.Kind = sql.JSONB
	case err == nil && t.Kind == sql.Text && n > 0:
		t.Length = n
	case err == nil && t.Kind == sql.Numeric && n == 0:
		t.Precision = 0
	case err == nil && (t.Kind == sql.Time || t.Kind.IsTimestamp()) && n >= 0 && n <= microDigits:
		t.DroppedDigits = microDigits - n
	default:
		return t, sql.Errorf(sql.InvalidParameterValue, "invalid modifier %q for type %s of column %q", text, t, field.Name)
	}
	return t, nil
}

func sqlType(dt arrow.DataType) (sql.Type, bool) {
	switch dt := dt.(type) {
	case *arrow.Decimal128Type:
		return sql.NumericType(int(dt.Precision), int(dt.Scale)), dt.Scale >= 0 && dt.Scale <= sql.MaxPrecision
	case *arrow.TimestampType:
		if dt.TimeZone == "" {
			return sql.Timestamp.Type(), true
		}
		return sql.TimestampTZ.Type(), true
	case *arrow.StringType, *arrow.LargeStringType:
		return sql.Text.Type(), true
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType, *arrow.MapType:
		return listType(dt.(arrow.ListLikeType).ElemField())
	case *arrow.StructType:
		return structType(dt)
	case arrow.ExtensionType:
		return sql.JSON.Type(), dt.ExtensionName() == "arrow.json"
	case *arrow.BinaryType:
		return sql.Bytea.Type(), true
	}
	for kind, known := range arrowTypes {
		if known != nil && known.ID() == dt.ID() && arrow.TypeEqual(known, dt) {
			return sql.Kind(kind).Type(), true
		}
	}
	return sql.Type{}, false
}
