package pgformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func optionsOf(text string) sql.CopyOptions {
	for parsed, err := range sql.Statements("COPY t FROM STDIN " + text) {
		return must(parsed, err).Statement.(*sql.CopyFrom).Options
	}
	panic("no statement")
}

// readAll returns a line of quoted values for each row that comes before the end or an error.
func readAll(o sql.CopyOptions, columns []sql.StructField, in io.Reader) (string, error) {
	r := must(NewCopyReader(o, "t", columns, utc))
	r.Open(in)
	var text strings.Builder
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		} else if err != nil {
			return text.String(), err
		}
		text.WriteString(rowsText(b))
	}
}

func rowsText(b *vector.Batch) string {
	var text []byte
	for row := range b.Len {
		for _, v := range b.Columns {
			if v.IsNull(row) {
				text = append(text, "NULL "...)
			} else {
				text = fmt.Appendf(text, "%q ", v.AppendText(nil, row, utc))
			}
		}
		text[len(text)-1] = '\n'
	}
	return string(text)
}

func TestCopyReadsWhatItWrites(t *testing.T) {
	r, m, b := rand.New(rand.NewPCG(3, 4)), pgtype.NewMap(), vector.NewBatch(nil, 300)
	var columns []sql.StructField
	for _, s := range samples {
		for typ, maker := range map[sql.Type]func(*rand.Rand) any{s.t: s.make, sql.ArrayOf(s.t): randomArray(1, s.make)} {
			values, own := make([][]byte, b.Len), rand.New(rand.NewPCG(uint64(Describe(typ).OID), 1))
			for row := range values {
				if own.IntN(5) > 0 {
					values[row] = must(m.Encode(Describe(typ).OID, Binary, maker(own), []byte{}))
				}
			}
			columns, b.Columns = append(columns, sql.StructField{Name: randomText(r), Type: typ}), append(b.Columns, decodeAll(t, typ, Binary, values))
		}
	}
	for _, options := range []string{"", "binary", "(FORMAT csv, HEADER match)", `csv QUOTE '''' ESCAPE '\' NULL 'a' DELIMITER '-'`, "(DELIMITER ':', HEADER)"} {
		o := optionsOf(options)
		w := must(NewCopyWriter(o, columns, utc))
		data := must(w.AppendHeader(nil))
		for row := range b.Len {
			data = must(w.AppendRow(data, b, row))
		}
		if got, err := readAll(o, columns, iotest.HalfReader(bytes.NewReader(w.AppendTrailer(data)))); err != nil || got != rowsText(b) {
			t.Errorf("%q: the rows have changed: %v", options, err)
		}
	}
}

var twoTexts = []sql.StructField{{Name: "a", Type: sql.Text.Type()}, {Name: "b", Type: sql.Text.Type()}}

func TestCopyLinesMayEndAnywhereInTheBuffer(t *testing.T) {
	for _, c := range []struct{ options, lineBreak, rest, want string }{
		{"csv", "\r\n", "\"a\"\"\r\n\",é\r\n,\"\"\r\n\\.\r\nignored", `"a\"\r\n" "é"` + "\n" + `NULL ""`},
		{`csv ESCAPE '\'`, "\r", `"\"\\",` + "\rx,y", `"\"\\" NULL` + "\n" + `"x" "y"`},
		{"DELIMITER ','", "\n", `\\.,\x41\` + "\n\n" + `\N,\101` + "\n\\.", `"\\." "A\n"` + "\n" + `NULL "A"`},
	} {
		for before := range len(c.rest) + 8 {
			filler := strings.Repeat("x", leastBuffer-before)
			got, err := readAll(optionsOf(c.options), twoTexts, strings.NewReader(byteOrderMark+filler[:len(filler)-4]+",y"+c.lineBreak+c.rest))
			if _, rest, _ := strings.Cut(got, "\n"); err != nil || rest != c.want+"\n" || !strings.HasPrefix(got, `"xx`) {
				t.Fatalf("%s, %d bytes before the end: got %s, %v", c.options, before, rest, err)
			}
		}
	}
}

func TestCopyTakesManyRowsAndLongOnes(t *testing.T) {
	long := strings.Repeat("é", usualBuffer)
	got, err := readAll(optionsOf("csv"), twoTexts, strings.NewReader(strings.Repeat("a,b\n", 3*batchRows)+long+",\n"+strings.Repeat("c,d\n", 3*batchRows)+"e\n"))
	if want := strings.Repeat("\"a\" \"b\"\n", 3*batchRows) + `"` + long + "\" NULL\n" + strings.Repeat("\"c\" \"d\"\n", 3*batchRows); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
	if e := sql.AsError(err, ""); e.Context != fmt.Sprintf(`COPY t, line %d: "e"`, 6*batchRows+2) {
		t.Errorf("%v in %s", e, e.Context)
	}
}

func TestCopyKeepsTheRowsBeforeABadNestedValue(t *testing.T) {
	got, err := readAll(optionsOf(""), []sql.StructField{{Name: "r", Type: nestedType}}, strings.NewReader("(1,\"{(a)}\")\n(2,\"{(b),(c,d)}\")\n"))
	if got != "\"(1,\\\"{(a)}\\\")\"\n" || codeOf(err) != sql.InvalidTextRepresentation {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCopyErrorsNameTheCause(t *testing.T) {
	columns := []sql.StructField{{Name: "n", Type: sql.Int.Type()}, {Name: "s", Type: sql.Text.Type()}}
	for _, c := range []struct{ options, data, want string }{
		{"", "1,a\n", "FORMAT csv"},
		{"csv", "1;a\n", "DELIMITER ';'"},
		{"csv", "1\ta\n", `DELIMITER E'\t'`},
		{"csv", "N,s\n", "HEADER"},
		{"csv", "1,a\n\n", "empty"},
		{"csv", "1,\xe9\n", "ENCODING"},
		{"", "1\t\\xe9\n", "0xe9"},
		{"csv", "\xff\xfe1\x00,\x00", "UTF-16"},
		{"csv header", "\x1f\x8b\x08\x00", "gzip"},
		{"", "1\ta\\.\n2\tb\n", "alone in its line"},
	} {
		_, err := readAll(optionsOf(c.options), columns, strings.NewReader(c.data))
		if e := sql.AsError(err, ""); !strings.Contains(e.Message+e.Detail+e.Hint, c.want) || !strings.HasPrefix(e.Context, "COPY t, line ") {
			t.Errorf("%q: %#v", c.data, e)
		}
	}
}
