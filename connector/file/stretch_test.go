package file

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/connector"
)

const skimmedSize = probeSize + 100

// numberedLines returns a file in which n is each record's line, and its rows as "line n". Some
// lines are blank, and with long some records are longer than a probe.
func numberedLines(lines int, long bool) (text string, rows []string) {
	var b strings.Builder
	r := rand.New(rand.NewPCG(1, 2))
	for line := 1; line <= lines; line++ {
		size := r.IntN(200)
		if long && r.IntN(200) == 0 {
			size = 2 * skimmedSize
		}
		if r.IntN(100) > 0 {
			fmt.Fprintf(&b, `{"n":%d,"s":"%s"}`, line, strings.Repeat("x", size))
			rows = append(rows, fmt.Sprintf("%d %d", line, line))
		}
		b.WriteByte('\n')
	}
	return b.String(), rows
}

func TestSkimmedChunksKnowTheirLines(t *testing.T) {
	text, want := numberedLines(2000, true)
	writeFiles(t, map[string]string{"a.json": text})
	s := newSource(t, options{"path": "a.json"}, withChunkSize(skimmedSize))
	reading := connector.Reading{Columns: []int{1, 2}}
	chunks := fetch(t, open(t, s, reading))
	var rows []string
	var covered int64
	for _, c := range slices.Backward(chunks) {
		rows, covered = append(rowsOf(t, c), rows...), covered+c.Size
		reading.From = map[string]connector.Position{"a.json": c.Start}
		if readAll(t, s, reading) != strings.Join(rows, "; ") {
			t.Fatalf("a reading from %s differs", c.Start)
		}
	}
	if !slices.Equal(rows, want) || covered != int64(len(text)) {
		t.Errorf("got %d rows in %d bytes, want %d in %d", len(rows), covered, len(want), len(text))
	}
}

// Decoders that are busy leave the lines before a chunk uncounted. A restart must still notice
// that one of those is gone, or it would skip a record that it has not seen.
func TestStartsOfSkimmedChunksVouchForTheirPlace(t *testing.T) {
	text, _ := numberedLines(500, false)
	writeFiles(t, map[string]string{"a.json": text})
	s := newSource(t, options{"path": "a.json"}, withChunkSize(skimmedSize))
	r := open(t, s, allColumns)
	var chunks []connector.Chunk
	for i, offset := 0, int64(0); i < 10; i++ {
		c, err := r.Next(t.Context(), 0)
		must(t, err)
		if chunks = append(chunks, c); i > 0 {
			uncounted := chunks[i-1].Size
			want := fmt.Sprintf("%d:%d+%d:", offset, 1+strings.Count(text[:offset-uncounted], "\n"), uncounted)
			if !strings.HasPrefix(string(c.Start), want) {
				t.Fatalf("got the start %s, want %s", c.Start, want)
			}
			rowsOf(t, chunks[i-1])
		}
		offset += c.Size
	}
	lines := strings.SplitAfter(text, "\n")
	must(t, os.WriteFile("a.json", []byte(strings.Join(slices.Delete(lines, 50, 51), "")), 0o644))
	_, err := open(t, s, connector.Reading{From: map[string]connector.Position{"a.json": chunks[9].Start}}).Next(t.Context(), 0)
	checkError(t, err, "55000 a.json was cut short or replaced")
}

func TestSkimmedChunksAreDecodedWhileOthersAreFetched(t *testing.T) {
	text, _ := numberedLines(3000, true)
	files := map[string]string{}
	for i := range maxOpenFiles + 2 {
		files[fmt.Sprintf("%02d.json", i)] = text[:strings.LastIndexByte(text[:len(text)/(1+i)], '\n')+1]
	}
	writeFiles(t, files)
	r := open(t, newSource(t, options{"path": "."}, withChunkSize(skimmedSize)), connector.Reading{Columns: []int{2}})
	var decoders sync.WaitGroup
	defer decoders.Wait()
	for turn, ended := 0, 0; ended < len(files); turn++ {
		c, err := r.Next(t.Context(), turn/2%len(files))
		must(t, err)
		if c.Last {
			ended++
		}
		decoders.Go(func() {
			records, err := c.Decode()
			if err != nil {
				t.Error(err)
				return
			}
			for row := range int(records.Batch.NumRows()) {
				if place, _ := records.Locate(row); place != fmt.Sprintf("%02d.json:%s", c.Partition, records.Batch.Column(0).ValueStr(row)) {
					t.Errorf("record %s is at %s", records.Batch.Column(0).ValueStr(row), place)
				}
			}
		})
	}
}

func TestFileChangesBeforeASkimmedChunkIsRead(t *testing.T) {
	text, _ := numberedLines(100, false)
	for _, changed := range []string{text[:100], strings.ReplaceAll(text, "\n", " ")} {
		writeFiles(t, map[string]string{"a.json": text})
		c, err := open(t, newSource(t, options{"path": "a.json"}, withChunkSize(skimmedSize)), allColumns).Next(t.Context(), 0)
		must(t, err)
		must(t, os.WriteFile("a.json", []byte(changed), 0o644))
		_, err = c.Decode()
		checkError(t, err, "55000 a.json was cut short or replaced")
	}
}
