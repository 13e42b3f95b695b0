package accumulate

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// collector makes one value of all of a group's rows, which it keeps in the order of
// ORDER BY and then of their arguments.
type collector struct {
	*function.Aggregate
	rows *state.Multisets
	join joiner
}

// joiner is given the arguments of some groups' rows. It returns a function that appends
// the value of the group that has rows [from, to), of which there is at least one.
type joiner func(args []*vector.Vector, zone *value.Zone) func(dst []byte, from, to int) []byte

var joiners = map[string]joiner{
	"string_agg": joinStrings, "array_agg": joinArray,
	"json_agg": joinJSONArray, "jsonb_agg": joinJSONBArray,
	"json_object_agg": joinJSONObject, "jsonb_object_agg": joinJSONBObject,
}

// maxCollected is how many bytes one group's arguments may take when they are joined.
const maxCollected = 256 << 20

func (c *collector) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	n := len(c.Arguments())
	sorted := sortRows(in.Args[n:], c.Orders, in.Args[:n])
	for i, row := range rows {
		if weight := in.Weights[row]; weight != 0 {
			c.rows.Add(slots[i], sorted.at(row), weight)
		}
	}
}

func (c *collector) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	mergeSets(c.rows, slots, from.(*collector).rows, fromSlots, sign)
}

func (c *collector) Result(slots []int32) (*vector.Vector, []function.Failure) {
	var (
		keys, ends = vector.MakeBytes(len(slots), 0), make([]int, len(slots)+1)
		failures   []function.Failure
	)
	for i, slot := range slots {
		if !c.appendRows(&keys, slot) {
			err := sql.Errorf(sql.ProgramLimitExceeded, "%s has more than the limit of %d MiB to collect", c.Name, maxCollected>>20)
			failures = append(failures, function.Failure{Row: int32(i), Err: err})
		}
		ends[i+1] = keys.Len()
	}
	var (
		appendGroup = c.join(vector.DecodeKeys(keys, c.Arguments()), value.NewZone(c.Env.Zone))
		out         = vector.MakeBytes(len(slots), keys.Total())
		valid       vector.Bitmap
	)
	for i := range slots {
		if ends[i] == ends[i+1] {
			valid.SetNull(i, len(slots))
		} else {
			out.Data = appendGroup(out.Data, ends[i], ends[i+1])
		}
		out.EndRow()
	}
	return vector.OfBytes(c.Aggregate.Result, out, valid), failures
}

// appendRows adds the key of the arguments of each of a slot's rows, unless they are too long.
func (c *collector) appendRows(keys *vector.Bytes, slot int32) (fits bool) {
	rows, start := keys.Len(), len(keys.Data)
	fits = true
	c.rows.Scan(slot, nil, state.Greatest, func(key []byte, count int64) bool {
		key = valuesOfSorted(key)
		if fits = count <= int64((maxCollected-len(keys.Data)+start)/len(key)); fits {
			for range count {
				keys.Append(key)
			}
		}
		return fits
	})
	if !fits {
		keys.Offsets, keys.Data = keys.Offsets[:rows+1], keys.Data[:start]
	}
	return fits
}

func joinStrings(args []*vector.Vector, _ *value.Zone) func([]byte, int, int) []byte {
	// A NULL that was decoded from a key is empty.
	values, separators := args[0].Bytes(), args[1].Bytes()
	return func(dst []byte, from, to int) []byte {
		dst = append(dst, values.At(from)...)
		for row := from + 1; row < to; row++ {
			dst = append(append(dst, separators.At(row)...), values.At(row)...)
		}
		return dst
	}
}

func joinArray(args []*vector.Vector, _ *value.Zone) func([]byte, int, int) []byte {
	elements := keysOf(args[0])
	return func(dst []byte, from, to int) []byte {
		return append(dst, elements.Data[elements.Offsets[from]:elements.Offsets[to]]...)
	}
}

// appender returns a function that appends a row of v, or else null.
func appender(v *vector.Vector, null []byte) func(dst []byte, row int) []byte {
	values := v.Bytes()
	return func(dst []byte, row int) []byte {
		if v.IsNull(row) {
			return append(dst, null...)
		}
		return append(dst, values.At(row)...)
	}
}

// joinJSONArray and joinJSONObject space their text as PostgreSQL does.
func joinJSONArray(args []*vector.Vector, zone *value.Zone) func([]byte, int, int) []byte {
	element, nested := appender(args[0].ToJSON(zone), []byte("null")), args[0].Type.Kind.IsNested()
	return func(dst []byte, from, to int) []byte {
		dst = element(append(dst, '['), from)
		for row := from + 1; row < to; row++ {
			if dst = append(dst, ", "...); nested && !args[0].IsNull(row) {
				dst = append(dst, "\n "...)
			}
			dst = element(dst, row)
		}
		return append(dst, ']')
	}
}

func joinJSONObject(args []*vector.Vector, zone *value.Zone) func([]byte, int, int) []byte {
	names, member := fieldNames(args[0], zone), appender(args[1].ToJSON(zone), []byte("null"))
	return func(dst []byte, from, to int) []byte {
		before := "{ "
		for row := from; row < to; row++ {
			dst = member(append(jsonb.AppendQuoted(append(dst, before...), names.At(row)), " : "...), row)
			before = ", "
		}
		return append(dst, " }"...)
	}
}

func joinJSONBArray(args []*vector.Vector, zone *value.Zone) func([]byte, int, int) []byte {
	element := appender(args[0].ToJSONB(zone), jsonb.AppendNull(nil))
	return func(dst []byte, from, to int) []byte {
		dst, start := jsonb.Begin(dst)
		for row := from; row < to; row++ {
			dst = element(dst, row)
		}
		return jsonb.EndArray(dst, start, to-from)
	}
}

func joinJSONBObject(args []*vector.Vector, zone *value.Zone) func([]byte, int, int) []byte {
	names, member := fieldNames(args[0], zone), appender(args[1].ToJSONB(zone), jsonb.AppendNull(nil))
	return func(dst []byte, from, to int) []byte {
		dst, start := jsonb.Begin(dst)
		for row := from; row < to; row++ {
			dst = member(jsonb.AppendString(dst, names.At(row)), row)
		}
		return jsonb.EndObject(dst, start)
	}
}

// fieldNames spells keys as JSON does, without quotes. None is NULL.
func fieldNames(keys *vector.Vector, zone *value.Zone) vector.Bytes {
	if keys.Type.Kind == sql.Text {
		return keys.Bytes()
	}
	texts, names := keys.ToJSON(zone).Bytes(), vector.MakeBytes(keys.Len(), 0)
	for row := range keys.Len() {
		names.Data = jsonb.Text(texts.At(row)).AppendUnquoted(names.Data)
		names.EndRow()
	}
	return names
}
