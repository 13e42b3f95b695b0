package function

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

const benchRows = 1024

type workload struct {
	label, name string
	args        []Arg
	columns     []*vector.Vector
}

// workloads returns the calls that streaming queries spend most of their time in.
func workloads(t testing.TB) []workload {
	r := rand.New(rand.NewPCG(1, 2))
	generate := func(typ sql.Type, f func(i int) string) *vector.Vector {
		texts := make([]string, benchRows)
		for i := range texts {
			texts[i] = f(i)
		}
		return parse(t, typ, texts...)
	}
	number := func(int) string { return strconv.Itoa(r.IntN(1e8)) }
	ints, prices := generate(sql.BigInt.Type(), number), generate(sql.NumericType(19, 2), number)
	times := generate(sql.Timestamp.Type(), func(i int) string { return fmt.Sprintf("2025-01-31 09:15:%02d.%d", i/20, i) })
	names := generate(sql.Text.Type(), func(int) string { return fmt.Sprint("Channel-", r.IntN(1e4)) })
	urls := generate(sql.Text.Type(), func(int) string {
		return fmt.Sprintf("https://auctions.example/%x/%x/%x/item.htm?query=1&channel_id=%d", r.IntN(1e6), r.IntN(1e6), r.IntN(1e6), r.IntN(1e9))
	})
	// A string stands for a quoted literal.
	call := func(label, name string, operands ...any) workload {
		w := workload{label: label, name: name}
		for _, o := range operands {
			if v, ok := o.(*vector.Vector); ok {
				w.args, w.columns = append(w.args, column(v.Type)), append(w.columns, v)
			} else {
				a := constant(t, sql.Unknown, o.(string))
				w.args, w.columns = append(w.args, a), append(w.columns, a.Const.Repeat(benchRows))
			}
		}
		return w
	}
	return []workload{
		call("int_less", "<", ints, "50000000"),
		call("int_add", "+", ints, ints),
		call("int_multiply", "*", ints, "31"),
		call("int_remainder", "%", ints, "123"),
		call("numeric_less", "<", prices, "50000000"),
		call("numeric_add", "+", prices, prices),
		call("numeric_multiply", "*", prices, "0.908"),
		call("numeric_divide", "/", prices, "1.19"),
		call("text_equal", "=", names, "Channel-1234"),
		call("timestamp_add", "+", times, "10 seconds"),
		call("extract", "extract", "hour", times),
		call("date_trunc", "date_trunc", "minute", times),
		call("to_char", "to_char", times, "YYYY-MM-DD"),
		call("to_char_millis", "to_char", times, "YYYY-MM-DD HH24:MI:SS.MS"),
		call("lower", "lower", names),
		call("length", "length", urls),
		call("replace", "replace", urls, "c", ""),
		call("split_part", "split_part", urls, "/", "5"),
		call("like", "like", urls, "%item.htm%"),
		call("regexp", "substring", urls, "(?:&|^)channel_id=([^&]*)"),
	}
}

// prepare returns a function that runs the call once on arguments that are cast already.
func (w workload) prepare(t testing.TB) func() {
	s, err := Resolve(w.name, w.args, Env{})
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range w.args {
		cast, err := Cast(a, s.Params[i], Implicit, Env{})
		if err != nil {
			t.Fatal(err)
		}
		w.columns[i], _ = cast.Apply(w.columns[i:i+1], benchRows, 0)
	}
	return func() { s.Apply(w.columns, benchRows, 0) }
}

func BenchmarkKernels(b *testing.B) {
	for _, w := range workloads(b) {
		run := w.prepare(b)
		b.Run(w.label, func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchRows), "ns/row")
		})
	}
}

func TestKernelsDoNotAllocatePerRow(t *testing.T) {
	for _, w := range workloads(t) {
		if n := testing.AllocsPerRun(3, w.prepare(t)); n > 20 {
			t.Errorf("%s allocates %v times for %d rows", w.label, n, benchRows)
		}
	}
}
