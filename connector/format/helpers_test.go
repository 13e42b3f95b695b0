package format

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

type options = map[string]string

// null is how a NULL is shown. No text can hold a NUL.
const null = "\x00"

func field(name string, kind sql.Kind) arrow.Field { return vector.ArrowField(name, kind.Type()) }

func configOf(o options, fields ...arrow.Field) connector.SourceConfig {
	return connector.SourceConfig{Schema: arrow.NewSchema(fields, nil), Options: connector.NewOptions(o)}
}

func newFormat(t testing.TB, name string, o options, fields ...arrow.Field) *Format {
	t.Helper()
	f, err := New(name, configOf(o, fields...))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// begin returns the decoder of a whole file, and the records after its header.
func begin(t testing.TB, f *Format, file string) (*Decoder, []byte) {
	t.Helper()
	d, skip, err := f.Begin([]byte(file), true)
	if err != nil {
		t.Fatal(err)
	}
	return d, []byte(file[skip:])
}

// cellsOf decodes records to the text of their values, with "!" and the SQLSTATE in
// place of a bad one. A malformed record is nil.
func cellsOf(t testing.TB, d *Decoder, data []byte, columns []int) [][]string {
	t.Helper()
	rows := d.Decode(data[:len(data):len(data)], columns)
	cells := make([][]string, len(rows.Starts))
	for row := range cells {
		cells[row] = make([]string, len(columns))
	}
	slots := map[int]int{}
	for slot, column := range columns {
		slots[column] = slot
		v, err := vector.FromArrow(rows.Columns[slot], d.format.schema.columns[column].typ)
		if err != nil || v.Len() != len(cells) {
			t.Fatalf("column %d has %d of %d rows: %v", column, rows.Columns[slot].Len(), len(cells), err)
		}
		for row := range cells {
			if cells[row][slot] = null; !v.IsNull(row) {
				cells[row][slot] = string(v.AppendText(nil, row, value.NewZone(nil)))
			}
		}
	}
	for i, fault := range rows.Faults {
		switch {
		case i > 0 && fault.Row < rows.Faults[i-1].Row:
			t.Fatalf("faults are out of order: %v", rows.Faults)
		case fault.Column == connector.WholeRecord:
			cells[fault.Row] = nil
		case cells[fault.Row][slots[fault.Column]] != null:
			t.Fatalf("%v comes with a value", fault)
		default:
			cells[fault.Row][slots[fault.Column]] = "!" + string(sql.AsError(fault.Err, "").Code)
		}
	}
	return cells
}

// show decodes every column of a file, as "1|a; malformed; NULL|b".
func show(t testing.TB, f *Format, file string) string {
	t.Helper()
	d, data := begin(t, f, file)
	var rows []string
	for _, cells := range cellsOf(t, d, data, f.schema.stored) {
		if cells == nil {
			cells = []string{"malformed"}
		}
		rows = append(rows, strings.ReplaceAll(strings.Join(cells, "|"), null, "NULL"))
	}
	return strings.Join(rows, "; ")
}

// checkError looks for want in an error's code, message, detail and hint.
func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want %q", want)
		return
	}
	e := sql.AsError(err, "")
	if got := fmt.Sprintf("%s %s %s %s", e.Code, e.Message, e.Detail, e.Hint); !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}
