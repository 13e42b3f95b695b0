package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

var now = time.Unix(1_800_000_000, 0)

func flow(name string, waits ...monitor.Wait) monitor.Flow {
	return monitor.Flow{Object: monitor.Object{Name: name, Status: monitor.Running}, Waits: waits, Target: 100 * time.Millisecond}
}

// slow returns a flow whose p99 is over its target, with a miss at each of some ages.
func slow(name string, ages ...time.Duration) monitor.Flow {
	f := flow(name)
	f.Recent.Total.P99 = time.Second
	for _, age := range ages {
		f.Recent.Seconds = append(f.Recent.Seconds, monitor.Second{Slowest: monitor.Trace{At: now.Add(-age), Split: monitor.Split{time.Second}}})
	}
	return f
}

func TestProblemsAreListedWhereTheirCauseLies(t *testing.T) {
	full := monitor.Wait{Cause: monitor.ForSink, Object: "out", Text: "sink out: no broker, and its outbox is full"}
	broken := monitor.Wait{Cause: monitor.ForRepair, Object: "s", Text: "stream s: failed: bad record"}
	out := flow("out", full)
	out.IsHeldBack = true
	s := &monitor.Snapshot{
		Inputs: []monitor.Input{
			{Object: monitor.Object{Name: "r"}, InputCounts: monitor.InputCounts{Rejected: monitor.Rejects{Decode: 1200}}},
			{Object: monitor.Object{Name: "s", Status: monitor.Failed, Failure: monitor.Failure{Code: "22P02", Message: "bad record"}}},
		},
		Flows: []monitor.Flow{
			flow("a", broken), flow("b", broken), flow("c", full), out,
			flow("quiet", monitor.Wait{Cause: monitor.ForSilence, Object: "r", For: time.Second}, monitor.Wait{Cause: monitor.ForWatermark, Object: "r"}),
			flow("stuck", monitor.Wait{Cause: monitor.ForSilence, Object: "r", For: time.Minute, Text: "partition 3 of r: silent for 60 s"}),
			flow("late", monitor.Wait{Cause: monitor.ForBacklog, Text: "a backlog"}),
			slow("slow", time.Second, 2*time.Second, 3*time.Second), slow("once", time.Second), slow("formerly", time.Hour, time.Hour, time.Hour),
		},
	}
	want := []string{
		"{s {Failed true} bad record [a b]}",
		"{out {Outbox full true} no broker, and its outbox is full [c]}",
		"{r {Rejects false} 1,200 records rejected []}",
		"{r {Silent false} partition 3 of r: silent for 60 s [stuck]}",
		"{late {Behind false} a backlog []}",
		"{slow {Over target false} p99 is 1s, and the target 100ms []}",
	}
	if got := mapped(Describe(s, "", now).Problems, func(p problem) string { return fmt.Sprint(p) }); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestManyPartitionsAreCutToTheNotable(t *testing.T) {
	in := monitor.Input{Object: monitor.Object{Name: "s"}}
	for i := range 10_000 {
		in.Partitions = append(in.Partitions, monitor.Partition{Name: strconv.Itoa(i), Watermark: now, Lag: new(int64(1))})
	}
	in.Partitions[9000].Watermark = now.Add(-time.Minute)
	in.Partitions[8000].Lag = new(int64(501))
	in.Partitions[7000].Silent, in.Partitions[7000].Idle, in.Partitions[7000].Watermark = time.Hour, true, now.Add(-time.Hour)
	in.Partitions[6000].Ended, in.Partitions[6000].Watermark = true, time.Time{}

	o := Describe(&monitor.Snapshot{Inputs: []monitor.Input{in}}, "s", now)
	names := mapped(o.Detail.Input.Partitions, func(p partition) string { return p.Name })
	if len(names) != shownPartitions || !slices.Equal(names[:4], []string{"9000", "8000", "7000", "0"}) || slices.Contains(names, "6000") {
		t.Errorf("got %v", names)
	}
	if got := *o.Nodes[0].Input; got.Partitions != 10_000 || got.Idle != 1 || *o.Detail.Input.Lag != 10_500 {
		t.Errorf("got %+v, with a lag of %d", got, *o.Detail.Input.Lag)
	}
}

func TestAStreamIsAsFastAsItsFastestReader(t *testing.T) {
	reader := func(rate float64, reads ...string) monitor.Flow {
		seconds := []monitor.Second{{Unix: now.Unix() - 31, RowsIn: 1}, {Unix: now.Unix() - 1, RowsIn: int64(rate)}, {Unix: now.Unix(), RowsIn: 1}}
		return monitor.Flow{Reads: reads, Recent: monitor.Recent{RowsPerSecond: rate, Seconds: seconds}}
	}
	s := &monitor.Snapshot{
		Inputs: []monitor.Input{{Object: monitor.Object{Name: "s", Kind: "stream"}, Connected: true}},
		Flows:  []monitor.Flow{reader(5, "s"), reader(7, "s"), reader(100, "s", "t")},
	}
	if got := Describe(s, "", now).Nodes[0].Pace; got.Rate != 7 || !slices.Equal(got.Spark, append(make([]int64, sparkSeconds-1), 7)) {
		t.Errorf("got %v", got)
	}
}

func TestExchangesAreLeftOut(t *testing.T) {
	s := &monitor.Snapshot{Inputs: []monitor.Input{{Object: monitor.Object{Name: "x", Kind: monitor.Exchange}}}}
	if got := Describe(s, "", now).Nodes; len(got) != 0 {
		t.Errorf("got %v", got)
	}
}
