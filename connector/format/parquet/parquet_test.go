package parquet

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var damages = flag.Int("damages", 600, "how many damaged files TestDamage reads")

func ok[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// fileOf has another writer than ours make a file of one column, "V", from values in JSON.
func fileOf(t arrow.DataType, values string, options ...pq.WriterProperty) []byte {
	return fileWith(pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()), t, values, options...)
}

func fileWith(properties pqarrow.ArrowWriterProperties, t arrow.DataType, values string, options ...pq.WriterProperty) []byte {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values))
	schema := arrow.NewSchema([]arrow.Field{{Name: "V", Type: t, Nullable: true}}, nil)
	var out bytes.Buffer
	w := ok(pqarrow.NewFileWriter(schema, &out, pq.NewWriterProperties(options...), properties))
	ok(0, w.Write(array.NewRecordBatch(schema, []arrow.Array{ok(a, err)}, int64(a.Len()))))
	ok(0, w.Close())
	return out.Bytes()
}

// read returns the text of each row of column v from some row on, or the cause of its fault.
// It decodes the last piece first.
func read(data []byte, declared string, from int64, options map[string]string) (texts []string, _ error) {
	t := ok(sql.ParseType(declared))
	f := ok(New(connector.SourceConfig{
		Schema: column.Schema([]sql.StructField{{Name: "v", Type: t}}), TimeZone: "Europe/Paris", Options: connector.NewOptions(options),
	}))
	file, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	scan, err := f.Scan(file, bytes.NewReader(data), []int{0}, func(int) bool { return false }, from)
	if err != nil {
		return nil, err
	}
	var pieces []Piece
	for p := scan.Next(); p.Rows > 0 && len(pieces) < 100; p = scan.Next() {
		pieces = append(pieces, p)
	}
	for _, p := range slices.Backward(pieces) {
		rows, err := p.Decode()
		if err != nil {
			return nil, err
		}
		v, some := ok(vector.FromArrow(rows.Columns[0], t)), make([]string, p.Rows)
		ok(0, v.CheckText())
		for row := range some {
			if some[row] = "NULL"; !v.IsNull(row) {
				some[row] = string(v.AppendText(nil, row, value.NewZone(nil)))
			}
		}
		for _, fault := range rows.Faults {
			some[fault.Row] = strings.Replace(some[fault.Row], "NULL", "!"+string(sql.AsError(fault.Err, "").Code), 1)
			rows.Record(fault.Row)
		}
		texts = append(some, texts...)
	}
	return texts, nil
}

var (
	i64, f64, text = arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64, arrow.BinaryTypes.String
	point          = arrow.StructOf(arrow.Field{Name: "X", Type: i64, Nullable: true}, arrow.Field{Name: "tags", Type: arrow.ListOf(text), Nullable: true})
)

func TestConversions(t *testing.T) {
	nanos, millisUTC := &arrow.TimestampType{Unit: arrow.Nanosecond}, &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Asia/Tokyo"}
	for _, c := range []struct {
		own                    arrow.DataType
		values, declared, want string
	}{
		{i64, `[1, null, 70000]`, "SMALLINT", "1 NULL !22003"},
		{i64, `[1, 1000]`, "NUMERIC(4, 2)", "1.00 !22003"},
		{i64, `[3]`, "DOUBLE PRECISION", "3"},
		{i64, `[3, 1234]`, "VARCHAR(3)", "3 !22001"},
		{i64, `[1700000000]`, "TIMESTAMP", "!22007"},
		{arrow.PrimitiveTypes.Uint8, `[255]`, "INT", "255"},
		{arrow.PrimitiveTypes.Uint32, `[4294967295]`, "BIGINT", "4294967295"},
		{arrow.PrimitiveTypes.Uint64, `[5, 18446744073709551615]`, "BIGINT", "5 !22003"},
		{f64, `[2, 2.5, 1e15, 1e19, "NaN"]`, "BIGINT", "2 !22P02 1000000000000000 !22P02 !22P02"},
		{f64, `[0.1, 1e300]`, "REAL", "0.1 !22003"},
		{f64, `[0.125]`, "NUMERIC(4, 2)", "0.13"},
		{arrow.FixedWidthTypes.Float16, `[1.5]`, "REAL", "1.5"},
		{&arrow.Decimal128Type{Precision: 20, Scale: 3}, `["-1.005", "100"]`, "NUMERIC(4, 2)", "-1.01 !22003"},
		{&arrow.Decimal128Type{Precision: 9, Scale: 2}, `["7", "7.5"]`, "INT", "7 !22P02"},
		{&arrow.Decimal256Type{Precision: 50, Scale: 1}, `["7.5", "1e45"]`, "NUMERIC(9, 2)", "7.50 !22003"},
		{nanos, `[-1, 1500]`, "TIMESTAMP", "1969-12-31 23:59:59.999999 1970-01-01 00:00:00.000001"},
		{nanos, `[0]`, "TIMESTAMPTZ", "1969-12-31 23:00:00+00"},
		{millisUTC, `[1600, 9223372036854775807]`, "TIMESTAMPTZ(0)", "1970-01-01 00:00:02+00 !22008"},
		{millisUTC, `[0]`, "TIMESTAMP", "1970-01-01 01:00:00"},
		{millisUTC, `[-1]`, "DATE", "1970-01-01"},
		{arrow.FixedWidthTypes.Date32, `[1, 2147483647]`, "TIMESTAMP", "1970-01-02 00:00:00 !22008"},
		{arrow.FixedWidthTypes.Time32ms, `[1500]`, "TIME", "00:00:01.5"},
		{arrow.FixedWidthTypes.Time64ns, `[1500]`, "TIME", "00:00:00.000001"},
		{text, `["12", "x"]`, "INT", "12 !22P02"},
		{text, `["2025-01-31T10:00:00Z"]`, "TIMESTAMPTZ", "2025-01-31 10:00:00+00"},
		{text, `["a", "a\u0000"]`, "TEXT", "a !22021"},
		{text, `["{\"a\": 1}", "{"]`, "JSONB", `{"a": 1} !22P02`},
		{text, `["{\"a\": 1}", "1,\"v\":2"]`, "STRUCT(a INT)", "(1) !22P02"},
		{arrow.BinaryTypes.Binary, `["YQ==", "/w=="]`, "TEXT", "a !22021"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["YWI=", null]`, "BYTEA", `\x6162 NULL`},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}, `["a", null, "a"]`, "TEXT", "a NULL a"},
		{arrow.Null, `[null]`, "INT[]", "NULL"},
		{arrow.ListOf(i64), `[[1, null], null, [], [2, 70000, 80000], [3]]`, "SMALLINT[]", "{1,NULL} NULL {} !22003 {3}"},
		{arrow.ListOf(point), `[[{"X": 1, "tags": ["a"]}, null], [{"X": 70000}]]`, "STRUCT(x SMALLINT)[]", "{(1),NULL} !22003"},
		{point, `[{"X": 1, "tags": ["2"]}, null]`, "STRUCT(tags INT[], x TEXT)", "({2},1) NULL"},
		{point, `[{"X": 1, "tags": ["2"]}, null]`, "JSONB", `{"X": 1, "tags": ["2"]} NULL`},
		{arrow.MapOf(text, i64), `[[{"key": "a", "value": 1}, {"key": "b"}], null]`, "JSONB", `{"a": 1, "b": null} NULL`},
		{arrow.MapOf(text, i64), `[[{"key": "a", "value": 1}]]`, "STRUCT(a INT, b INT)", "(1,)"},
		{arrow.MapOf(text, i64), `[[{"key": "a", "value": 1}]]`, "STRUCT(value INT)[]", "{(1)}"},
		{point, `[]`, "STRUCT(y INT)", `column "v": the file has no field "y"`},
		{point, `[]`, "INT", `which cannot be read as integer`},
		{i64, `[]`, "INT[]", `column "v": the file has values of type bigint, which cannot be read as integer[]`},
	} {
		got, err := read(fileOf(c.own, c.values), c.declared, 0, nil)
		if err == nil && strings.Join(got, " ") != c.want || err != nil && !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%s %s as %s: got %q, %v; want %s", c.own, c.values, c.declared, got, err, c.want)
		}
	}
	if got := ok(read(fileOf(i64, `[1500]`), "TIMESTAMP", 0, map[string]string{"timestamp_format": "epoch_millis"})); got[0] != "1970-01-01 00:00:01.5" {
		t.Errorf("got %q", got)
	}
}

func points(n int) string {
	var all []string
	for i := range n {
		all = append(all, fmt.Sprintf(`{"X": %d, "tags": [%s]}`, i, strings.Join(slices.Repeat([]string{`"tag"`}, i%3), ",")))
	}
	return "[" + strings.Join(all, ",") + "]"
}

func TestResumesAtAnyRow(t *testing.T) {
	const rows, declared = 2*pieceRows + 5000, "STRUCT(x INT, tags TEXT[])"
	data := fileOf(point, points(rows), pq.WithMaxRowGroupLength(2*pieceRows+100), pq.WithDataPageSize(4096))
	all := ok(read(data, declared, 0, nil))
	if len(all) != rows || !strings.HasPrefix(all[rows-1], fmt.Sprintf("(%d,", rows-1)) {
		t.Fatalf("got %d rows, the last %s", len(all), all[len(all)-1])
	}
	for _, from := range []int64{1, pieceRows + 7, 2*pieceRows + 100, rows - 1, rows} {
		if got := ok(read(data, declared, from, nil)); !slices.Equal(got, all[from:]) {
			t.Errorf("from row %d come %d rows, or others than before", from, len(got))
		}
	}
}

func TestPiecesOfARepeatedLargeValueAreSmall(t *testing.T) {
	const size, rows = 100_000, 1000
	data := fileOf(text, `[`+strings.Repeat(`"`+strings.Repeat("x", size)+`",`, rows-1)+`"y"]`)
	f := ok(New(connector.SourceConfig{Schema: column.Schema([]sql.StructField{{Name: "v", Type: sql.Text.Type()}}), Options: connector.NewOptions(nil)}))
	scan := ok(f.Scan(ok(Open(bytes.NewReader(data), int64(len(data)))), bytes.NewReader(data), []int{0}, func(int) bool { return false }, 0))
	if got := scan.Next().Rows; got != worstBytes/(size+1) {
		t.Errorf("the first piece has %d rows", got)
	}
}

func TestDamage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	files := [][]byte{fileOf(point, points(40)), fileOf(point, points(40), pq.WithDictionaryDefault(false), pq.WithCompression(codecs["snappy"]))}
	for i := range *damages {
		data := slices.Clone(files[i%2])
		for range 1 + r.IntN(3) {
			at := r.IntN(len(data))
			copy(data[at:], [][]byte{{byte(r.Uint32())}, {data[at] ^ 1<<r.IntN(8)}, {0xff, 0xff, 0xff, 0xff, 0x07}}[r.IntN(3)])
		}
		if i%10 == 0 {
			data = data[:r.IntN(len(data))]
		}
		if _, err := read(data, []string{"STRUCT(x INT, tags TEXT[])", "JSONB"}[i/2%2], 0, nil); err != nil && sql.AsError(err, sql.InternalError).Code == sql.InternalError {
			t.Errorf("file %d: %v", i, err)
		}
	}
}
