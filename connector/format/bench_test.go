package format

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/vector"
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

// shapes are records that programs write, other than the plainest.
var shapes = []struct {
	name   string
	record func(r *rand.Rand) string
}{
	{"numbers", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id":%d,"x":%.3f,"ok":%t,"a":%d,"b":%d,"c":%g,"price":%.2f}`, r.IntN(1e9)-5e8, r.NormFloat64()*100, r.IntN(2) == 0, r.IntN(1000), r.IntN(10), r.Float64(), r.Float64()*1000)
	}},
	{"spaced", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id": %d, "name": "user %d", "at": "2025-03-01T10:%02d:%02d.%06d+01:00", "ok": null, "note": "none"}`+"\r", r.IntN(1e6), r.IntN(1e4), r.IntN(60), r.IntN(60), r.IntN(1e6))
	}},
	{"dates", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id":%d,"at":"19%02d-03-%02d 10:00:00"}`, r.IntN(1e6), r.IntN(100), 1+r.IntN(28))
	}},
	{"escapes", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id":%d,"name":"Zoë \"%d\" M\u00fcller","note":"https:\/\/example.com\/%d\nsecond line"}`, r.IntN(1e6), r.IntN(1e4), r.IntN(1e6))
	}},
	{"nested", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id":%d,"user":{"id":%d,"name":"u%d"},"tags":[%s"z"],"geo":{"point":[%.4f,%.4f],"city":"Oslo"}}`, r.IntN(1e6), r.IntN(1e6), r.IntN(1e4), strings.Repeat(`"ab",`, r.IntN(4)), r.Float64(), r.Float64())
	}},
	{"missing", func(r *rand.Rand) string {
		return "{" + strings.Join(slices.DeleteFunc(someMembers(r), func(string) bool { return r.IntN(4) == 0 }), ",") + "}"
	}},
	{"shuffled", func(r *rand.Rand) string {
		members := someMembers(r)
		r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return "{" + strings.Join(members, ",") + "}"
	}},
	{"keys as data", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id":%d,"name":"u%d","seen":{"k%d":1,"k%d":2}}`, r.IntN(1e6), r.IntN(1e4), r.Int(), r.Int())
	}},
	{"long", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"id":%d,"note":"%s"}`, r.IntN(1e6), strings.Repeat("word ", 100+r.IntN(400)))
	}},
}

func someMembers(r *rand.Rand) []string {
	return []string{`"id":` + strconv.Itoa(r.IntN(1e6)), `"name":"somebody"`, `"a":1`, `"bb":"two"`, `"ok":true`, `"ccc":3`, `"note":"nothing to say"`, `"dddd":4`}
}

func BenchmarkDecodeShapes(b *testing.B) {
	const chunkCount, chunkSize = 8, 256 << 10
	user := sql.StructOf([]sql.StructField{{Name: "id", Type: sql.BigInt.Type()}, {Name: "name", Type: sql.Text.Type()}})
	fields := []arrow.Field{
		field("id", sql.BigInt), field("x", sql.Double), field("ok", sql.Boolean), vector.ArrowField("price", sql.NumericType(10, 2)),
		field("name", sql.Text), field("note", sql.Text), field("at", sql.TimestampTZ), vector.ArrowField("user", user),
	}
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			d, _ := begin(b, newFormat(b, JSON, nil, fields...), "")
			r, chunks, rows := rand.New(rand.NewPCG(1, 2)), make([][]byte, chunkCount), 0
			for i := range chunks {
				for len(chunks[i]) < chunkSize {
					chunks[i] = append(append(chunks[i], shape.record(r)...), '\n')
				}
			}
			var columns []int
			for i, f := range fields {
				if bytes.Contains(chunks[0], []byte(`"`+f.Name+`":`)) {
					columns = append(columns, i)
				}
			}
			for i := 0; b.Loop(); i++ {
				rows += len(d.Decode(chunks[i%chunkCount], columns).Starts)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/record")
		})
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
