package function

import (
	"bytes"
	"strconv"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

var jsonFunctions = []definition{
	define("->", "The member with a key, or the element at an index from 0, which if negative counts from the end; NULL if there is none.",
		on("jsonb, text -> jsonb", member[jsonb.Value]), on("jsonb, int -> jsonb", element[jsonb.Value]),
		on("json, text -> json", member[jsonb.Text]), on("json, int -> json", element[jsonb.Text])),
	define("->>", "The same as text: a string without its quotes, and NULL for JSON's null.",
		on("jsonb, text -> text", member[jsonb.Value]), on("jsonb, int -> text", element[jsonb.Value]),
		on("json, text -> text", member[jsonb.Text]), on("json, int -> text", element[jsonb.Text])),
	define("#>", "`->` along a path of keys and indexes.",
		on("jsonb, text[] -> jsonb", follow[jsonb.Value]), on("json, text[] -> json", follow[jsonb.Text])),
	define("#>>", "The same as text.", on("jsonb, text[] -> text", follow[jsonb.Value]), on("json, text[] -> text", follow[jsonb.Text])),
	define("jsonb_extract_path", "`#>` with an argument for each step. The subscripts `j['a'][0]` do the same.",
		on("jsonb, text... -> jsonb", followArgs[jsonb.Value])),
	define("jsonb_extract_path_text", "The same as text.", on("jsonb, text... -> text", followArgs[jsonb.Value])),
	define("jsonb_typeof", "`object`, `array`, `string`, `number`, `boolean` or `null`.", on("jsonb -> text", typeOfJSON[jsonb.Value])),
	define("jsonb_array_length", "The number of an array's elements.", on("jsonb -> int", lengthOfJSON[jsonb.Value])),
	define("@>, jsonb_contains", "Whether the first has all that the second has, at the same depth and in any order.",
		on("jsonb, jsonb -> boolean", containsJSON)),
	define("<@, jsonb_contained", "The same with the arguments exchanged.", on("jsonb, jsonb -> boolean", swapped(containsJSON))),
	define("?, jsonb_exists", "Whether a text is a key of an object, or a string in an array.", on("jsonb, text -> boolean", hasKey)),
	define("?|, jsonb_exists_any", "Whether any of them is.", on("jsonb, text[] -> boolean", hasKeys(false))),
	define("?&, jsonb_exists_all", "Whether all of them are.", on("jsonb, text[] -> boolean", hasKeys(true))),
	define("||, jsonb_concat", "Merges two objects, of which the second wins, or else joins arrays and other values into an array.",
		on("jsonb, jsonb -> jsonb", concatJSON)),
	define("-", "Without the members or strings that have some keys, or without the element at an index.",
		on("jsonb, text -> jsonb", withArray(deleteKeys)), on("jsonb, text[] -> jsonb", deleteKeys), on("jsonb, int -> jsonb", deleteIndex)),
	define("#-", "Without what lies at a path.", on("jsonb, text[] -> jsonb", editPath(deleting))),
	define("jsonb_set", "`jsonb_set(j, path, new, create)` replaces what lies at a path. Unless create is false, the last step may be new.",
		on("jsonb, text[], jsonb, boolean? -> jsonb", editPath(setting))),
	define("jsonb_insert", "`jsonb_insert(j, path, new, after)` adds an element before or after the one at a path, or a member with a new key.",
		on("jsonb, text[], jsonb, boolean? -> jsonb", editPath(inserting))),
	define("jsonb_strip_nulls", "Without the members that are null, at any depth.", on("jsonb -> jsonb", rewriting(appendStripped))),
	define("jsonb_pretty", "As indented text.", on("jsonb -> text", indentJSON)),
	define("to_jsonb", "Any value as JSON. An array becomes an array, and a row or a struct an object.", bound("any -> jsonb", zoned(toJSON))),
	define("jsonb_build_array", "The array of the arguments, with null for NULL.", bound("any?... -> jsonb", zoned(buildArray)).lenient()),
	define("jsonb_build_object", "The object of keys and values in turn, with null for a value that is NULL.",
		bound("any?... -> jsonb", bindBuildObject).lenient()),
	define("jsonb_object", "The object of strings from an array of keys and values in turn, or from an array of each.",
		on("text[], text[]? -> jsonb", objectOfTexts)),

	define("json_extract_path", "`jsonb_extract_path` for JSON.", on("json, text... -> json", followArgs[jsonb.Text])),
	define("json_extract_path_text", "The same as text.", on("json, text... -> text", followArgs[jsonb.Text])),
	define("json_typeof", "`jsonb_typeof` for JSON.", on("json -> text", typeOfJSON[jsonb.Text])),
	define("json_array_length", "`jsonb_array_length` for JSON.", on("json -> int", lengthOfJSON[jsonb.Text])),
	define("json_strip_nulls", "`jsonb_strip_nulls` for JSON.", on("json -> json", rewriting(appendStrippedText))),
	define("to_json", "`to_jsonb` for JSON, which keeps the order of fields.", bound("any -> json", zoned(toJSON))),
	define("row_to_json", "`to_json` of a row or a struct.", bound("record -> json", zoned(toJSON))),
	define("array_to_json", "`to_json` of an array.", bound("array -> json", zoned(toJSON))),
	define("json_build_array", "`jsonb_build_array` for JSON.", bound("any?... -> json", zoned(buildArray)).lenient()),
	define("json_build_object", "`jsonb_build_object` for JSON.", bound("any?... -> json", bindBuildObject).lenient()),
	define("json_object", "`jsonb_object` for JSON.", on("text[], text[]? -> json", objectOfTexts)),

	define("@?, @@, jsonb_path_exists, jsonb_path_match, jsonb_path_query, jsonb_path_query_array, jsonb_path_query_first",
		"Refused: there is no SQL/JSON path language.", refused("Use ->, #>, @> and jsonb_array_elements in place of a JSON path.")),
	define("jsonb_to_record, json_to_record, jsonb_populate_record, json_populate_record",
		"Refused: cast a JSONB to a STRUCT.", refused("Cast a JSONB to a struct, as in j::STRUCT(a INT, b TEXT).")),
}

// refused stands for a function of PostgreSQL's that has no counterpart.
func refused(hint string) overload {
	return bound("any... -> any", func(b *binding) error { return sql.Unsupported(0, b.Name).WithHint("%s", hint) })
}

// extract computes a part of each row of the first argument, which find returns or else nil.
// The result's type tells whether it is wanted as text.
func extract[D jsonb.Document[D]](c *Call, find func(document D, row int) D) *vector.Vector {
	documents, unquoted := c.Args[0].Bytes(), c.Result.Kind == sql.Text
	return build(c, 16*c.Len, func(dst []byte, i int) ([]byte, error) {
		switch part := find(D(documents.At(i)), i); {
		case len(part) == 0 || unquoted && part.Kind() == jsonb.Null:
			return nil, errNull
		case unquoted:
			return part.AppendUnquoted(dst), nil
		default:
			return append(dst, part...), nil
		}
	})
}

func member[D jsonb.Document[D]](c *Call) *vector.Vector {
	keys := c.Args[1].Bytes()
	return extract(c, func(document D, i int) D { return document.Member(keys.At(i)) })
}

func element[D jsonb.Document[D]](c *Call) *vector.Vector {
	indexes, binary := c.Args[1].Ints(), c.Args[0].Type.Kind == sql.JSONB
	return extract(c, func(document D, i int) D {
		if binary && document.Kind() < jsonb.Array && (indexes[i] == 0 || indexes[i] == -1) {
			return document // PostgreSQL takes a JSONB scalar for an array of one
		}
		return document.Element(int(indexes[i]))
	})
}

// textLists is a column of arrays of text, taken apart.
type textLists struct {
	texts   vector.Bytes
	valid   vector.Bitmap
	offsets []int64
	list    [][]byte
}

func textListsOf(v *vector.Vector) *textLists {
	elements, offsets := v.Elements()
	return &textLists{texts: elements.Bytes(), valid: elements.Valid, offsets: offsets}
}

// at returns a row, with nil for each NULL in it. It is valid until the next call.
func (l *textLists) at(row int) [][]byte {
	l.list = l.list[:0]
	for j := int(l.offsets[row]); j < int(l.offsets[row+1]); j++ {
		var text []byte
		if l.valid.Get(j) {
			text = l.texts.At(j)
		}
		l.list = append(l.list, text)
	}
	return l.list
}

func follow[D jsonb.Document[D]](c *Call) *vector.Vector {
	paths := textListsOf(c.Args[1])
	return extract(c, func(document D, i int) D {
		for _, step := range paths.at(i) {
			if step == nil || len(document) == 0 {
				return nil
			}
			if document.Kind() != jsonb.Array {
				document = document.Member(step)
			} else if index, err := strconv.Atoi(string(step)); err == nil {
				document = document.Element(index)
			} else {
				return nil
			}
		}
		// An empty path leaves the blanks around a scalar only.
		if c.Args[0].Type.Kind == sql.JSON && len(document) > 0 && document.Kind() >= jsonb.Array {
			return D(bytes.TrimSpace(document))
		}
		return document
	})
}

func followArgs[D jsonb.Document[D]](c *Call) *vector.Vector { return withArray(follow[D])(c) }

// withArray runs a kernel with all arguments after the first as one array of text.
func withArray(k Kernel) Kernel {
	return func(c *Call) *vector.Vector {
		return c.with(k, c.Args[0], vector.OfBytes(sql.ArrayOf(sql.Text.Type()), vector.EncodeKeys(c.Args[1:], c.Len), nil))
	}
}

func typeOfJSON[D jsonb.Document[D]](c *Call) *vector.Vector {
	documents := c.Args[0].Bytes()
	return build(c, 8*c.Len, func(dst []byte, i int) ([]byte, error) {
		return append(dst, D(documents.At(i)).Kind().String()...), nil
	})
}

func lengthOfJSON[D jsonb.Document[D]](c *Call) *vector.Vector {
	documents := c.Args[0].Bytes()
	return fill(c, func(i int) (int64, error) {
		switch document := D(documents.At(i)); document.Kind() {
		case jsonb.Array:
			return int64(document.Len()), nil
		case jsonb.Object:
			return 0, sql.Errorf(sql.InvalidParameterValue, "cannot get array length of a non-array")
		}
		return 0, sql.Errorf(sql.InvalidParameterValue, "cannot get array length of a scalar")
	})
}

func containsJSON(c *Call) *vector.Vector {
	wholes, parts := c.Args[0].Bytes(), c.Args[1].Bytes()
	return fill(c, func(i int) (bool, error) { return jsonb.Value(wholes.At(i)).Contains(parts.At(i)), nil })
}

func hasKey(c *Call) *vector.Vector {
	documents, keys := c.Args[0].Bytes(), c.Args[1].Bytes()
	return fill(c, func(i int) (bool, error) { return jsonb.Value(documents.At(i)).HasKey(keys.At(i)), nil })
}

func hasKeys(all bool) Kernel {
	return func(c *Call) *vector.Vector {
		documents, lists := c.Args[0].Bytes(), textListsOf(c.Args[1])
		return fill(c, func(i int) (bool, error) {
			for _, key := range lists.at(i) {
				if key != nil && jsonb.Value(documents.At(i)).HasKey(key) != all {
					return !all, nil
				}
			}
			return all, nil
		})
	}
}

func indentJSON(c *Call) *vector.Vector {
	return rewriting(func(dst, v []byte) []byte { return jsonb.Value(v).AppendIndented(dst) })(c)
}
