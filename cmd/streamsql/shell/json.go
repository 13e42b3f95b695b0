package shell

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// jsonCells turns the text of values into what to_json makes of them. A struct stays text:
// the protocol does not name its fields.
type jsonCells struct {
	types []sql.Type
	cells [][]byte
}

func newJSONCells(types []sql.Type) *jsonCells {
	return &jsonCells{types, make([][]byte, len(types))}
}

// convert returns cells that last until the next call.
func (j *jsonCells) convert(texts [][]byte) [][]byte {
	for i, text := range texts {
		j.cells[i] = appendJSON(j.cells[i][:0], j.types[i], text)
	}
	return j.cells
}

func appendJSON(dst []byte, t sql.Type, text []byte) []byte {
	switch kind := t.Kind; {
	case text == nil:
		return append(dst, "null"...)
	case kind == sql.ArrayKind:
		if array, err := appendJSONArray(dst, t, text); err == nil {
			return array
		}
	case kind == sql.Boolean:
		return strconv.AppendBool(dst, string(text) == "t")
	case kind.IsJSON(), kind.IsNumber() && json.Valid(text): // NaN and infinities are not
		return append(dst, text...)
	case kind.IsTimestamp() && bytes.ContainsRune(text, ' '):
		text = vector.ISOTimestamp(bytes.Clone(text), kind == sql.TimestampTZ)
	}
	return jsonb.AppendQuoted(dst, text)
}

func appendJSONArray(dst []byte, t sql.Type, text []byte) ([]byte, error) {
	// An array of arrays has the same OID as one of their elements.
	element, nested := t.Element(), bytes.HasPrefix(text, []byte("{{"))
	if nested {
		element = t
	}
	dst = append(dst, '[')
	err := value.SplitArray(text, nested, func(text []byte) error {
		dst = append(appendJSON(dst, element, text), ',')
		return nil
	})
	return append(bytes.TrimSuffix(dst, []byte(",")), ']'), err
}
