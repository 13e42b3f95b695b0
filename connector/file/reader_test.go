package file

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/connector"
)

var awkwardFiles = []struct{ name, text, want string }{
	{
		"a.json", "\xef\xbb\xbf{\"n\":1,\"s\":\"a\"}\r\n\r\noops\n{\"n\":\"x\",\"s\":\"b\"}\n\n\n{\"n\":3}",
		"a.json 1 1 a; a.json 3 (null) (null); a.json 4 (null) b; a.json 7 3 (null)",
	},
	{
		"a.csv", "\xef\xbb\xbf\ns,n\r\n\"a\n\"\"\nb\",1\r\n\n5\" disk,x\noops\n\"\n\",3\n\n",
		"a.csv 3 1 a\n\"\nb; a.csv 7 (null) 5\" disk; a.csv 8 (null) (null); a.csv 9 3 \n",
	},
}

func TestEveryChunkSizeAndResumption(t *testing.T) {
	for _, file := range awkwardFiles {
		writeFiles(t, map[string]string{file.name: file.text})
		for size := 1; size <= len(file.text)+1; size++ {
			s := newSource(t, options{"path": file.name}, withChunkSize(size))
			r := open(t, s, allColumns)
			chunks := fetch(t, r)
			var rows []string
			var covered int64
			for i, c := range slices.Backward(chunks) {
				rows, covered = append(rowsOf(t, c), rows...), covered+c.Size
				resumed := connector.Reading{Columns: allColumns.Columns, From: map[string]connector.Position{file.name: c.Start}}
				if got, want := readAll(t, s, resumed), strings.Join(rows, "; "); got != want {
					t.Fatalf("size %d, from %s: got %q, want %q", size, c.Start, got, want)
				}
				if c.Last != (i == len(chunks)-1) {
					t.Fatalf("size %d: Last is %t for chunk %d of %d", size, c.Last, i, len(chunks))
				}
			}
			if got := strings.Join(rows, "; "); got != file.want || covered != r.Partitions()[0].Size {
				t.Fatalf("size %d: got %q in %d bytes, want %q", size, got, covered, file.want)
			}
		}
	}
}

func TestLocate(t *testing.T) {
	wants := [][]string{
		{`-1 a.json:3 oops`, `2 a.json:4 {"n":"x","s":"b"}`},
		{`2 a.csv:7 5" disk,x`, `-1 a.csv:8 oops`},
	}
	for i, file := range awkwardFiles {
		writeFiles(t, map[string]string{file.name: file.text})
		for _, size := range []int{1, 30, chunkSize} {
			r := open(t, newSource(t, options{"path": file.name}, withChunkSize(size)), connector.Reading{Columns: []int{2}})
			var decoded []connector.Records
			for _, c := range fetch(t, r) {
				records, err := c.Decode()
				must(t, err)
				decoded = append(decoded, records)
			}
			must(t, r.Close())
			var got []string
			for _, records := range decoded {
				for _, fault := range records.Faults {
					place, record := records.Locate(fault.Row)
					got = append(got, fmt.Sprintf("%d %s %s", fault.Column, place, record))
				}
			}
			if !slices.Equal(got, wants[i]) {
				t.Errorf("size %d: got %q, want %q", size, got, wants[i])
			}
		}
	}
}

func TestLocateAfterTheFileIsGone(t *testing.T) {
	writeFiles(t, map[string]string{"a.json": "{}\noops\n"})
	records, err := fetch(t, open(t, newSource(t, options{"path": "a.json"}), connector.Reading{}))[0].Decode()
	must(t, err)
	must(t, os.Remove("a.json"))
	if place, record := records.Locate(1); place != "a.json:2" || record != nil || records.Batch.NumRows() != 2 {
		t.Errorf("got %q, %q of %d rows", place, record, records.Batch.NumRows())
	}
}

func TestNextReadsTheLaggingPartition(t *testing.T) {
	const count = maxOpenFiles + 8
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("%02d.json", i)] = "{}\n{}\n"
	}
	writeFiles(t, files)
	r := open(t, newSource(t, options{"path": "."}, withChunkSize(3)), connector.Reading{Columns: []int{0, 1}})
	for line := 1; line <= 2; line++ {
		for lagging := count - 1; lagging >= 0; lagging-- {
			c, err := r.Next(t.Context(), lagging)
			must(t, err)
			if got := rowsOf(t, c); c.Partition != lagging || !slices.Equal(got, []string{fmt.Sprintf("%02d.json %d", lagging, line)}) {
				t.Fatalf("asked for %d, got %q from %d", lagging, got, c.Partition)
			}
		}
	}
	if rest := fetch(t, r); len(rest) > 0 {
		t.Errorf("%d chunks too many", len(rest))
	}
}

func TestRecordLongerThanAChunk(t *testing.T) {
	long := strings.Repeat("x", 3*chunkSize)
	writeFiles(t, map[string]string{"a.csv": "n,s\n1,a\n2," + long + "\n3,b\n"})
	if got := readAll(t, newSource(t, options{"path": "a.csv"}), connector.Reading{Columns: []int{3}}); got != "a; "+long+"; b" {
		t.Errorf("got %d bytes: %.20q", len(got), got)
	}
}

func TestChangedFiles(t *testing.T) {
	const text = "{\"n\":1}\n{\"n\":2}\n"
	writeFiles(t, map[string]string{"a.json": text})
	s := newSource(t, options{"path": "a.json"}, withChunkSize(8))
	from := func(p connector.Position) connector.Reading {
		return connector.Reading{Columns: []int{2}, From: map[string]connector.Position{"a.json": p}}
	}
	replace := func(text string) {
		must(t, os.WriteFile("new", []byte(text), 0o644))
		must(t, os.Rename("new", "a.json"))
	}

	r := open(t, s, allColumns)
	must(t, os.WriteFile("a.json", []byte(text+"{\"n\":3}\n"), 0o644))
	chunks := fetch(t, r)
	if got := rowsOf(t, chunks...); len(got) != 2 {
		t.Errorf("a reading went past the length at its start: %q", got)
	}
	if got, want := chunks[1].Start, connector.Position("8:2:16:343e2ff7"); got != want {
		t.Errorf("the stored format changed: got %q, want %q", got, want)
	}
	replace(text + "{\"n\":4}\n")
	if got := readAll(t, s, from(chunks[1].Start)); got != "2; 4" {
		t.Errorf("in a longer copy: got %q", got)
	}

	for _, c := range []struct {
		text  string
		chunk int
	}{
		{"", 0}, {text[:8], 1}, {" " + text, 1},
		{strings.Replace(text, "1", "7", 1), 0}, {strings.Replace(text, "1", "7", 1), 1}, {strings.Replace(text, "2", "7", 1), 1},
	} {
		replace(c.text)
		_, err := open(t, s, from(chunks[c.chunk].Start)).Next(t.Context(), 0)
		checkError(t, err, "55000 a.json was cut short or replaced")
	}
	for _, p := range []connector.Position{"nonsense", "8:2", "8:2:7:0", "-1:1:0:0", "8:2+9:16:0", "8:2+-1:16:0"} {
		_, err := s.Open(t.Context(), from(p))
		checkError(t, err, "invalid position")
	}

	r = open(t, s, allColumns)
	must(t, os.Truncate("a.json", 4))
	_, err := r.Next(t.Context(), 0)
	checkError(t, err, "55000 a.json was cut short")
}

func TestEndedFilesAreLeftOut(t *testing.T) {
	writeFiles(t, map[string]string{"a.json": `{"n":1}`, "b.json": `{"n":2}`, "c.json": `{"n":3}`})
	reading := connector.Reading{Columns: []int{2}, Ended: []string{"gone.json", "c.json", "a.json"}}
	if got := readAll(t, newSource(t, options{"path": "."}), reading); got != "2" {
		t.Errorf("got %q", got)
	}
}

func TestTransient(t *testing.T) {
	writeFiles(t, map[string]string{"a.json": "{}"})
	for path, want := range map[string]bool{"a.json": false, ".": false, "-": true, os.DevNull: true} {
		s := newSource(t, options{"path": path, "format": "json"}, WithStdin(strings.NewReader("")))
		if got := s.(connector.Transient).Transient(); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
