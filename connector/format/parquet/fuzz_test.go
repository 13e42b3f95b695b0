package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/sql"
)

// cut returns a file's pages and its footer, and joined puts those together.
func cut(data []byte) (pages, footer []byte) {
	end := len(data) - 8
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	return data[len(Magic):start], data[start:end]
}

func joined(pages, footer []byte) []byte {
	return slices.Concat([]byte(Magic), pages, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(Magic))
}

// smallFile has nothing that the reader ignores.
func smallFile(t arrow.DataType, values string, options ...pq.WriterProperty) []byte {
	return fileWith(pqarrow.DefaultWriterProps(), t, values, append(options, pq.WithStats(false), pq.WithCreatedBy(""))...)
}

func encodedAs(e pq.Encoding, more ...pq.WriterProperty) []pq.WriterProperty {
	return append(more, pq.WithDictionaryDefault(false), pq.WithEncoding(e))
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

var (
	deltaEncodings = []pq.Encoding{pq.Encodings.DeltaLengthByteArray, pq.Encodings.DeltaByteArray}
	pagesV2        = pq.WithDataPageVersion(pq.DataPageV2)
)

// words returns some texts of different lengths, in JSON.
func words(n int) string {
	var all []string
	for i := range n {
		all = append(all, fmt.Sprintf(`"w%d"`, i*i*i))
	}
	return "[" + strings.Join(all, ",") + "]"
}

func TestDeltaEncodings(t *testing.T) {
	for _, rows := range []int{1, 2, 33, 34, 129, 130, 5000} {
		want := ok(read(fileOf(text, words(rows)), "TEXT", 0, nil))
		for name, codec := range codecs {
			for _, version := range []pq.DataPageVersion{pq.DataPageV1, pq.DataPageV2} {
				for _, e := range deltaEncodings {
					data := fileOf(text, words(rows), encodedAs(e, pq.WithCompression(codec), pq.WithDataPageVersion(version), pq.WithDataPageSize(4096))...)
					if got, err := read(data, "TEXT", 0, nil); !slices.Equal(got, want) {
						t.Errorf("%d rows as %s in pages of version %d with %s: got %d, %v", rows, e, 1+version, name, len(got), err)
					}
				}
			}
		}
	}
}

func TestFalseSizesTakeNoMemory(t *testing.T) {
	// overwritten changes the bytes from the last place of a text on.
	overwritten := func(data []byte, at, with string) []byte {
		copy(data[bytes.LastIndex(data, []byte(at)):], with)
		return data
	}
	schemaOf := func(fields int, each string) []byte {
		list := binary.AppendUvarint([]byte("\x15\x02\x19\xfc"), uint64(fields))
		return joined(nil, append(list, strings.Repeat(each, fields-1)+"\x15\x02\x25\x02\x18\x01v\x00"+"\x16\x00\x19\x0c\x00"...))
	}
	const blockOf128, hugeBlock = "\x80\x01\x04", "\x80\x80\x80\x80\x08\x01\x02\x00\x00\x00"
	long, plain := `["`+strings.Repeat("x", 96)+`"]`, pq.Encodings.Plain
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"the fields of a group": {schemaOf(2, "\x48\x01g\x15\xfe\xff\xff\xff\x0f\x00"), "fewer fields than it claims"},
		"groups in groups":      {schemaOf(100_000, "\x35\x02\x18\x01g\x15\x02\x00"), "full names"},
		"a Snappy block": {
			overwritten(smallFile(text, long, encodedAs(plain, pagesV2, pq.WithCompression(codecs["snappy"]))...), "\x64\x10\x60", "\xff\xff\xff\xff\x0f"),
			errPageClaim.Error(),
		},
		"a Zstandard frame": {
			overwritten(smallFile(text, words(40), pq.WithCompression(codecs["zstd"])), "\x28\xb5\x2f\xfd", "\x28\xb5\x2f\xfd\x80\x00\xff\xff\xff\xff"),
			errPageClaim.Error(),
		},
		"a block of deltas": {
			overwritten(smallFile(i64, `[1, 1000, 5]`, encodedAs(pq.Encodings.DeltaBinaryPacked)...), blockOf128, hugeBlock), errPageClaim.Error(),
		},
		"a block of the lengths of suffixes": {
			overwritten(smallFile(text, words(200), encodedAs(pq.Encodings.DeltaByteArray, pagesV2)...), blockOf128, hugeBlock), errPageClaim.Error(),
		},
	} {
		before := allocated()
		_, err := read(c.data, "TEXT", 0, nil)
		if size := allocated() - before; !strings.Contains(fmt.Sprint(err), c.want) || size > 64<<20 {
			t.Errorf("%s: got %v after %d bytes", name, err, size)
		}
	}
}

// FuzzFile takes any pages and any footer, and reads them as the type that they show and as another.
// An error blames the file, no size in it is taken on trust, and a scan may start at any row.
func FuzzFile(f *testing.F) {
	types := strings.Split("text;jsonb;bigint;numeric(9,2);timestamptz;bytea;uuid;real;int[];struct(x smallint, tags text[])", ";")
	for i, data := range [][]byte{
		smallFile(text, `["a", null, "{}", "a"]`),
		smallFile(point, points(5), pq.WithMaxRowGroupLength(3)),
		smallFile(i64, `[1, null, 70000]`, encodedAs(pq.Encodings.DeltaBinaryPacked)...),
		smallFile(&arrow.Decimal128Type{Precision: 20, Scale: 3}, `["-1.005", "100"]`, pq.WithCompression(codecs["snappy"])),
		smallFile(&arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"}, `[1600, -1]`, encodedAs(pq.Encodings.Plain, pagesV2)...),
		smallFile(text, words(4), encodedAs(pq.Encodings.DeltaByteArray, pagesV2)...),
		smallFile(&arrow.FixedSizeBinaryType{ByteWidth: 16}, `["YWJjZGVmZ2hpamtsbW5vcA==", null]`, pq.WithCompression(codecs["zstd"])),
		smallFile(f64, `[0.1, "NaN", 2]`, encodedAs(pq.Encodings.ByteStreamSplit)...),
		smallFile(arrow.ListOf(arrow.PrimitiveTypes.Uint8), `[[1, null], null, [], [2]]`, pagesV2),
		smallFile(arrow.MapOf(text, arrow.FixedWidthTypes.Boolean), `[[{"key": "x", "value": true}, {"key": "b"}], null]`, pq.WithDictionaryDefault(false)),
		smallFile(&arrow.Decimal256Type{Precision: 50, Scale: 1}, `["7.5", "1e45"]`),
		smallFile(text, `["1", "22"]`, encodedAs(pq.Encodings.DeltaLengthByteArray)...),
		smallFile(arrow.FixedWidthTypes.Time32ms, `[1500]`, pq.WithCompression(codecs["gzip"])),
	} {
		pages, footer := cut(data)
		f.Add(pages, footer, uint8(i), uint8(1))
	}
	f.Fuzz(func(t *testing.T, pages, footer []byte, typ, from uint8) {
		data := joined(pages, footer)
		file, err := Open(bytes.NewReader(data), int64(len(data)))
		if checkBlamesFile(t, err); err != nil {
			return
		}
		checkFile(t, data, types[int(typ)%len(types)], int(from))
		schema, err := file.Schema()
		if checkBlamesFile(t, err); err == nil && schema.NumFields() > 0 {
			own := ok(column.Fields(schema))[0].Type.String()
			if _, err := sql.ParseType(own); err == nil { // not every name of a field can be declared
				checkFile(t, data, own, int(from))
			}
		}
	})
}

func checkBlamesFile(t *testing.T, err error) {
	if err != nil && sql.AsError(err, sql.InternalError).Code == sql.InternalError {
		t.Fatalf("%v has no SQLSTATE", err)
	}
}

func checkFile(t *testing.T, data []byte, declared string, from int) {
	before := allocated()
	all, err := read(data, declared, 0, nil)
	if size := allocated() - before; size > 2*maxAllocation {
		t.Fatalf("reading it as %s took %d bytes", declared, size)
	}
	if checkBlamesFile(t, err); slices.Contains(all, "!") || slices.Contains(all, "!"+string(sql.InternalError)) {
		t.Fatalf("a fault as %s has no SQLSTATE: %q", declared, all)
	}
	if from > 0 && from < len(all) && len(all) < 100 { // read may stop there
		rest, err := read(data, declared, int64(from), nil)
		if checkBlamesFile(t, err); err == nil && !slices.Equal(rest, all[from:]) {
			t.Fatalf("from row %d as %s: got %q, want the end of %q", from, declared, rest, all)
		}
	}
}
