package file

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/connector"
)

func TestParquetResumes(t *testing.T) {
	writeFiles(t, map[string]string{"a.parquet": parquetOf(t, 7, 8, 9)})
	s := newSource(t, options{"path": "a.parquet"})
	chunks, size := fetch(t, open(t, s, allColumns)), int64(0)
	all := rowsOf(t, chunks...)
	if got := strings.Join(all, "; "); got != "a.parquet 1 7 7; a.parquet 2 8 8; a.parquet 3 9 9" {
		t.Fatalf("got %q", got)
	}
	reading := allColumns
	for i, c := range chunks {
		size, reading.From = size+c.Size, map[string]connector.Position{"a.parquet": c.Start}
		if got := readAll(t, s, reading); got != strings.Join(all[i:], "; ") {
			t.Errorf("from %s got %q", c.Start, got)
		}
	}
	if want := len(contentOf(t, "a.parquet")); size != int64(want) {
		t.Errorf("the chunks cover %d bytes of %d", size, want)
	}
	var err error
	for place, want := range map[string]string{"2": strings.Join(all[1:], "; "), "latest": ""} {
		reading.From, err = s.(connector.Seekable).PositionsAt(t.Context(), place)
		if must(t, err); readAll(t, s, reading) != want {
			t.Errorf("%s: got %q", place, readAll(t, s, reading))
		}
	}
	must(t, os.WriteFile("a.parquet", []byte(parquetOf(t, 1, 2, 3)), 0o644))
	_, err = open(t, s, reading).Next(t.Context(), 0)
	checkError(t, err, "cut short or replaced")
}

func TestParquetTakesTurnsAmongManyFiles(t *testing.T) {
	files := map[string]string{"d/empty.parquet": parquetOf(t)}
	for i := range 2 * maxOpenScans {
		files[fmt.Sprintf("d/%d.parquet", i)] = parquetOf(t, 1, 2)
	}
	writeFiles(t, files)
	r, rows := open(t, newSource(t, options{"path": "d"}), allColumns), 0
	for turn := range 2*len(files) - 1 {
		c, err := r.Next(t.Context(), turn%len(files))
		must(t, err)
		if rows += len(rowsOf(t, c)); len(r.(*parquetReader).open) > maxOpenScans {
			t.Fatal("too many scans are open")
		}
	}
	if rows != 4*maxOpenScans || len(fetch(t, r)) > 0 {
		t.Errorf("got %d rows", rows)
	}
}

func TestFoldersSupplyWhatRecordsLack(t *testing.T) {
	writeFiles(t, map[string]string{"d/n=1/S=50%/a.json": "{\"n\": 2}\n{}\n", "e/n=x/a.csv": "s\na\n"})
	if got := readAll(t, newSource(t, options{"path": "d"}), connector.Reading{Columns: []int{2, 3}}); got != "2 50%; 1 50%" {
		t.Errorf("got %q", got)
	}
	records, err := fetch(t, open(t, newSource(t, options{"path": "e"}), allColumns))[0].Decode()
	if must(t, err); len(records.Faults) != 1 {
		t.Fatalf("got %v", records.Faults)
	}
	checkError(t, records.Faults[0].Err, "in the name of a folder")
}
