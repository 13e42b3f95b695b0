package vector

import (
	"cmp"
	"database/sql/driver"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func (t *tree) value(row int) any {
	switch {
	case t.IsNull(row) || !t.Type.Kind.IsNested():
		return t.Value(row)
	case t.Type.Kind == sql.ArrayKind:
		from, to := t.span(row)
		elements := make([]any, to-from)
		for i := range elements {
			elements[i] = t.children[0].value(from + i)
		}
		return elements
	}
	fields := make(map[string]any, len(t.children))
	for i, f := range t.Type.Fields() {
		fields[f.Name] = t.children[i].value(row)
	}
	return fields
}

// GoField is an exported field of a Go struct, under the name that its json tag gives it.
type GoField struct {
	Name  string
	Index []int
}

var goFields sync.Map // of reflect.Type to []GoField

// GoFields returns the fields of a Go struct, with those of embedded structs in their place.
func GoFields(t reflect.Type) []GoField {
	if known, ok := goFields.Load(t); ok {
		return known.([]GoField)
	}
	var fields []GoField
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && f.Type.Kind() == reflect.Struct && name == "":
			for _, inner := range GoFields(f.Type) {
				fields = append(fields, GoField{inner.Name, slices.Concat(f.Index, inner.Index)})
			}
		case f.IsExported() && name != "-":
			fields = append(fields, GoField{cmp.Or(name, f.Name), f.Index})
		}
	}
	goFields.Store(t, fields)
	return fields
}

// composite returns the slice, array, map or struct that x is or points to, unless x
// stands for a scalar.
func composite(x any) (reflect.Value, bool) {
	v := reflect.ValueOf(x)
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if _, isValuer := x.(driver.Valuer); isValuer {
		return v, false
	}
	switch v.Kind() {
	case reflect.Map:
		return v, true
	case reflect.Slice:
		return v, v.Type().Elem().Kind() != reflect.Uint8
	case reflect.Array:
		return v, !v.CanConvert(reflect.TypeFor[[uuidSize]byte]())
	case reflect.Struct:
		return v, !v.CanConvert(reflect.TypeFor[time.Time]())
	}
	return v, false
}

func isNil(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil()
}

// maxGoDepth bounds how deeply the value of a parameter nests, which may be without end.
const maxGoDepth = 32

// typeOfValue returns the type that suits a Go value.
func typeOfValue(x any, depth int) (sql.Type, error) {
	v, ok := composite(x)
	switch _, isRaw := x.(json.RawMessage); {
	case isRaw, ok && isNil(v):
		return sql.Unknown.Type(), nil
	case !ok:
		_, t, err := plain(x)
		return t, err
	case depth == maxGoDepth:
		return sql.Type{}, sql.Errorf(sql.StatementTooComplex, "a Go value is nested more than %d levels deep", maxGoDepth)
	case v.Kind() == reflect.Map:
		return sql.JSONB.Type(), nil
	case v.Kind() == reflect.Struct:
		return typeOfStruct(v, depth)
	}
	var element sql.Type
	for i := range v.Len() {
		t, err := typeOfValue(v.Index(i).Interface(), depth+1)
		if err != nil {
			return t, err
		}
		element = widerType(element, t)
	}
	return sql.ArrayOf(element), nil
}

func typeOfStruct(v reflect.Value, depth int) (sql.Type, error) {
	var fields []sql.StructField
	for _, f := range GoFields(v.Type()) {
		t, err := typeOfValue(v.FieldByIndex(f.Index).Interface(), depth+1)
		if err != nil {
			return t, err
		}
		fields = append(fields, sql.StructField{Name: f.Name, Type: t})
	}
	if fields == nil {
		return sql.Type{}, noSQLType(v.Type())
	}
	return sql.StructOf(fields), nil
}

// widerType returns a type for the values of two elements of one slice.
func widerType(a, b sql.Type) sql.Type {
	switch {
	case a == b:
	case a.Kind == sql.Unknown, a.Kind.IsNumber() && b.Kind.IsNumber() && a.Kind < b.Kind:
		return b
	case a.Kind == sql.ArrayKind && b.Kind == sql.ArrayKind:
		return sql.ArrayOf(widerType(a.Element(), b.Element()))
	case a.Kind == sql.StructKind && b.Kind == sql.StructKind && len(a.Fields()) == len(b.Fields()):
		fields := slices.Clone(a.Fields())
		for i, f := range b.Fields() {
			fields[i].Type = widerType(fields[i].Type, f.Type)
		}
		return sql.StructOf(fields)
	}
	return a
}

// appendComposite adds what composite returned for x.
func (b *Builder) appendComposite(x any, v reflect.Value, zone *value.Zone) error {
	switch isList := v.Kind() == reflect.Slice || v.Kind() == reflect.Array; {
	case isNil(v):
		b.AppendNull()
		return nil
	case b.Type.Kind.IsJSON():
		return b.appendMarshaled(x)
	case b.Type.Kind == sql.ArrayKind && isList:
		elements := NewBuilder(b.Type.Element(), v.Len())
		for i := range v.Len() {
			if err := elements.AppendValue(v.Index(i).Interface(), zone); err != nil {
				return sql.AsError(err, sql.DatatypeMismatch).Prefixed("element %d: ", i+1)
			}
		}
		b.appendKeys(elements)
		return nil
	case b.Type.Kind == sql.StructKind:
		return b.appendGoStruct(v, zone)
	}
	return cannotStore(x, b.Type)
}

func (b *Builder) appendMarshaled(x any) error {
	text, err := json.Marshal(x)
	if err != nil {
		return sql.Errorf(sql.DatatypeMismatch, "a Go value of type %T cannot be stored as %s: %v", x, b.Type, err)
	}
	return b.appendJSONText(text)
}

func (b *Builder) appendGoStruct(v reflect.Value, zone *value.Zone) error {
	given, err := b.fieldValues(v)
	if err != nil {
		return err
	}
	fields := fieldBuilders(b.Type)
	for i, field := range fields {
		if err := field.AppendValue(given[i], zone); err != nil {
			return sql.AsError(err, sql.DatatypeMismatch).Prefixed("field %q: ", b.Type.Fields()[i].Name)
		}
	}
	b.appendKeys(fields...)
	return nil
}

// fieldValues returns a value for each field: by name from a struct or a map, or by
// position from a slice.
func (b *Builder) fieldValues(v reflect.Value) (given []any, err error) {
	given = make([]any, len(b.Type.Fields()))
	taken := make([]bool, len(given))
	set := func(name string, x reflect.Value) {
		switch i := b.Type.FieldIndex(name); {
		case i < 0:
			err = sql.Errorf(sql.UndefinedColumn, "type %s has no field %q", b.Type, name)
		case taken[i]:
			err = sql.Errorf(sql.DuplicateColumn, "field %q specified more than once", b.Type.Fields()[i].Name)
		default:
			given[i], taken[i] = x.Interface(), true
		}
	}
	switch {
	case v.Kind() == reflect.Struct:
		for _, f := range GoFields(v.Type()) {
			set(f.Name, v.FieldByIndex(f.Index))
		}
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		for key, x := range v.Seq2() {
			set(key.String(), x)
		}
	case v.Kind() != reflect.Map && v.Len() == len(given):
		for i := range given {
			given[i] = v.Index(i).Interface()
		}
	default:
		err = cannotStore(v.Interface(), b.Type)
	}
	return given, err
}
