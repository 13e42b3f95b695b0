package source

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/file"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

const fileStream = `CREATE STREAM s (n BIGINT, s TEXT)`

func openFiles(t testing.TB, d *planner.Definition, path string) connector.Source {
	var fields []arrow.Field
	for _, column := range d.Columns {
		fields = append(fields, vector.ArrowField(column.Name, column.Type))
	}
	c, err := file.Connector().NewSource(connector.SourceConfig{
		Schema: arrow.NewSchema(fields, nil), Options: connector.NewOptions(map[string]string{"path": path}),
	})
	must(t, err)
	return c
}

func writeFile(t testing.TB, folder, name, text string) {
	must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
}

// lines returns n records, a few of them bad, with a byte order mark, CRLF and no
// final line break. A thousand take three chunks.
func lines(format string, n int) string {
	all, layout := []string{"s,n"}, "\"%s\n\",%d"
	if format == "json" {
		all, layout = nil, `{"s":"%s","n":%d}`
	}
	for i := range n {
		if all = append(all, fmt.Sprintf(layout, strings.Repeat("x", i%200*12), i)); i%97 == 13 {
			all = append(all, "oops", "")
		}
	}
	return "\xef\xbb\xbf" + strings.Join(all, "\r\n")
}

func TestCrashesWithFiles(t *testing.T) {
	for seed, format := range []string{"json", "csv"} {
		folder := t.TempDir()
		for i := range 40 {
			writeFile(t, folder, fmt.Sprintf("%02d.%s", i, format), lines(format, []int{2000, 0, 1, 20}[min(i%20, 1+i%3)]))
		}
		whole := newProcess(t, fileStream, 0, 1)
		whole.restart(openFiles(t, whole.definition, folder))
		want, err := whole.finish()
		must(t, err)

		p := newProcess(t, fileStream, 0, 1)
		got := crashUntilTheEnd(p, rand.New(rand.NewPCG(uint64(seed), 0)), func() connector.Source { return openFiles(t, p.definition, folder) })
		checkSame(t, format, p.rows(got...), whole.rows(want...))
		checkSame(t, format, p.rejected, whole.rejected)
	}
}

func TestChangedFiles(t *testing.T) {
	text := lines("json", 1000)
	for _, c := range []struct{ text, checkpointed, journaled string }{
		{text + "\n{}", "", ""},
		{strings.ReplaceAll(text, "x", "y"), "b.json was cut short or replaced", `b.json" has changed`},
		{text[:strings.Index(text, `"n":590}`)+10], `b.json" ends after`, `b.json" ends after`},
		{"", `b.json" is gone`, `b.json" is gone`},
	} {
		for i, want := range []string{c.checkpointed, c.journaled} {
			folder, p := t.TempDir(), newProcess(t, fileStream, 0, 1)
			writeFile(t, folder, "a.json", "{}")
			writeFile(t, folder, "b.json", text)
			p.restart(openFiles(t, p.definition, folder))
			if p.takeRows(700); i == 0 {
				p.save()
				writeFile(t, folder, "a.json", "it had ended")
			}
			if must(t, os.Remove(filepath.Join(folder, "b.json"))); c.text != "" {
				writeFile(t, folder, "b.json", c.text)
			}
			p.restart(openFiles(t, p.definition, folder))
			err := p.replay()
			if err == nil {
				_, err = p.finish()
			}
			if want == "" {
				must(t, err)
			} else {
				checkError(t, err, want)
			}
		}
	}
}

func TestPullFromABookmark(t *testing.T) {
	folder, d := t.TempDir(), define(t, fileStream)
	writeFile(t, folder, "a.csv", lines("csv", 1000))
	newSource := func() *Source {
		s := New(d, Options{}, openFiles(t, d, folder), func() int64 { return 0 }, func(operator.Report, []Mark) {})
		t.Cleanup(func() { must(t, s.Close(nil)) })
		return s
	}
	var bookmark []byte
	records := 0
	for ended := false; !ended; {
		puller := newSource().Pull(Reading{Workers: 1, From: bookmark})
		delivery, err := puller.Next(t.Context(), 300)
		must(t, err)
		must(t, delivery.Err)
		puller.Close()
		bookmark, records, ended = puller.Bookmark(), records+delivery.Rows, delivery.Progress.Ended
	}
	s := newSource()
	_, err := s.Recall(bookmark)
	must(t, err)
	if got := s.Partitions(); records != 1011 || len(got) != 1 || got[0].Records != 1011 || got[0].Read != got[0].Size || !got[0].Ended {
		t.Errorf("pulled %d records: %+v", records, got)
	}
}

// BenchmarkBids reads all columns of records like Nexmark's bids.
func BenchmarkBids(b *testing.B) {
	const rows = 100_000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, `{"auction":%d,"bidder":%d,"price":%d,"channel":"channel-%d","url":"https://www.nexmark.com/abc/def/ghi/item.htm?query=1&channel_id=%d","ts":"1970-01-01 00:00:%02d.%03d","extra":"%s"}`+"\n",
			1000+i/15, 2000+i/46, i*7919%10_000_000, i%10_000, i, i*60/rows, i%1000, strings.Repeat("x", 50+i%30))
	}
	folder := b.TempDir()
	writeFile(b, folder, "bids.json", text.String())
	p := newProcess(b, `CREATE STREAM bid (auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, url TEXT,
		ts TIMESTAMP, extra TEXT, WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)`, 0, 1, 2, 3, 4, 5, 6)
	c := openFiles(b, p.definition, folder)
	// The binary keeps as much, so that a small heap is not collected all the time.
	ballast := make([]byte, 64<<20)
	defer runtime.KeepAlive(ballast)
	takeAll := func() (receipts []Delivery) {
		p.journal = nil
		p.restart(c)
		for d := (Delivery{}); !d.Progress.Ended; p.journal = nil {
			d = p.take(8192)
			must(b, d.Err)
			receipts = append(receipts, Delivery{Receipt: d.Receipt})
		}
		return receipts
	}
	receipts := takeAll()
	retakeAll := func() {
		p.journal = receipts
		p.restart(c)
		for range receipts {
			must(b, p.awaitRetake().Err)
		}
	}
	for _, mode := range []string{"plain", "journaled", "replayed"} {
		b.Run(mode, func(b *testing.B) {
			p.reading.Journaled = mode != "plain"
			for b.Loop() {
				if mode == "replayed" {
					retakeAll()
				} else {
					takeAll()
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}
