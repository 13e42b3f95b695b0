package function

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// jsonWriter makes values of either JSON type, spaced as PostgreSQL's constructors space them.
type jsonWriter struct{ binary bool }

func writerFor(c *Call) jsonWriter { return jsonWriter{binary: c.Result.Kind == sql.JSONB} }

func (w jsonWriter) convert(v *vector.Vector, zone *value.Zone) *vector.Vector {
	if w.binary {
		return v.ToJSONB(zone)
	}
	return v.ToJSON(zone)
}

func (w jsonWriter) begin(dst []byte, bracket byte) (_ []byte, start int) {
	if w.binary {
		return jsonb.Begin(dst)
	}
	return append(dst, bracket), len(dst)
}

// separate goes before the nth element or member.
func (w jsonWriter) separate(dst []byte, n int) []byte {
	if w.binary || n == 0 {
		return dst
	}
	return append(dst, ", "...)
}

func (w jsonWriter) key(dst, key []byte) []byte {
	if w.binary {
		return jsonb.AppendString(dst, key)
	}
	return append(jsonb.AppendQuoted(dst, key), " : "...)
}

// value appends a row of what convert returned.
func (w jsonWriter) value(dst []byte, v *vector.Vector, row int) []byte {
	switch values := v.Bytes(); {
	case !v.IsNull(row):
		return append(dst, values.At(row)...)
	case w.binary:
		return jsonb.AppendNull(dst)
	}
	return append(dst, "null"...)
}

func (w jsonWriter) endArray(dst []byte, start, n int) []byte {
	if w.binary {
		return jsonb.EndArray(dst, start, n)
	}
	return append(dst, ']')
}

func (w jsonWriter) endObject(dst []byte, start int) []byte {
	if w.binary {
		return jsonb.EndObject(dst, start)
	}
	return append(dst, '}')
}

func toJSON(c *Call, zone *value.Zone) *vector.Vector {
	return c.with(rewriting(func(dst, v []byte) []byte { return append(dst, v...) }), writerFor(c).convert(c.Args[0], zone))
}

func buildArray(c *Call, zone *value.Zone) *vector.Vector {
	w, elements := writerFor(c), slices.Clone(c.Args)
	for i, a := range elements {
		elements[i] = w.convert(a, zone)
	}
	return build(c, 16*len(elements)*c.Len, func(dst []byte, i int) ([]byte, error) {
		dst, start := w.begin(dst, '[')
		for n, element := range elements {
			dst = w.value(w.separate(dst, n), element, i)
		}
		return w.endArray(dst, start, len(elements)), nil
	})
}

func bindBuildObject(b *binding) error {
	if len(b.args)%2 != 0 {
		return sql.Errorf(sql.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of %s() must consist of alternating keys and values.", b.Name)
	}
	for i := 0; i < len(b.args); i += 2 {
		if k := b.args[i].Type.Kind; k.IsNested() || k.IsJSON() {
			return sql.Errorf(sql.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
		}
	}
	return zoned(buildObject)(b)
}

func buildObject(c *Call, zone *value.Zone) *vector.Vector {
	w := writerFor(c)
	var (
		keys   []vector.Bytes
		values []*vector.Vector
	)
	for pair := range slices.Chunk(c.Args, 2) {
		keys, values = append(keys, keyTexts(pair[0], zone)), append(values, w.convert(pair[1], zone))
	}
	return build(c, 32*len(keys)*c.Len, func(dst []byte, i int) ([]byte, error) {
		dst, start := w.begin(dst, '{')
		for n := range keys {
			if c.Args[2*n].IsNull(i) {
				return nil, sql.Errorf(sql.InvalidParameterValue, "argument %d: key must not be null", 2*n+1)
			}
			dst = w.value(w.key(w.separate(dst, n), keys[n].At(i)), values[n], i)
		}
		return w.endObject(dst, start), nil
	})
}

// keyTexts returns scalars as JSON spells them, without quotes.
func keyTexts(v *vector.Vector, zone *value.Zone) vector.Bytes {
	if !v.Type.Kind.IsTimestamp() {
		return asText(v, zone).Bytes()
	}
	c := &Call{Args: []*vector.Vector{v.ToJSONB(zone)}, Len: v.Len(), Result: sql.Text.Type(), Valid: v.Valid}
	return rewriting(func(dst, s []byte) []byte { return jsonb.Value(s).AppendUnquoted(dst) })(c).Bytes()
}

func objectOfTexts(c *Call) *vector.Vector {
	w, stride := writerFor(c), 3-len(c.Args)
	keys, keyOffsets := c.Args[0].Elements()
	texts, valueOffsets := c.Args[len(c.Args)-1].Elements()
	names, values := keys.Bytes(), w.convert(texts, nil)
	return build(c, 2*names.Total(), func(dst []byte, i int) ([]byte, error) {
		count := int(keyOffsets[i+1] - keyOffsets[i])
		switch {
		case count%stride != 0:
			return nil, sql.Errorf(sql.ArraySubscriptError, "array must have even number of elements")
		case int64(count) != valueOffsets[i+1]-valueOffsets[i]:
			return nil, sql.Errorf(sql.ArraySubscriptError, "mismatched array dimensions")
		}
		dst, start := w.begin(dst, '{')
		for n := 0; n < count; n += stride {
			key := int(keyOffsets[i]) + n
			if keys.IsNull(key) {
				return nil, sql.Errorf(sql.NullValueNotAllowed, "null value not allowed for object key")
			}
			dst = w.value(w.key(w.separate(dst, n), names.At(key)), values, int(valueOffsets[i])+n+stride-1)
		}
		return w.endObject(dst, start), nil
	})
}

func appendStripped(dst, document []byte) []byte {
	v := jsonb.Value(document)
	if v.Kind() < jsonb.Array {
		return append(dst, v...)
	}
	dst, start := jsonb.Begin(dst)
	if v.Kind() == jsonb.Array {
		for element := range v.Elements() {
			dst = appendStripped(dst, element)
		}
		return jsonb.EndArray(dst, start, v.Len())
	}
	for key, member := range v.Members() {
		if member.Kind() != jsonb.Null {
			dst = appendStripped(jsonb.AppendString(dst, key), member)
		}
	}
	return jsonb.EndObject(dst, start)
}

// appendStrippedText leaves out the blanks too.
func appendStrippedText(dst, document []byte) []byte {
	start := len(dst) + 1
	separated := func() []byte {
		if len(dst) > start {
			return append(dst, ',')
		}
		return dst
	}
	switch t := jsonb.Text(document); t.Kind() {
	case jsonb.Array:
		dst = append(dst, '[')
		for element := range t.Elements() {
			dst = appendStrippedText(separated(), element)
		}
		return append(dst, ']')
	case jsonb.Object:
		dst = append(dst, '{')
		for key, member := range t.Members() {
			if member.Kind() != jsonb.Null {
				dst = appendStrippedText(append(jsonb.AppendQuoted(separated(), key), ':'), member)
			}
		}
		return append(dst, '}')
	case jsonb.String:
		return jsonb.AppendQuoted(dst, t.AppendUnquoted(nil))
	default:
		return t.AppendUnquoted(dst)
	}
}
