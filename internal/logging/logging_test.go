package logging

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

// stage is an engine that is as a test says, and its log.
type stage struct {
	t  *testing.T
	mu sync.Mutex
	// snapshot is nil while it stalls.
	snapshot *monitor.Snapshot
	lines    strings.Builder
}

func (s *stage) Snapshot(ctx context.Context, _ monitor.Scope) (*monitor.Snapshot, error) {
	s.mu.Lock()
	snapshot := s.snapshot
	s.mu.Unlock()
	if snapshot == nil {
		<-ctx.Done()
	}
	return snapshot, ctx.Err()
}

func (s *stage) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lines.Write(p)
}

func (s *stage) log() *slog.Logger {
	return Limit(slog.NewTextHandler(s, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}))
}

// shows lets the engine be one way for some time, and checks what is logged meanwhile.
func (s *stage) shows(snapshot *monitor.Snapshot, d time.Duration, want ...string) {
	s.t.Helper()
	s.mu.Lock()
	s.snapshot = snapshot
	s.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
	s.logged(want...)
}

func (s *stage) logged(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	got := strings.NewReplacer("level=", "", "msg=", "").Replace(strings.TrimSpace(s.lines.String()))
	if s.lines.Reset(); got != strings.Join(want, "\n") {
		s.t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func watching(t *testing.T, test func(s *stage, stop func())) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t}
		stop := Watch(s.log(), s)
		defer stop()
		test(s, stop)
	})
}

// healthy returns a stream, a view and a sink, after a change to them.
func healthy(change func(s *monitor.Snapshot, in *monitor.Input, view, sink *monitor.Flow)) *monitor.Snapshot {
	s := &monitor.Snapshot{
		Inputs: []monitor.Input{{Object: monitor.Object{Name: "s", Kind: "stream", Status: monitor.Running}}},
		Flows: []monitor.Flow{
			{Object: monitor.Object{Name: "v", Kind: "view", Status: monitor.Running}, StateRows: 1},
			{Object: monitor.Object{Name: "out", Kind: "sink", Status: monitor.Running}, StateRows: 1, Sink: new(monitor.Sink)},
		},
	}
	if change != nil {
		change(s, &s.Inputs[0], &s.Flows[0], &s.Flows[1])
	}
	return s
}

func TestConditionsAreLoggedWhenTheyBeginAndEnd(t *testing.T) {
	failure := monitor.Failure{Code: "58030", Message: "a record"}
	waits := func(cause monitor.Cause, object string, d time.Duration) []monitor.Wait {
		return []monitor.Wait{{Cause: cause, Object: object, Partition: "3", For: d, Text: "a record"}}
	}
	for _, c := range []struct {
		change       func(s *monitor.Snapshot, in *monitor.Input, view, sink *monitor.Flow)
		began, ended string
	}{
		{func(s *monitor.Snapshot, _ *monitor.Input, _, _ *monitor.Flow) { s.Failure = failure },
			`ERROR "storage has failed, and nothing more is stored until a restart" sqlstate=58030`, ``},
		{func(s *monitor.Snapshot, _ *monitor.Input, _, _ *monitor.Flow) { s.DiskLow, s.DiskFree = true, 7 },
			`WARN "input is paused, because too little disk space is free" free_bytes=7`, `INFO "input has resumed"`},
		{func(_ *monitor.Snapshot, in *monitor.Input, _, _ *monitor.Flow) {
			in.Status, in.Failure = monitor.Retrying, failure
		}, `WARN "a source cannot read, and keeps trying" object=s kind=stream sqlstate=58030`, `INFO "a source's outage is over" object=s kind=stream`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, _, sink *monitor.Flow) {
			sink.Status, sink.Failure, sink.Sink = monitor.Retrying, failure, &monitor.Sink{Outage: time.Hour, Committing: time.Hour}
		}, `WARN "a sink cannot write, and keeps trying" object=out kind=sink sqlstate=58030`, `INFO "a sink's outage is over" object=out kind=sink`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, _, sink *monitor.Flow) {
			sink.Sink = &monitor.Sink{Committing: longWork, PendingRows: 5}
		}, `WARN "a sink's commit is taking long" object=out kind=sink seconds=10 pending_rows=5`, `INFO "a sink's long commit is over" object=out kind=sink`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, view, _ *monitor.Flow) {
			view.Status, view.Failure, view.Waits = monitor.Failed, failure, waits(monitor.ForRepair, "s", 0)
		}, `ERROR "an object has failed" object=v kind=view sqlstate=58030 culprit=s`, `INFO "an object has recovered" object=v kind=view`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, view, _ *monitor.Flow) { view.Status = monitor.Paused },
			`INFO "an object is paused" object=v kind=view`, `INFO "an object is no longer paused" object=v kind=view`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, _, sink *monitor.Flow) {
			sink.Waits = waits(monitor.ForStep, "v", longWork)
		},
			`WARN "a step is taking long" object=v kind=view seconds=10`, `INFO "a long step is over" object=v kind=view`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, view, sink *monitor.Flow) {
			view.Waits, sink.Waits = waits(monitor.ForSilence, "s", longSilence), waits(monitor.ForSilence, "s", longSilence)
		}, `WARN "a silent input holds windows open" object=s kind=stream partition=3 seconds=60 view=v`, `INFO "an input no longer holds windows open" object=s kind=stream`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, view, sink *monitor.Flow) { // one is brief, and the other has no windows
			view.Waits, sink.Waits, sink.StateRows = waits(monitor.ForSilence, "s", time.Second), waits(monitor.ForSilence, "s", time.Hour), 0
		}, ``, ``},
		{func(_ *monitor.Snapshot, _ *monitor.Input, view, _ *monitor.Flow) { view.Sizing.Mode = "throughput" },
			`INFO "steps are sized for a backlog, and miss the latency target" object=v kind=view queued_rows=0`,
			`INFO "steps are sized for the latency target again" object=v kind=view`},
		{func(_ *monitor.Snapshot, _ *monitor.Input, view, _ *monitor.Flow) { view.Growth = []string{"keys"} },
			`INFO "state has no bound" object=v kind=view`, ``},
	} {
		watching(t, func(s *stage, _ func()) {
			s.shows(healthy(nil), time.Minute)
			s.shows(healthy(c.change), time.Minute, c.began)
			s.shows(healthy(nil), time.Minute, c.ended)
		})
	}
}

func TestADropIsNoRecovery(t *testing.T) {
	watching(t, func(s *stage, _ func()) {
		s.shows(healthy(func(_ *monitor.Snapshot, _ *monitor.Input, view, _ *monitor.Flow) { view.Status = monitor.Failed }), time.Minute,
			`ERROR "an object has failed" object=v kind=view sqlstate=""`)
		s.shows(new(monitor.Snapshot), time.Minute)
	})
}

func TestAStall(t *testing.T) {
	watching(t, func(s *stage, stop func()) {
		s.shows(nil, time.Minute, `WARN "the engine does not tell its status"`)
		s.shows(healthy(nil), time.Minute, `INFO "the engine tells its status again"`)
		s.shows(nil, interval)
		began := time.Now()
		if stop(); time.Since(began) > lastPatience {
			t.Errorf("stopping took %v", time.Since(began))
		}
		s.logged()
	})
}

func TestCountsAreAddedUp(t *testing.T) {
	late := func(n int64) *monitor.Snapshot {
		return healthy(func(_ *monitor.Snapshot, _ *monitor.Input, view, _ *monitor.Flow) { view.Late = n })
	}
	const line = `WARN "rows came too late" object=v kind=view count=`
	watching(t, func(s *stage, stop func()) {
		s.shows(late(5), interval, line+"5")
		s.shows(late(6), interval)
		s.shows(late(9), tallyPause, line+"4")
		s.shows(late(9), time.Hour)
		s.shows(late(2), interval, line+"2") // it has been replaced
		s.shows(late(3), 0)
		stop()
		s.logged(line + "1")
	})
	watching(t, func(s *stage, _ func()) {
		s.shows(healthy(func(_ *monitor.Snapshot, in *monitor.Input, view, sink *monitor.Flow) {
			in.Rejected.Decode, view.Rejected.Expression, sink.Rejected.Sink, sink.Retries = 1, 2, 3, 4
		}), time.Hour,
			`WARN "rows were rejected" object=s kind=stream count=1 reason=decode`,
			`WARN "rows were rejected" object=v kind=view count=2 reason=expression`,
			`WARN "rows were rejected" object=out kind=sink count=3 reason=sink`,
			`WARN "calls of a connector were retried" object=out kind=sink count=4`)
	})
}

func TestLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t}
		log := s.log()
		for range mostLines {
			log.Info("often")
		}
		s.logged(strings.TrimSpace(strings.Repeat("INFO often\n", mostLines)))
		log.Info("often")
		log.With("a", 1).WithGroup("g").Info("often")
		log.Info("seldom")
		s.logged("INFO seldom")
		time.Sleep(period)
		log.Info("often")
		log.Info("often")
		s.logged("INFO often left_out=2", "INFO often")
	})
}
