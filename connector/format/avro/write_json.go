package avro

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// jsonWriter encodes JSON as any type. With an output, scalars are as to_json writes them.
// Without one they are as in a field's default: annotations do not count, and bytes are characters.
type jsonWriter struct {
	*output
	depth int
	// extra counts the work that the text does not bound: branches that failed, and defaults.
	extra int
}

const maxExtra = 1 << 20

var errIntricate = sql.Errorf(sql.ProgramLimitExceeded, "the JSON value is too intricate for its Avro schema")

func appendDefault(dst []byte, n *node, text jsonb.Text) ([]byte, error) {
	return new(jsonWriter).append(dst, n, text)
}

func (w *jsonWriter) append(dst []byte, n *node, v jsonb.Text) (out []byte, err error) {
	if w.depth++; w.depth > maxDepth || w.extra > maxExtra {
		w.extra = maxExtra + 1
		return dst, errIntricate
	}
	defer func() { w.depth-- }()
	switch kind := v.Kind(); {
	case kind == jsonb.Null:
		if out, ok := appendNull(dst, n); ok {
			return out, nil
		}
		return dst, errNull
	case n.kind == unionKind:
		return w.appendUnion(dst, n, v)
	case w.output != nil && n.typ.Kind == sql.JSONB:
		return appendBytes(dst, v), nil
	case n.kind == recordKind && kind == jsonb.Object:
		return w.appendRecord(dst, n, v)
	case n.kind == arrayKind && kind == jsonb.Array:
		return w.appendArray(dst, n, v)
	case n.kind == mapKind && kind == jsonb.Object:
		return w.appendMap(dst, n, v)
	case n.kind == booleanKind && kind == jsonb.Boolean:
		return appendBool(dst, v[0] == 't'), nil
	case n.isInteger() && kind == jsonb.Number:
		if x, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return appendInteger(dst, n, x)
		}
	case n.typ.Kind.IsFloat() && (kind == jsonb.Number || kind == jsonb.String && isNotFinite(v)):
		if x, err := strconv.ParseFloat(strings.Trim(string(v), `"`), 64); err == nil {
			return appendFloat(dst, n, x)
		}
	case n.kind == stringKind && kind == jsonb.String:
		return appendQuoted(dst, v), nil
	case n.kind == enumKind && kind == jsonb.String:
		return appendData(dst, n, v.AppendUnquoted(nil))
	case w.output == nil && n.isBinary() && kind == jsonb.String:
		return appendCharacters(dst, n, v)
	case w.output != nil && n.isScalar() && !n.typ.Kind.IsNumber() && n.kind != booleanKind && kind == jsonb.String,
		w.output != nil && n.typ.Kind == sql.Numeric && kind == jsonb.Number:
		b := vector.NewBuilder(n.typ, 1)
		if err := b.AppendText(v.AppendUnquoted(nil), w.zone); err != nil {
			return dst, err
		}
		t := column.Trees([]*vector.Vector{b.Finish()})[0]
		return w.scalar(n, n.typ)(dst, &t, 0)
	}
	return dst, unwritableJSON(n, v)
}

func unwritableJSON(n *node, v jsonb.Text) error {
	return sql.Errorf(sql.DatatypeMismatch, "JSON %.40s cannot be written as Avro %s", v, n)
}

// appendUnion takes the first branch that can hold a value. Those come last that would round a
// number, or make a time of it.
func (w *jsonWriter) appendUnion(dst []byte, n *node, v jsonb.Text) (out []byte, err error) {
	for round := range 3 {
		for i, branch := range n.branches {
			if isNull(branch) || reluctance(branch) != round {
				continue
			}
			if out, err = w.append(binary.AppendVarint(dst, int64(i)), branch, v); err == nil {
				return out, nil
			}
			if w.extra++; w.extra > maxExtra {
				return dst, errIntricate
			}
		}
	}
	if n.sole() == nil {
		err = unwritableJSON(n, v)
	}
	return dst, err
}

func reluctance(n *node) int {
	switch {
	case n.isInteger() && !n.typ.Kind.IsInteger():
		return 2
	case n.kind == floatKind || n.typ.Kind == sql.Numeric:
		return 1
	}
	return 0
}

func isNotFinite(v jsonb.Text) bool {
	return string(v) == `"NaN"` || string(v) == `"Infinity"` || string(v) == `"-Infinity"`
}

// appendQuoted appends a JSON string as Avro's, using the room after dst for its characters.
func appendQuoted(dst []byte, v jsonb.Text) []byte {
	var buffer [binary.MaxVarintLen64]byte
	start := len(dst)
	dst = v.AppendUnquoted(dst)
	return slices.Insert(dst, start, binary.AppendVarint(buffer[:0], int64(len(dst)-start))...)
}

// appendCharacters appends a default for bytes, which has a character for each.
func appendCharacters(dst []byte, n *node, v jsonb.Text) ([]byte, error) {
	var text string
	if err := json.Unmarshal(v, &text); err != nil {
		return dst, err
	}
	var data []byte
	for _, r := range text {
		if r > 0xff {
			return dst, sql.Errorf(sql.InvalidTextRepresentation, "%q does not stand for a byte", r)
		}
		data = append(data, byte(r))
	}
	return appendData(dst, n, data)
}

func (w *jsonWriter) appendRecord(dst []byte, n *node, v jsonb.Text) (_ []byte, err error) {
	for key := range v.Members() {
		if !slices.ContainsFunc(n.fields, func(f field) bool { return f.name == string(key) }) {
			return dst, sql.Errorf(sql.UndefinedColumn, "Avro record %q has no field %.40q", n.name, key)
		}
	}
	for _, f := range n.fields {
		if member := v.Member([]byte(f.name)); member != nil {
			dst, err = w.append(dst, f.node, member)
			err = column.Within(err, "field %q: ", f.name)
		} else {
			dst, err = w.appendMissing(dst, f)
		}
		if err != nil {
			break
		}
	}
	return dst, err
}

// appendMissing appends a field for which there is no value.
func (w *jsonWriter) appendMissing(dst []byte, f field) ([]byte, error) {
	if w.extra++; f.fallback != "" {
		o := w.output
		w.output = nil
		out, err := w.append(dst, f.node, jsonb.Text(f.fallback))
		if w.output = o; err == nil {
			return out, nil
		}
	}
	if out, ok := appendNull(dst, f.node); ok {
		return out, nil
	}
	return dst, sql.Errorf(sql.UndefinedColumn, "there is no value for Avro field %q, which has no valid default", f.name)
}

func (w *jsonWriter) appendArray(dst []byte, n *node, v jsonb.Text) (_ []byte, err error) {
	if count := v.Len(); count > 0 {
		dst = binary.AppendVarint(dst, int64(count))
	}
	for element := range v.Elements() {
		if dst, err = w.append(dst, n.items, element); err != nil {
			return dst, err
		}
	}
	return append(dst, 0), nil
}

func (w *jsonWriter) appendMap(dst []byte, n *node, v jsonb.Text) (_ []byte, err error) {
	var count int64
	for range v.Members() {
		count++
	}
	if count > 0 {
		dst = binary.AppendVarint(dst, count)
	}
	for key, member := range v.Members() {
		if dst, err = w.append(appendBytes(dst, key), n.items, member); err != nil {
			return dst, err
		}
	}
	return append(dst, 0), nil
}
