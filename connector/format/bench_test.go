package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/sql"
)

var bidFields = []arrow.Field{
	field("auction", sql.BigInt), field("bidder", sql.BigInt), field("price", sql.BigInt), field("channel", sql.Text),
	field("url", sql.Text), field("date_time", sql.Timestamp), field("extra", sql.Text),
}

var bidLayouts = map[string]string{
	JSON: `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"%s","date_time":"%s","extra":"%s"}` + "\n",
	CSV:  "%d,%d,%d,%s,%s,%s,%s\n",
}

// bids returns records shaped like the Nexmark benchmark's, about 250 bytes each as
// JSON.
func bids(r *rand.Rand, name string, n int) []byte {
	word := func(n int) []byte {
		w := make([]byte, n)
		for i := range w {
			w[i] = byte('a' + r.IntN(26))
		}
		return w
	}
	var data []byte
	for i := range n {
		at := time.Date(2025, 3, 1, 7, 55, 30, i*200_000, time.UTC)
		if r.IntN(10) == 0 {
			at = at.Add(-time.Duration(r.IntN(3000)) * time.Millisecond)
		}
		channel := []string{"Apple", "Google", "Facebook", "Baidu"}[r.IntN(4)]
		url := fmt.Sprintf("https://auctions.example/%s/%s/%s/item.htm?query=1", word(5), word(5), word(5))
		if r.IntN(2) == 0 {
			channel = "channel-" + strconv.Itoa(r.IntN(10_000))
			url += "&channel_id=" + strconv.Itoa(r.IntN(1<<30))
		}
		data = fmt.Appendf(data, bidLayouts[name], 200_000+r.IntN(100), 70_000+r.IntN(1000), int(100*math.Pow(10, 6*r.Float64())),
			channel, url, at.Format("2006-01-02 15:04:05.000"), word(55+r.IntN(27)))
	}
	return data
}

func bidDecoder(t testing.TB, name string) *Decoder {
	d, _ := begin(t, newFormat(t, name, options{"header": "false"}, bidFields...), "")
	return d
}

func BenchmarkDecodeBids(b *testing.B) {
	// One chunk alone would be learnt by heart by the branch predictor.
	const chunkCount, chunkRows = 8, 1000
	for _, name := range []string{JSON, CSV} {
		d, r := bidDecoder(b, name), rand.New(rand.NewPCG(1, 2))
		chunks := make([][]byte, chunkCount)
		for i := range chunks {
			chunks[i] = bids(r, name, chunkRows)
		}
		for _, columns := range [][]int{{}, {0, 2, 5}, {0, 1, 2, 5, 6}, {0, 1, 2, 3, 4, 5, 6}} {
			b.Run(fmt.Sprintf("%s/columns=%d", strings.ToUpper(name), len(columns)), func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(chunks[0])))
				for i := 0; b.Loop(); i++ {
					d.Decode(chunks[i%chunkCount], columns)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*chunkRows), "ns/record")
			})
		}
	}
}

func TestDecodeDoesNotAllocateForEachRecord(t *testing.T) {
	const rows = 4000
	for name := range bidLayouts {
		d, data := bidDecoder(t, name), bids(rand.New(rand.NewPCG(1, 2)), name, rows)
		if n := testing.AllocsPerRun(10, func() { d.Decode(data, d.format.schema.stored) }); n > rows/20 {
			t.Errorf("%s: %v allocations for %d records", name, n, rows)
		}
	}
}
