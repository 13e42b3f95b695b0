package kafka

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// metadataKey is what a METADATA column can hold.
type metadataKey struct {
	// kinds are the types that it fits, and types is the same in words.
	kinds []sql.Kind
	types string
	fill  func(*metadataFiller)
}

var metadataKeys = map[string]metadataKey{
	"topic":     {[]sql.Kind{sql.Text}, "TEXT", (*metadataFiller).topics},
	"partition": {[]sql.Kind{sql.SmallInt, sql.Int, sql.BigInt}, "INT or BIGINT", (*metadataFiller).partitions},
	"offset":    {[]sql.Kind{sql.Int, sql.BigInt}, "BIGINT or INT", (*metadataFiller).offsets},
	"timestamp": {[]sql.Kind{sql.TimestampTZ, sql.Timestamp, sql.BigInt}, "TIMESTAMPTZ, TIMESTAMP or BIGINT", (*metadataFiller).timestamps},
	"key":       {[]sql.Kind{sql.Text, sql.Bytea}, "TEXT or BYTEA", (*metadataFiller).keys},
	"headers":   {[]sql.Kind{sql.JSONB, sql.JSON, sql.Text}, "JSONB, JSON, TEXT or STRUCT(key TEXT, value BYTEA)[]", (*metadataFiller).headers},
}

var headerListType = sql.ArrayOf(sql.StructOf([]sql.StructField{{Name: "key", Type: sql.Text.Type()}, {Name: "value", Type: sql.Bytea.Type()}}))

type metadataColumn struct {
	sql.Type
	fill func(*metadataFiller)
}

func readMetadataColumns(c connector.SourceConfig) (map[int]metadataColumn, error) {
	columns := map[int]metadataColumn{}
	for _, column := range slices.Sorted(maps.Keys(c.Metadata)) {
		name, field := c.Metadata[column], c.Schema.Field(column)
		key, ok := metadataKeys[name]
		if !ok {
			names := slices.Sorted(maps.Keys(metadataKeys))
			return nil, sql.Errorf(sql.InvalidParameterValue, "a Kafka message has no metadata %q", name).
				WithDetail("The keys are: %s.", strings.Join(names, ", ")).Suggest(name, names)
		}
		t, err := vector.TypeOf(field)
		fits := slices.Contains(key.kinds, t.Kind) && (t.Flavor == sql.Plain || t.Flavor == sql.Varchar) || name == "headers" && t == headerListType
		if err != nil || !fits {
			return nil, sql.Errorf(sql.DatatypeMismatch, "column %q must be of type %s to hold the metadata %q", field.Name, key.types, name)
		}
		columns[column] = metadataColumn{t, key.fill}
	}
	return columns, nil
}

// metadataFiller builds one METADATA column of a chunk.
type metadataFiller struct {
	*vector.Builder
	chunk   *chunk
	records *batchRecords
	column  int
	faults  []connector.Fault
}

// check makes the next row a fault if it could not be appended.
func (f *metadataFiller) check(err error) {
	if err != nil {
		f.faults = append(f.faults, connector.Fault{Row: f.Len(), Column: f.column, Err: err})
		f.AppendNull()
	}
}

func (f *metadataFiller) integer(n int64) {
	if f.Type.Kind == sql.Int && n > math.MaxInt32 || f.Type.Kind == sql.SmallInt && n > math.MaxInt16 {
		f.check(sql.Errorf(sql.NumericValueOutOfRange, "%d is out of range for type %s", n, f.Type))
	} else {
		f.Ints = append(f.Ints, n)
	}
}

func (f *metadataFiller) topics() {
	topic := []byte(f.chunk.topic)
	for range f.records.offsets {
		f.check(f.AppendText(topic, nil))
	}
}

func (f *metadataFiller) partitions() {
	for range f.records.offsets {
		f.integer(int64(f.chunk.partition))
	}
}

func (f *metadataFiller) offsets() {
	for _, offset := range f.records.offsets {
		f.integer(offset)
	}
}

// lastMillis is the end of the year 9999.
const lastMillis = 253402300799999

func (f *metadataFiller) timestamps() {
	zone := value.NewZone(f.chunk.zone)
	for _, millis := range f.records.millis {
		switch {
		case millis < 0:
			f.AppendNull()
		case f.Type.Kind == sql.BigInt:
			f.Ints = append(f.Ints, millis)
		case millis > lastMillis:
			f.check(sql.Errorf(sql.DatetimeFieldOverflow, "timestamp out of range: %d milliseconds after 1970", millis))
		case f.Type.Kind == sql.Timestamp:
			f.Ints = append(f.Ints, value.RoundToPrecision(zone.ToLocal(millis*1000), f.Type))
		default:
			f.Ints = append(f.Ints, value.RoundToPrecision(millis*1000, f.Type))
		}
	}
}

func (f *metadataFiller) keys() {
	for _, key := range f.records.keys {
		switch {
		case key == nil:
			f.AppendNull()
		case f.Type.Kind == sql.Bytea:
			f.Bytes.Append(key)
		default:
			f.check(f.AppendText(key, nil))
		}
	}
}

func (f *metadataFiller) headers() {
	var w headerWriter
	for _, encoded := range f.records.headers {
		if f.Type == headerListType {
			f.check(f.AppendJSONB(w.list(encoded), nil))
		} else {
			w.text = w.object(encoded).AppendJSON(w.text[:0])
			f.check(f.AppendText(w.text, nil))
		}
	}
}

// headerWriter turns a record's headers into JSONB, which holds until its next call.
type headerWriter struct{ document, text []byte }

// object has the last header of each name.
func (w *headerWriter) object(encoded []byte) jsonb.Value {
	var start int
	w.document, start = jsonb.Begin(w.document[:0])
	for name, content := range eachHeader(encoded) {
		w.append(name, isText(name))
		w.append(content, isText(content))
	}
	w.document = jsonb.EndObject(w.document, start)
	return w.document
}

// list has every header, in order.
func (w *headerWriter) list(encoded []byte) jsonb.Value {
	var start, member, n int
	w.document, start = jsonb.Begin(w.document[:0])
	for name, content := range eachHeader(encoded) {
		w.document, member = jsonb.Begin(w.document)
		w.append([]byte("key"), true)
		w.append(name, isText(name))
		w.append([]byte("value"), true)
		w.append(content, false)
		w.document, n = jsonb.EndObject(w.document, member), n+1
	}
	w.document = jsonb.EndArray(w.document, start, n)
	return w.document
}

// append writes what is not text as a BYTEA is written.
func (w *headerWriter) append(content []byte, text bool) {
	switch {
	case text:
		w.document = jsonb.AppendString(w.document, content)
	case content == nil:
		w.document = jsonb.AppendNull(w.document)
	default:
		w.text = value.AppendBytea(w.text[:0], content)
		w.document = jsonb.AppendString(w.document, w.text)
	}
}

func isText(b []byte) bool { return b != nil && utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }
