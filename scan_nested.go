package streamsql

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// scanParts stores an array, a struct or a JSON value that is not NULL.
func (c cell) scanParts(to reflect.Value) error {
	one := c.column.Slice(c.row, c.row+1)
	switch kind := one.Type.Kind; {
	case kind.IsJSON():
		to.SetZero()
		return json.Unmarshal([]byte(c.text()), to.Addr().Interface())
	case kind == sql.ArrayKind && to.Kind() == reflect.Slice:
		elements, _ := one.Elements()
		to.Set(reflect.MakeSlice(to.Type(), elements.Len(), elements.Len()))
		for i := range elements.Len() {
			if err := (cell{elements, i, c.zone}).scan(to.Index(i).Addr().Interface()); err != nil {
				return fmt.Errorf("element %d: %w", i+1, err)
			}
		}
		return nil
	case kind == sql.StructKind && to.Kind() == reflect.Struct:
		return c.scanStruct(one.Fields(), to)
	case kind == sql.StructKind && to.Kind() == reflect.Map && to.Type().Key() == reflect.TypeFor[string]():
		to.Set(reflect.MakeMap(to.Type()))
		for i, field := range one.Fields() {
			name, dest := one.Type.Fields()[i].Name, reflect.New(to.Type().Elem())
			if err := (cell{field, 0, c.zone}).scan(dest.Interface()); err != nil {
				return fmt.Errorf("field %q: %w", name, err)
			}
			to.SetMapIndex(reflect.ValueOf(name), dest.Elem())
		}
		return nil
	}
	return c.mismatch(to)
}

func (c cell) scanStruct(fields []*vector.Vector, to reflect.Value) error {
	wanted := vector.GoFields(to.Type())
	if len(wanted) == 0 {
		return c.mismatch(to)
	}
	for _, f := range wanted {
		i := c.column.Type.FieldIndex(f.Name)
		if i < 0 {
			return fmt.Errorf("%s has no field %q", c.column.Type, f.Name)
		}
		if err := (cell{fields[i], 0, c.zone}).scan(to.FieldByIndex(f.Index).Addr().Interface()); err != nil {
			return fmt.Errorf("field %q: %w", f.Name, err)
		}
	}
	return nil
}
