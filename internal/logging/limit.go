package logging

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// A message may be logged mostLines times in each period.
const (
	mostLines = 100
	period    = time.Minute
)

// Limit returns a log that leaves out a message that comes too often, so that neither a client nor a
// thousand failing views can fill a disk. The next line with that message says how many were left out.
//
// Messages must be constants, with all that varies in attributes.
func Limit(h slog.Handler) *slog.Logger {
	return slog.New(limited{h, &quotas{byMessage: map[string]*quota{}}})
}

type limited struct {
	slog.Handler
	*quotas
}

func (l limited) Handle(ctx context.Context, r slog.Record) error {
	leftOut, ok := l.take(r.Message, r.Time)
	if !ok {
		return nil
	} else if leftOut > 0 {
		r = r.Clone()
		r.AddAttrs(slog.Int("left_out", leftOut))
	}
	return l.Handler.Handle(ctx, r)
}

func (l limited) WithAttrs(attrs []slog.Attr) slog.Handler {
	return limited{l.Handler.WithAttrs(attrs), l.quotas}
}

func (l limited) WithGroup(name string) slog.Handler {
	return limited{l.Handler.WithGroup(name), l.quotas}
}

type quotas struct {
	mu        sync.Mutex
	byMessage map[string]*quota
	// since is when the period began.
	since time.Time
}

type quota struct{ lines, leftOut int }

func (all *quotas) take(message string, now time.Time) (leftOut int, ok bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if now.Sub(all.since) >= period {
		all.since = now
		for message, q := range all.byMessage {
			if q.lines = 0; q.leftOut == 0 {
				delete(all.byMessage, message)
			}
		}
	}
	q := all.byMessage[message]
	if q == nil {
		q = new(quota)
		all.byMessage[message] = q
	}
	if q.lines++; q.lines > mostLines {
		q.leftOut++
		return 0, false
	}
	leftOut, q.leftOut = q.leftOut, 0
	return leftOut, true
}
