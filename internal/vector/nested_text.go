package vector

import (
	"bytes"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

func (b *Builder) appendArrayText(text []byte, zone *value.Zone) error {
	elements := NewBuilder(b.Type.Element(), 0)
	err := value.SplitArray(text, elements.Type.Kind == sql.ArrayKind && !elements.Type.IsVector(), func(element []byte) error {
		return elements.appendOptional(element, zone)
	})
	if err == nil {
		b.appendKeys(elements)
	}
	return err
}

func (b *Builder) appendStructText(text []byte, zone *value.Zone) error {
	fields := fieldBuilders(b.Type)
	err := value.SplitRecord(text, len(fields), func(i int, field []byte) error { return fields[i].appendOptional(field, zone) })
	if err == nil {
		b.appendKeys(fields...)
	}
	return err
}

// appendOptional is AppendText, with nil for NULL.
func (b *Builder) appendOptional(text []byte, zone *value.Zone) error {
	if text == nil {
		b.AppendNull()
		return nil
	}
	return b.AppendText(text, zone)
}

// appendJSONText adds a JSON or JSONB. The first keeps its text, once it has been parsed.
func (b *Builder) appendJSONText(text []byte) error {
	data, err := jsonb.Parse(b.Bytes.Data, text)
	if err != nil {
		return err
	}
	if b.Type.Kind == sql.JSON {
		data = append(data[:len(b.Bytes.Data)], text...)
	}
	b.Bytes.Data = data
	b.Bytes.EndRow()
	return nil
}

// ToText returns each row in PostgreSQL's output form. For arrays and structs it is
// much faster than AppendText.
func (v *Vector) ToText(zone *value.Zone) *Vector {
	t := v.tree()
	return v.render(sql.Text.Type(), func(dst []byte, row int) []byte { return t.appendText(dst, row, zone) })
}

func (t *tree) appendText(dst []byte, row int, zone *value.Zone) []byte {
	switch t.Type.Kind {
	case sql.ArrayKind:
		if t.Type.IsVector() {
			return t.appendVectorText(dst, row)
		}
		return t.appendArrayText(dst, row, zone)
	case sql.StructKind:
		dst = append(dst, '(')
		for i := range t.children {
			if i > 0 {
				dst = append(dst, ',')
			}
			if field := &t.children[i]; !field.IsNull(row) {
				dst = value.QuoteField(field.appendPart(dst, row, zone), len(dst))
			}
		}
		return append(dst, ')')
	}
	return t.AppendText(dst, row, zone)
}

// maxEscapes bounds the quotes and backslashes in the text of an inner array or struct. Each level
// of nesting doubles them.
const maxEscapes = 16 << 20

// appendPart is appendText for what will be quoted. Text has no way to fail, and so beyond maxEscapes it
// panics with an error that sql.RecoverAs passes on.
func (t *tree) appendPart(dst []byte, row int, zone *value.Zone) []byte {
	longer := t.appendText(dst, row, zone)
	if part := longer[len(dst):]; len(part) > maxEscapes && t.Type.Kind.IsNested() &&
		bytes.Count(part, []byte(`"`))+bytes.Count(part, []byte(`\`)) > maxEscapes {
		panic(sql.Errorf(sql.ProgramLimitExceeded, "the text of a nested value has more than %d MiB of quotes", maxEscapes>>20).
			WithHint("Convert it with to_json."))
	}
	return longer
}

func (t *tree) appendArrayText(dst []byte, row int, zone *value.Zone) []byte {
	dst = append(dst, '{')
	from, to := t.span(row)
	for i, elements := from, &t.children[0]; i < to; i++ {
		if i > from {
			dst = append(dst, ',')
		}
		switch {
		case elements.IsNull(i):
			dst = append(dst, "NULL"...)
		case elements.Type.Kind == sql.ArrayKind && !elements.Type.IsVector():
			dst = elements.appendText(dst, i, zone)
		default:
			dst = value.QuoteElement(elements.appendPart(dst, i, zone), len(dst))
		}
	}
	return append(dst, '}')
}
