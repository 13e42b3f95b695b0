package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// checkColumn wants the loop for a type to give what appendCell gives for each of some texts.
func checkColumn(t *testing.T, typ sql.Type, times timeFormat, location *time.Location, texts []string) {
	t.Helper()
	data := []byte(strings.Join(texts, ","))
	convert := func(f func(c *converter) *vector.Vector) Rows {
		table := newTable(data[:len(data):len(data)], []int{0, 1}, 2)
		defer table.release()
		table.mark(stringStops)
		start := 0
		for _, text := range texts {
			if row := table.addRow(start); text != "null" {
				row[1] = cell{start: int32(start), end: int32(start + len(text)), kind: fieldCell}
			}
			start += len(text) + 1
		}
		v := f(&converter{table: table, times: times, zone: value.NewZone(location)})
		rows := Rows{Faults: table.faults}
		rows.Columns = append(rows.Columns, v.Arrow())
		return rows
	}
	want := strings.Split(describe(convert(func(c *converter) *vector.Vector {
		b := vector.NewBuilder(typ, len(texts))
		for row := range texts {
			c.appendCell(b, row, 1)
		}
		return b.Finish()
	})), "\n")
	eachInstructionSet(func() {
		for i, got := range strings.Split(describe(convert(func(c *converter) *vector.Vector { return c.convert(1, typ) })), "\n") {
			if got != want[i] {
				t.Fatalf("%s with instruction set %d:\n got %s\nwant %s", typ, vectors, got, want[i])
			}
		}
	})
}

// damage now and then changes a byte of text, or makes it NULL.
func damage(r *rand.Rand, text string) string {
	const harmful = "-+./:09 eT\x00\xb5"
	switch i := r.IntN(len(text)); r.IntN(40) {
	case 0:
		return "null"
	case 1:
		return text[:i]
	case 2, 3:
		return text[:i] + harmful[r.IntN(len(harmful)):][:1] + text[i+1:]
	}
	return text
}

func TestNumberColumnsAgreeWithCells(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for _, rows := range []int{1, 3, 4, 9, 3001} {
		texts := make([]string, rows)
		for i := range texts {
			edges := []int64{0, math.MaxInt16, math.MaxInt32, 1 << 24, 1 << 53, 1e8, 1e16, 1e18, math.MaxInt64 - 1, r.Int64() >> r.IntN(64)}
			text := fmt.Sprint(uint64(max(edges[min(r.IntN(30), len(edges)-1)]+r.Int64N(3)-1, 0)) + r.Uint64N(2))
			if point := r.IntN(3 * len(text)); point < len(text) {
				text = text[:point] + "." + strings.Repeat("0", r.IntN(2)*r.IntN(12)) + text[point:]
			}
			texts[i] = damage(r, "-"[:r.IntN(2)]+text)
		}
		for _, typ := range []sql.Type{
			sql.SmallInt.Type(), sql.Int.Type(), sql.BigInt.Type(), sql.Real.Type(), sql.Double.Type(),
			sql.NumericType(9, 0), sql.NumericType(10, 2), sql.NumericType(5, 5), sql.NumericType(38, 20),
		} {
			checkColumn(t, typ, timeFormat{}, nil, texts)
		}
		for _, scale := range epochScales {
			checkColumn(t, sql.Timestamp.Type(), timeFormat{epoch: true, scale: scale}, nil, texts)
		}
	}
}

func TestTimeColumnsAgreeWithCells(t *testing.T) {
	berlin, err := value.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(9, 10))
	for _, layout := range []string{
		"2006-01-02 15:04:05", "2006-01-02 15:04:05.000", "2006-01-02T15:04:05.0Z", "2006-01-02T15:04:05.00000-07", "2006-01-02T15:04:05.000000+05:30",
		"2006-01-02T15:04:05.999Z", time.RFC3339Nano, "2006-01-02 15:04",
	} {
		// The clocks change on the 30th.
		at, texts := time.Date(2025, 3, 28, 20, 0, 0, 0, time.UTC), make([]string, 1500)
		for i := range texts {
			at = at.Add(time.Duration(r.Int64N(int64(6 * time.Minute))))
			texts[i] = damage(r, at.Format(layout))
		}
		checkColumn(t, sql.Timestamp.Type(), timeFormat{}, berlin, texts)
		checkColumn(t, sql.TimestampTZ.Type(), timeFormat{}, berlin, texts)
	}
}

func TestTextColumnsAgreeWithCells(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for range 100 {
		texts, longest := make([]string, 1+r.IntN(40)), 1+r.IntN(2*maxOvercopy)
		for i := range texts {
			text := make([]rune, 1+r.IntN(longest))
			for j := range text {
				text[j] = 'a' + r.Int32N(26+int32(longest%2)*200)
			}
			texts[i] = damage(r, string(text))
		}
		checkColumn(t, sql.Text.Type(), timeFormat{}, nil, texts)
	}
}
