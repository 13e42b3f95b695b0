package pgformat

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// fuzzedTypes has every type, arrays of them, and some with modifiers.
func fuzzedTypes() []sql.Type {
	types := []sql.Type{nestedType, sql.ArrayOf(nestedType), sql.NumericType(5, 2)}
	for _, name := range []string{"varchar(3)", "timestamp(0)", "time(1)", "struct(a numeric(4,1), b jsonb, c interval[])"} {
		types = append(types, must(sql.ParseType(name)))
	}
	for _, info := range Types {
		if t := info.Type; t.Kind != sql.StructKind && t.Kind != sql.Numeric && info.ArrayOID != 0 {
			types = append(types, t, sql.ArrayOf(t))
		}
	}
	for _, s := range samples {
		types = append(types, s.t, sql.ArrayOf(s.t), sql.ArrayOf(sql.ArrayOf(s.t)))
	}
	return types
}

var fuzzedOptions = []string{
	"", "csv", "binary", "(FORMAT csv, HEADER match)", `csv QUOTE '''' ESCAPE '\' NULL 'a' DELIMITER '-'`, "(DELIMITER ':', HEADER)",
	"(FORMAT csv, NULL 'n', FORCE_NULL (a), FORCE_NOT_NULL (b))", "(ENCODING 'WIN1252')",
}

// FuzzCopy takes any bytes as the data of a COPY into a column of any type and one of text,
// and as a parameter of that type.
func FuzzCopy(f *testing.F) {
	types, r, m := fuzzedTypes(), rand.New(rand.NewPCG(5, 6)), pgtype.NewMap()
	var options []sql.CopyOptions
	for _, text := range fuzzedOptions {
		options = append(options, optionsOf(text))
	}
	columnsOf := func(t sql.Type) []sql.StructField { return []sql.StructField{{Name: "a", Type: t}, twoTexts[1]} }
	add := func(v *vector.Vector) {
		typ := uint8(slices.Index(types, v.Type))
		b := vector.NewBatch([]*vector.Vector{v, must(Parameter(sql.Text.Type(), Text, []byte(randomText(r)), utc))}, 1)
		for _, format := range []Format{Text, Binary} {
			f.Add(NewEncoder(v.Type, format, utc)(nil, v, 0), typ, uint8(0))
		}
		for _, o := range []int{2, r.IntN(len(options) - 1)} {
			f.Add(written(options[o], columnsOf(v.Type), b, b), typ, uint8(o))
		}
	}
	for _, s := range samples {
		for dimensions, typ := range []sql.Type{s.t, sql.ArrayOf(s.t), sql.ArrayOf(sql.ArrayOf(s.t))} {
			maker := s.make
			if dimensions > 0 {
				maker = randomArray(dimensions, s.make)
			}
			add(decodeAll(f, typ, Binary, [][]byte{must(m.Encode(Describe(typ).OID, Binary, maker(r), []byte{}))}))
		}
	}
	add(decodeAll(f, nestedType, Text, [][]byte{[]byte(`(1,"{(a),NULL,()}")`)}))
	f.Add([]byte("\\\\.\t\\x41\\\n\r\n\\N\t\\101\r\n\\.\r\n"), uint8(slices.Index(types, sql.Text.Type())), uint8(0))
	f.Add([]byte("\"a\"\"\n\",é\n,\"\"\nx\"y,\"z,w\n"), uint8(slices.Index(types, sql.Text.Type())), uint8(1))
	withNull := must(Parameter(sql.ArrayOf(sql.SmallInt.Type()), Text, []byte("{1,NULL,2}"), utc))
	f.Add(NewEncoder(withNull.Type, Binary, utc)(nil, withNull, 0), uint8(slices.Index(types, sql.Int2Vector.Type())), uint8(0))
	f.Add([]byte("é"), uint8(slices.Index(types, sql.InternalChar.Type())), uint8(0))
	f.Add([]byte("{é}"), uint8(slices.Index(types, sql.ArrayOf(sql.InternalChar.Type()))), uint8(0))
	f.Add([]byte("99999-12-31 23:59:59.5\ta"), uint8(slices.Index(types, must(sql.ParseType("timestamp(0)")))), uint8(0))

	f.Fuzz(func(t *testing.T, data []byte, typ, option uint8) {
		columns, o := columnsOf(types[int(typ)%len(types)]), options[int(option)%len(options)]
		for _, format := range []Format{Text, Binary} {
			if v, err := Parameter(columns[0].Type, format, data, utc); err != nil {
				checkBlamesData(t, err)
			} else {
				checkRewriting(t, []sql.StructField{{Name: "a", Type: v.Type}}, vector.NewBatch([]*vector.Vector{v}, 1))
			}
		}
		reader := must(NewCopyReader(o, "t", columns, utc))
		reader.Open(bytes.NewReader(data))
		b, err := reader.Next()
		for ; err == nil; b, err = reader.Next() {
			checkRewriting(t, columns, b)
		}
		if !errors.Is(err, io.EOF) {
			checkBlamesData(t, err)
		}
		checkBufferEnd(t, o, columns, data)
		checkAgainstPackageCSV(t, options[1], data)
	})
}

func checkBlamesData(t *testing.T, err error) {
	if code := codeOf(err); code == "" || code == sql.InternalError {
		t.Fatalf("the error has the code %q: %v", code, err)
	}
}

func written(o sql.CopyOptions, columns []sql.StructField, batches ...*vector.Batch) []byte {
	w := must(NewCopyWriter(o, columns, utc))
	data := must(w.AppendHeader(nil))
	for _, b := range batches {
		for row := range b.Len {
			data = must(w.AppendRow(data, b, row))
		}
	}
	return w.AppendTrailer(data)
}

// The header keeps a first value from passing for a byte order mark.
var rewritings = []sql.CopyOptions{optionsOf("(HEADER)"), optionsOf("csv header"), optionsOf("binary")}

// checkRewriting wants rows that were accepted to come back from each format.
func checkRewriting(t *testing.T, columns []sql.StructField, b *vector.Batch) {
	want := rowsText(b)
	for _, o := range rewritings {
		// A regclass is its OID there, which only a catalog can find for a name.
		if leaf, _ := leafOf(columns[0].Type); o.Binary && (leaf.Kind == sql.Reg || Check(b.Columns[0], Binary) != nil) {
			continue
		}
		data := written(o, columns, b)
		// The binary format has one array without elements, however many dimensions it has.
		if got, err := readAll(o, columns, bytes.NewReader(data)); err != nil || got != want && (!o.Binary || !strings.Contains(want, "{}")) {
			t.Fatalf("%s: %s is written as %q, and read as %s, %v", columns[0].Type, want, data, got, err)
		}
	}
}

// checkBufferEnd wants the same outcome if the buffer has ended in the middle of the data.
func checkBufferEnd(t *testing.T, o sql.CopyOptions, columns []sql.StructField, data []byte) {
	const sniffed = 16
	if len(data) <= 2*sniffed || o.Encoding.Pos != 0 {
		return
	}
	want, wantErr := readAll(o, columns, bytes.NewReader(data))
	r := must(NewCopyReader(o, "t", columns, utc))
	r.data = slices.Clip(slices.Clone(data[:len(data)/2]))
	r.Open(bytes.NewReader(data[len(r.data):]))
	var err error
	for err == nil {
		err = r.step()
	}
	rows := len(r.places)
	if errors.Is(err, errShort) {
		var b *vector.Batch
		for b, err = r.Next(); err == nil; b, err = r.Next() {
			if rows += b.Len; !strings.Contains(want, rowsText(b)) {
				t.Fatalf("got %s, want the end of %s", rowsText(b), want)
			}
		}
	}
	if rows != strings.Count(want, "\n") || codeOf(err) != codeOf(wantErr) {
		t.Fatalf("got %d rows and %v, want %s and %v", rows, err, want, wantErr)
	}
}

// unlikePackageCSV finds carriage returns, NULs, blank lines, end markers and byte order marks.
var unlikePackageCSV = regexp.MustCompile("[\r\x00]|^\n|\n\n|\\\\\\.|^\uFEFF")

func checkAgainstPackageCSV(t *testing.T, o sql.CopyOptions, data []byte) {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.FieldsPerRecord = len(twoTexts)
	records, err := reader.ReadAll()
	if err != nil || !utf8.Valid(data) || unlikePackageCSV.Match(data) {
		return
	}
	var want []byte
	for _, fields := range records {
		want = fmt.Appendf(want, "%q %q\n", fields[0], fields[1])
	}
	o.ForceNotNull.All = true
	if got, err := readAll(o, twoTexts, bytes.NewReader(data)); err != nil || got != string(want) {
		t.Fatalf("got %s, %v, want %s", got, err, want)
	}
}
