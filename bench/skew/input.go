package main

import (
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const createStream = `CREATE STREAM events (ts TIMESTAMP, k BIGINT, v BIGINT, usual BIGINT, WATERMARK FOR ts AS ts)`

const (
	// keys is how many there are, unless a distribution says otherwise.
	keys = 100_000
	// values is how many different ones v has.
	values = 10_000
	// Times are in microseconds. Rows are a tick apart.
	second = int64(time.Second / time.Microsecond)
	tick   = 10
	epoch  = 1_700_000_000 * second
)

// event is a row. Its usual is v in one row of ten, and otherwise the same for all rows of its key.
type event struct{ ts, k, v, usual int64 }

// distribution picks keys.
type distribution struct {
	name string
	// picker returns the function that gives a row's key. Only a moving key depends on the phase.
	picker func(r *rand.Rand) func(phase int) int64
}

func evenOver(name string, keys int64) distribution {
	return distribution{name, func(r *rand.Rand) func(int) int64 {
		return func(int) int64 { return r.Int64N(keys) }
	}}
}

// hotKey gives one key a share of the rows: key 0 or, if it moves, the phase's number.
func hotKey(name string, share float64, moves bool) distribution {
	return distribution{name, func(r *rand.Rand) func(int) int64 {
		return func(phase int) int64 {
			if r.Float64() >= share {
				return r.Int64N(keys)
			} else if moves {
				return int64(phase)
			}
			return 0
		}
	}}
}

var (
	even   = evenOver("even", keys)
	oneHot = hotKey("one key 90%", 0.9, false)
	moving = hotKey("moving key 90%", 0.9, true)
	zipf   = distribution{"Zipf 1.2", func(r *rand.Rand) func(int) int64 {
		z := rand.NewZipf(r, 1.2, 1, keys-1)
		return func(int) int64 { return int64(z.Uint64()) }
	}}
)

// input makes rows, and remembers them for the recomputation.
type input struct {
	events []event
	random *rand.Rand
	key    func(phase int) int64
}

func newInput(d distribution) *input {
	r := rand.New(rand.NewPCG(1, 2))
	return &input{random: r, key: d.picker(r)}
}

// next makes n more rows.
func (in *input) next(n, phase int) []event {
	for range n {
		e := event{ts: epoch + tick*int64(len(in.events)), k: in.key(phase), v: in.random.Int64N(values)}
		if e.usual = e.k % values; in.random.IntN(10) == 0 {
			e.usual = e.v
		}
		in.events = append(in.events, e)
	}
	return in.events[len(in.events)-n:]
}

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "ts", Type: &arrow.TimestampType{Unit: arrow.Microsecond}}, {Name: "k", Type: arrow.PrimitiveTypes.Int64},
	{Name: "v", Type: arrow.PrimitiveTypes.Int64}, {Name: "usual", Type: arrow.PrimitiveTypes.Int64},
}, nil)

func recordOf(events []event) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	b.Reserve(len(events))
	for _, e := range events {
		b.Field(0).(*array.TimestampBuilder).Append(arrow.Timestamp(e.ts))
		for i, x := range [...]int64{e.k, e.v, e.usual} {
			b.Field(i + 1).(*array.Int64Builder).Append(x)
		}
	}
	return b.NewRecordBatch()
}
