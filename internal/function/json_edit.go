package function

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

func concatJSON(c *Call) *vector.Vector {
	x, y := c.Args[0].Bytes(), c.Args[1].Bytes()
	return build(c, x.Total()+y.Total(), func(dst []byte, i int) ([]byte, error) {
		return jsonb.AppendJoined(dst, x.At(i), y.At(i)), nil
	})
}

func cannotEdit(what string) error {
	return sql.Errorf(sql.InvalidParameterValue, "cannot %s", what)
}

// appendElementsIf appends an array with only the elements that pass a test.
func appendElementsIf(dst []byte, array jsonb.Value, keep func(index int, element jsonb.Value) bool) []byte {
	dst, start := jsonb.Begin(dst)
	index, kept := 0, 0
	for element := range array.Elements() {
		if keep(index, element) {
			dst, kept = append(dst, element...), kept+1
		}
		index++
	}
	return jsonb.EndArray(dst, start, kept)
}

func deleteKeys(c *Call) *vector.Vector {
	documents, lists := c.Args[0].Bytes(), textListsOf(c.Args[1])
	return build(c, documents.Total(), func(dst []byte, i int) ([]byte, error) {
		v, keys := jsonb.Value(documents.At(i)), lists.at(i)
		listed := func(key []byte) bool {
			return slices.ContainsFunc(keys, func(k []byte) bool { return k != nil && bytes.Equal(k, key) })
		}
		switch v.Kind() {
		case jsonb.Array:
			return appendElementsIf(dst, v, func(_ int, e jsonb.Value) bool { return e.Kind() != jsonb.String || !listed(e.Chars()) }), nil
		case jsonb.Object:
			dst, start := jsonb.Begin(dst)
			for key, member := range v.Members() {
				if !listed(key) {
					dst = append(jsonb.AppendString(dst, key), member...)
				}
			}
			return jsonb.EndObject(dst, start), nil
		}
		return nil, cannotEdit("delete from scalar")
	})
}

func deleteIndex(c *Call) *vector.Vector {
	documents, indexes := c.Args[0].Bytes(), c.Args[1].Ints()
	return build(c, documents.Total(), func(dst []byte, i int) ([]byte, error) {
		switch v, index := jsonb.Value(documents.At(i)), int(indexes[i]); v.Kind() {
		case jsonb.Array:
			return appendElementsIf(dst, v, func(at int, _ jsonb.Value) bool { return at != index && at != index+v.Len() }), nil
		case jsonb.Object:
			return nil, cannotEdit("delete from object using integer index")
		}
		return nil, cannotEdit("delete from scalar")
	})
}

// editKind is what is done at the end of a path.
type editKind uint8

const (
	deleting editKind = iota
	setting
	inserting
)

// pathEdit is one row's change to what lies at a path.
type pathEdit struct {
	kind  editKind
	path  [][]byte
	value jsonb.Value // nil for deleting
	// creates says that the last step need not exist, and after where inserting puts an element.
	creates, after bool
}

func editPath(kind editKind) Kernel {
	return func(c *Call) *vector.Vector {
		documents, paths, values := c.Args[0].Bytes(), textListsOf(c.Args[1]), optionalText(c, 2, "")
		return build(c, documents.Total(), func(dst []byte, i int) ([]byte, error) {
			e := pathEdit{kind: kind, path: paths.at(i), value: values(i), creates: kind != deleting}
			switch {
			case len(c.Args) > 3 && kind == setting:
				e.creates = c.Args[3].Bools()[i]
			case len(c.Args) > 3:
				e.after = c.Args[3].Bools()[i]
			}
			v := jsonb.Value(documents.At(i))
			switch {
			case v.Kind() < jsonb.Array && kind == deleting:
				return nil, cannotEdit("delete path in scalar")
			case v.Kind() < jsonb.Array:
				return nil, cannotEdit("set path in scalar")
			case len(e.path) == 0 || v.Len() == 0 && !e.creates:
				return append(dst, v...), nil
			}
			return e.apply(dst, v, 0)
		})
	}
}

// apply appends v, which lies some steps along the path, as it is after the edit.
func (e *pathEdit) apply(dst []byte, v jsonb.Value, steps int) ([]byte, error) {
	switch {
	case e.path[steps] == nil:
		return nil, sql.Errorf(sql.NullValueNotAllowed, "path element at position %d is null", steps+1)
	case v.Kind() == jsonb.Object:
		return e.applyToObject(dst, v, steps)
	case v.Kind() == jsonb.Array:
		return e.applyToArray(dst, v, steps)
	}
	return append(dst, v...), nil
}

func (e *pathEdit) applyToObject(dst []byte, v jsonb.Value, steps int) (_ []byte, err error) {
	dst, start := jsonb.Begin(dst)
	step, last, found := e.path[steps], steps == len(e.path)-1, false
	for key, member := range v.Members() {
		switch {
		case !bytes.Equal(key, step):
			dst = append(jsonb.AppendString(dst, key), member...)
		case !last:
			if dst, err = e.apply(jsonb.AppendString(dst, key), member, steps+1); err != nil {
				return nil, err
			}
		case e.kind == inserting:
			return nil, cannotEdit("replace existing key")
		default:
			found = true
		}
	}
	if last && e.kind != deleting && (found || e.creates) {
		dst = append(jsonb.AppendString(dst, step), e.value...)
	}
	return jsonb.EndObject(dst, start), nil
}

func (e *pathEdit) applyToArray(dst []byte, v jsonb.Value, steps int) ([]byte, error) {
	parsed, err := strconv.ParseInt(string(e.path[steps]), 10, 32)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidTextRepresentation, "path element at position %d is not an integer: %.64q", steps+1, e.path[steps])
	}
	index, n, last := int(parsed), v.Len(), steps == len(e.path)-1
	if index < 0 {
		index += n
	}
	dst, start := jsonb.Begin(dst)
	if last && e.creates && index < 0 {
		dst, n = append(dst, e.value...), n+1
	}
	at := 0
	for element := range v.Elements() {
		switch {
		case at != index:
			dst = append(dst, element...)
		case !last:
			if dst, err = e.apply(dst, element, steps+1); err != nil {
				return nil, err
			}
		case e.kind == deleting:
			n--
		case e.kind == setting:
			dst = append(dst, e.value...)
		case e.after:
			dst, n = append(append(dst, element...), e.value...), n+1
		default:
			dst, n = append(append(dst, e.value...), element...), n+1
		}
		at++
	}
	if last && e.creates && index >= at {
		dst, n = append(dst, e.value...), n+1
	}
	return jsonb.EndArray(dst, start, n), nil
}
