package vector

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// ToJSON returns each row as PostgreSQL's to_json does. A NULL stays NULL.
func (v *Vector) ToJSON(zone *value.Zone) *Vector {
	if v.Type.Kind == sql.JSON {
		return v
	}
	w, t := jsonWriter{zone: zone}, v.tree()
	return v.render(sql.JSON.Type(), func(dst []byte, row int) []byte { return w.append(dst, &t, row) })
}

// ToJSONB is ToJSON for to_jsonb. Each row of the result is a jsonb.Value.
func (v *Vector) ToJSONB(zone *value.Zone) *Vector {
	switch v.Type.Kind {
	case sql.JSONB:
		return v
	case sql.Text, sql.Unknown:
		texts := v.Bytes()
		return v.render(sql.JSONB.Type(), func(dst []byte, row int) []byte { return jsonb.AppendString(dst, texts.At(row)) })
	}
	texts := v.ToJSON(zone).Bytes()
	return v.render(sql.JSONB.Type(), func(dst []byte, row int) []byte { return jsonb.Text(texts.At(row)).AppendValue(dst) })
}

type jsonWriter struct {
	zone    *value.Zone
	scratch []byte
}

func (w *jsonWriter) append(dst []byte, t *tree, row int) []byte {
	kind := t.Type.Kind
	switch {
	case t.IsNull(row):
		return append(dst, "null"...)
	case kind == sql.ArrayKind:
		return w.appendArray(dst, t, row)
	case kind == sql.StructKind:
		return w.appendObject(dst, t, row)
	case kind == sql.Boolean:
		return strconv.AppendBool(dst, t.Bools()[row])
	case kind.IsFloat() && (math.IsNaN(t.Floats()[row]) || math.IsInf(t.Floats()[row], 0)):
	case kind.IsNumber() && t.Type.Flavor == sql.Plain, kind.IsJSON():
		return t.AppendText(dst, row, w.zone)
	}
	if w.scratch = t.AppendText(w.scratch[:0], row, w.zone); kind.IsTimestamp() {
		w.scratch = ISOTimestamp(w.scratch, kind == sql.TimestampTZ)
	}
	return jsonb.AppendQuoted(dst, w.scratch)
}

func (w *jsonWriter) appendArray(dst []byte, t *tree, row int) []byte {
	dst = append(dst, '[')
	from, to := t.span(row)
	for i := from; i < to; i++ {
		if i > from {
			dst = append(dst, ',')
		}
		dst = w.append(dst, &t.children[0], i)
	}
	return append(dst, ']')
}

func (w *jsonWriter) appendObject(dst []byte, t *tree, row int) []byte {
	dst = append(dst, '{')
	for i, f := range t.Type.Fields() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = w.append(append(jsonb.AppendQuoted(dst, []byte(f.Name)), ':'), &t.children[i], row)
	}
	return append(dst, '}')
}

// ISOTimestamp rewrites a timestamp's text as ISO 8601.
func ISOTimestamp(text []byte, zoned bool) []byte {
	text[bytes.IndexByte(text, ' ')] = 'T'
	end := len(bytes.TrimSuffix(text, []byte(" BC")))
	if zoned && bytes.LastIndexAny(text, "+-") == end-len("+00") {
		text = slices.Insert(text, end, ':', '0', '0')
	}
	return text
}

// AppendJSONB adds the value that v holds. An object fills a struct's fields by their names,
// an array an array, and a scalar is read as its text is. On error it adds nothing.
func (b *Builder) AppendJSONB(v jsonb.Value, zone *value.Zone) error {
	switch kind := b.Type.Kind; {
	case v == nil || v.Kind() == jsonb.Null:
		b.AppendNull()
	case kind.IsJSON():
		return b.appendJSONText(v.AppendJSON(nil))
	case kind == sql.ArrayKind && v.Kind() == jsonb.Array:
		elements := NewBuilder(b.Type.Element(), v.Len())
		for element := range v.Elements() {
			if err := elements.AppendJSONB(element, zone); err != nil {
				return err
			}
		}
		b.appendKeys(elements)
	case kind == sql.StructKind && v.Kind() == jsonb.Object:
		return b.appendObject(v, zone)
	case kind.IsNested():
		return sql.Errorf(sql.InvalidParameterValue, "cannot cast jsonb %s to type %s", v.Kind(), b.Type)
	default:
		return b.AppendText(v.AppendUnquoted(nil), zone)
	}
	return nil
}

func (b *Builder) appendObject(object jsonb.Value, zone *value.Zone) error {
	members := make([]jsonb.Value, len(b.Type.Fields()))
	for key, member := range object.Members() {
		if i := b.Type.FieldIndex(string(key)); i >= 0 && (members[i] == nil || b.Type.Fields()[i].Name == string(key)) {
			members[i] = member
		}
	}
	fields := fieldBuilders(b.Type)
	for i, field := range fields {
		if err := field.AppendJSONB(members[i], zone); err != nil {
			return sql.AsError(err, sql.DataException).Prefixed("field %q: ", b.Type.Fields()[i].Name)
		}
	}
	b.appendKeys(fields...)
	return nil
}
