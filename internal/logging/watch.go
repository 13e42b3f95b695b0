// Package logging tells a log what happens to a running engine.
//
// Logs travel further than data may. So a line has names, numbers and SQLSTATEs, but never the text of a
// monitor.Failure or a monitor.Wait, nor a hot key: each of those can quote a record.
package logging

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

// Source is a running engine.
type Source interface {
	Snapshot(context.Context, monitor.Scope) (*monitor.Snapshot, error)
}

const (
	// interval is the time between two looks.
	interval = 3 * time.Second
	// patience is how long one may take, and lastPatience how long the last may hold up a shutdown.
	patience, lastPatience = 10 * time.Second, 2 * time.Second
)

// Watch logs how each snapshot of an engine differs from the one before. Stop takes a last look, and so
// must come before the engine closes. It may be called twice.
func Watch(log *slog.Logger, s Source) (stop func()) {
	w := &watcher{log: log, source: s}
	ctx, cancel := context.WithCancel(context.Background())
	var looking sync.WaitGroup
	looking.Go(func() {
		for {
			select {
			case <-time.After(interval):
				w.look(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		looking.Wait()
		w.lookLast()
	})
}

type watcher struct {
	log    *slog.Logger
	source Source
	// holding has the conditions that have been logged, and have not ended.
	holding map[subject]bool
	tallies map[tallyID]*tally
	stalled bool
}

func (w *watcher) look(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s, err := w.source.Snapshot(limited, monitor.Scope{Local: true})
	switch {
	case ctx.Err() != nil:
		return
	case err != nil && !w.stalled:
		w.log.Warn("the engine does not tell its status")
	case err == nil && w.stalled:
		w.log.Info("the engine tells its status again")
	}
	if w.stalled = err != nil; err == nil {
		w.compare(s)
		w.count(s, time.Now(), tallyPause)
	}
}

func (w *watcher) lookLast() {
	ctx, cancel := context.WithTimeout(context.Background(), lastPatience)
	defer cancel()
	if s, err := w.source.Snapshot(ctx, monitor.Scope{Local: true}); err == nil {
		w.compare(s)
		w.count(s, time.Now(), 0)
	}
}

// compare logs the conditions that have ended, and then those that have begun.
func (w *watcher) compare(s *monitor.Snapshot) {
	var begun []finding
	now := map[subject]bool{}
	for _, f := range findingsOf(s) {
		if !w.holding[f.subject] && !now[f.subject] {
			begun = append(begun, f)
		}
		now[f.subject] = true
	}
	for was := range w.holding {
		if !now[was] && was.ended != "" && was.isIn(s) {
			w.log.Info(was.ended, was.attributes()...)
		}
	}
	for _, f := range begun {
		w.log.Log(context.Background(), f.level, f.began, append(f.attributes(), f.details...)...)
	}
	w.holding = now
}
