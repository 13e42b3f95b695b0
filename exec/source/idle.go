package source

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// logIdleTimeout is that of a log for which the options have none.
const logIdleTimeout = 10 * value.Second

// idleTimeout returns how long a partition may be silent and hold back the others, or 0.
func (s *setup) idleTimeout() int64 {
	if s.IdleTimeout == 0 && implements[connector.Log](s.connector) {
		return logIdleTimeout
	}
	return s.IdleTimeout
}

func (s *Source) newTracker() *window.Tracker {
	setup := s.setup.Load()
	t := NewTracker(s.Definition, Options{IdleTimeout: setup.idleTimeout()})
	if setup.IdleTimeout == 0 {
		t.StandStill()
	}
	return t
}

// advance returns the source's watermark.
func (f *Feed) advance(now int64) int64 {
	f.noteUnread(now)
	return f.ledger.tracker.Advance(now)
}

// IsIdlenessDue reports whether a Take at the time now would find one more partition idle.
func (f *Feed) IsIdlenessDue(now int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.noteUnread(now)
	return f.ledger.tracker.IsDue(now)
}

// noteUnread keeps a partition from being idle while it has rows in the queue, or may have
// some that nobody has looked for.
//
// During a backfill the queue is full nearly all the time, and an empty partition must still
// become idle. A log soon says when that has rows after all, so only a long stall counts, and
// only until the log has had its say.
func (f *Feed) noteUnread(now int64) {
	if f.idleAfter == 0 || f.sealed {
		return
	}
	tracker, unasked := f.ledger.tracker, !f.stalledAt.IsZero()
	if f.setup.Peers != nil {
		tracker.Follow(f.setup.Peers())
	}
	if f.unwatched || len(f.outages) > 0 {
		tracker.Doubt(now)
		f.unwatched = false
	}
	if f.isLog {
		longStall := min(time.Second, time.Duration(f.idleAfter/2)*time.Microsecond)
		if unasked && time.Since(f.stalledAt) > longStall {
			f.unheardUntil = time.Now().Add(longStall)
		}
		unasked = time.Now().Before(f.unheardUntil)
	}
	for i := range f.ledger.accounts {
		tracker.SetUnread(i, unasked)
	}
	note := func(s *slot, hasRows bool) {
		if s.partition != noPartition && s.partition < tracker.Len() && s.err == nil && (hasRows || f.isLog && !s.isQuiet()) {
			tracker.SetUnread(s.partition, true)
		}
	}
	for _, s := range f.ready {
		note(s, f.left(s) > 0)
	}
	for _, s := range f.pending {
		note(s, s.arrived.IsZero() || s.err == nil && s.part.Len() > 0)
	}
}

// Standing is what Options.Peers is made of.
type Standing struct {
	Watermark int64
	// Idle says that no partition holds the watermark back, as none does of a reading that has Ended.
	Idle, Ended bool
}

// Standing returns that of the kept reading that has come furthest.
func (s *Source) Standing() (furthest Standing, isRead bool) {
	s.mu.Lock()
	feeds := append(slices.Clone(s.open), s.latest) // which may have ended
	s.mu.Unlock()
	for _, f := range feeds {
		if f == nil || !f.Kept {
			continue
		}
		f.mu.Lock()
		own := Standing{f.ledger.tracker.Watermark(), f.ledger.ended || f.ledger.tracker.IsIdle(), f.ledger.ended}
		f.mu.Unlock()
		// One that is paused never becomes idle, and would keep one that is from following anybody.
		if !isRead || own.Watermark > furthest.Watermark || own.Watermark == furthest.Watermark && own.Idle {
			furthest, isRead = own, true
		}
	}
	return furthest, isRead
}
