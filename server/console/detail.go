package console

import (
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/monitor"
)

// detail is what the page shows of the object that has been chosen, besides its node.
type detail struct {
	Name        string `json:"name"`
	Watermark   *int64 `json:"watermark"`
	MemoryBytes int64  `json:"memoryBytes"`
	DiskBytes   int64  `json:"diskBytes"`
	// One of these is set.
	Input *inputDetail `json:"input,omitempty"`
	Flow  *flowDetail  `json:"flow,omitempty"`
}

type flowDetail struct {
	Waits   []string `json:"waits"`
	RowsOut int64    `json:"rowsOut"`
	Steps   uint64   `json:"steps"`
	Misses  int64    `json:"misses"`
	P50     float64  `json:"p50"`
	Seconds []second `json:"seconds"`
	Stages  []stage  `json:"stages"`
	Slowest []trace  `json:"slowest"`
	Work    []work   `json:"work"`
	Workers []effort `json:"workers"`
	HotKeys []hotKey `json:"hotKeys"`
	Growth  []string `json:"growth"`
	Sizing  sizing   `json:"sizing"`
	Outbox  *outbox  `json:"outbox"`
}

type second struct {
	At        int64 `json:"at"`
	RowsIn    int64 `json:"in"`
	RowsOut   int64 `json:"out"`
	StateRows int64 `json:"state"`
	// These are nil if no record came to its end in it.
	Mean    *float64 `json:"mean"`
	Slowest *float64 `json:"slowest"`
}

type stage struct {
	Name   string  `json:"name"`
	P50    float64 `json:"p50"`
	P99    float64 `json:"p99"`
	Budget float64 `json:"budget"`
}

type trace struct {
	At    int64     `json:"at"`
	Rows  int       `json:"rows"`
	Split []float64 `json:"split"`
}

type effort struct {
	RowsIn  int64   `json:"rowsIn"`
	RowsOut int64   `json:"rowsOut"`
	Busy    float64 `json:"busy"`
}

type work struct {
	Kind     string `json:"kind"`
	Relation string `json:"relation"`
	effort
	StateRows  int64   `json:"stateRows"`
	Share      float64 `json:"share"`
	Bottleneck bool    `json:"bottleneck"`
}

type hotKey struct {
	Key   *string `json:"key"`
	Share float64 `json:"share"`
	Salts int     `json:"salts"`
}

type sizing struct {
	Rows   int    `json:"rows"`
	Mode   string `json:"mode"`
	Reason string `json:"reason"`
}

type outbox struct {
	Delivered int64   `json:"delivered"`
	Rows      int64   `json:"rows"`
	Bytes     int64   `json:"bytes"`
	Capacity  int64   `json:"capacity"`
	Oldest    float64 `json:"oldest"`
	Retries   int64   `json:"retries"`
}

func detailOf(o *monitor.Object) *detail {
	return &detail{Name: o.Name, Watermark: instant(o.Watermark), MemoryBytes: o.MemoryBytes, DiskBytes: o.DiskBytes}
}

func detailOfFlow(f *monitor.Flow) *detail {
	d, stages := detailOf(&f.Object), f.Stages()
	d.Flow = &flowDetail{
		Waits:   mapped(f.Waits, func(w monitor.Wait) string { return w.Text }),
		RowsOut: f.RowsOut, Steps: f.Latency.Total.Count, Misses: f.Latency.Misses, P50: ms(f.Recent.Total.P50),
		Seconds: mapped(f.Recent.Seconds, secondOf),
		Slowest: mapped(f.Recent.Slowest, func(t monitor.Trace) trace { return trace{t.At.UnixMilli(), t.Rows, mapped(t.Split[:stages], ms)} }),
		Work: mapped(f.Work(), func(w monitor.Work) work {
			return work{w.Kind, w.Relation, effortOf(w.Effort), w.StateRows, w.Share, w.Bottleneck}
		}),
		Workers: mapped(f.Workers(), effortOf),
		HotKeys: mapped(f.HotKeys, hotKeyOf),
		Growth:  append([]string{}, f.Growth...),
		Sizing:  sizing(f.Sizing),
	}
	for s := range stages {
		d.Flow.Stages = append(d.Flow.Stages, stage{s.String(), ms(f.Recent.ByStage[s].P50), ms(f.Recent.ByStage[s].P99), ms(f.Budget[s])})
	}
	if s := f.Sink; s != nil {
		d.Flow.Outbox = &outbox{s.DoneEver, s.PendingRows, s.PendingBytes, s.Capacity, ms(s.PendingFor), f.Retries}
	}
	return d
}

func secondOf(s monitor.Second) second {
	out := second{At: s.Unix * 1000, RowsIn: s.RowsIn, RowsOut: s.RowsOut, StateRows: s.StateRows}
	if s.Traces > 0 {
		out.Mean, out.Slowest = new(ms(s.Latency/time.Duration(s.Traces))), new(ms(s.Slowest.Total()))
	}
	return out
}

func effortOf(e monitor.Effort) effort { return effort{e.RowsIn, e.RowsOut, ms(e.Busy)} }

// hotKeyOf shortens the key, which is a value of any length and is sent each second.
func hotKeyOf(k monitor.HotKey) hotKey {
	const most = 200
	if k.Key != nil && utf8.RuneCountInString(*k.Key) > most {
		k.Key = new(fmt.Sprintf("%.*s…", most, *k.Key))
	}
	return hotKey(k)
}
