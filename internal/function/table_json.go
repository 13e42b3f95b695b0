package function

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

var jsonTables = []definition{
	define("jsonb_array_elements", "The elements of an array, in the column `value`.", bound("jsonb -> jsonb", bindElements[jsonb.Value])),
	define("jsonb_array_elements_text", "The same as text.", bound("jsonb -> text", bindElements[jsonb.Value])),
	define("jsonb_each", "The members of an object, as `key` and `value`.", bound("jsonb -> record", bindMembers[jsonb.Value](sql.JSONB))),
	define("jsonb_each_text", "The same with the values as text.", bound("jsonb -> record", bindMembers[jsonb.Value](sql.Text))),
	define("jsonb_object_keys", "The keys of an object.", bound("jsonb -> text", expanding(objectKeys[jsonb.Value]))),
	define("json_array_elements", "`jsonb_array_elements` for JSON.", bound("json -> json", bindElements[jsonb.Text])),
	define("json_array_elements_text", "The same as text.", bound("json -> text", bindElements[jsonb.Text])),
	define("json_each", "`jsonb_each` for JSON, in the order of the text.", bound("json -> record", bindMembers[jsonb.Text](sql.JSON))),
	define("json_each_text", "The same with the values as text.", bound("json -> record", bindMembers[jsonb.Text](sql.Text))),
	define("json_object_keys", "The keys, in the order of the text.", bound("json -> text", expanding(objectKeys[jsonb.Text]))),
}

// takeApart calls visit for each valid row, which must be of a kind. It returns the offsets
// at which the builder had each row's parts.
func takeApart[D jsonb.Document[D]](c *Call, kind jsonb.Kind, parts *vector.Builder, visit func(document D)) []int64 {
	documents, offsets := c.Args[0].Bytes(), make([]int64, c.Len+1)
	for row := range c.Len {
		switch document := D(documents.At(row)); {
		case !c.Valid.Get(row):
		case document.Kind() == kind:
			visit(document)
		case kind == jsonb.Array:
			c.Fail(row, sql.Errorf(sql.InvalidParameterValue, "cannot extract elements from a JSON %s", document.Kind()))
		default:
			c.Fail(row, sql.Errorf(sql.InvalidParameterValue, "cannot extract members from a JSON %s", document.Kind()))
		}
		offsets[row+1] = int64(parts.Len())
	}
	return offsets
}

// appendPart adds a JSON value to a column of its own type or of text.
func appendPart[D jsonb.Document[D]](b *vector.Builder, part D) {
	switch {
	case b.Type.Kind != sql.Text:
		b.Bytes.Append(part)
	case part.Kind() == jsonb.Null:
		b.AppendNull()
	default:
		b.Bytes.Data = part.AppendUnquoted(b.Bytes.Data)
		b.Bytes.EndRow()
	}
}

func bindElements[D jsonb.Document[D]](b *binding) error {
	b.Expand = func(c *Call) Expansion {
		values := vector.NewBuilder(c.Result, c.Len)
		offsets := takeApart(c, jsonb.Array, values, func(array D) {
			for element := range array.Elements() {
				appendPart(values, element)
			}
		})
		return listed(values.Finish(), offsets)
	}
	return nil
}

func bindMembers[D jsonb.Document[D]](valueKind sql.Kind) binder {
	return func(b *binding) error {
		b.Result = sql.StructOf([]sql.StructField{{Name: "key", Type: sql.Text.Type()}, {Name: "value", Type: valueKind.Type()}})
		b.Expand = func(c *Call) Expansion {
			keys, values := vector.NewBuilder(sql.Text.Type(), c.Len), vector.NewBuilder(valueKind.Type(), c.Len)
			offsets := takeApart(c, jsonb.Object, keys, func(object D) {
				for key, member := range object.Members() {
					keys.Bytes.Append(key)
					appendPart(values, member)
				}
			})
			return listed(vector.StructOf(c.Result, []*vector.Vector{keys.Finish(), values.Finish()}, int(offsets[c.Len]), nil), offsets)
		}
		return nil
	}
}

func objectKeys[D jsonb.Document[D]](c *Call) Expansion {
	keys := vector.NewBuilder(c.Result, c.Len)
	offsets := takeApart(c, jsonb.Object, keys, func(object D) {
		for key := range object.Members() {
			keys.Bytes.Append(key)
		}
	})
	return listed(keys.Finish(), offsets)
}
