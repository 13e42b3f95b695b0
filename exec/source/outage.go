package source

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// The waits between tries during an outage.
const firstRetry, slowestRetry = 20 * time.Millisecond, time.Second

// outage is a failure of the connector that the feed is waiting out.
type outage struct {
	err          error
	since, until time.Time
	// recurs says that it came soon after another, as when only some partitions are out of reach.
	recurs bool
}

// recurrenceTime is how long an outage that recurs is still shown after each time.
const recurrenceTime = 2 * time.Second

func (o *outage) isRecent() bool { return o != nil && time.Since(o.until) < recurrenceTime }

// throughOutages calls the connector, again and again if the reading is Patient and there is an outage.
func (f *Feed) throughOutages(ctx context.Context, call func() error) error {
	var own *outage
	for wait := firstRetry; ; wait = min(2*wait, slowestRetry) {
		err := sql.Guard(call)
		if !f.Patient || !errors.As(err, new(*connector.Outage)) || ctx.Err() != nil {
			f.endOutage(own)
			return err
		}
		own = f.noteOutage(own, err)
		if !park.For(ctx, wait) {
			f.endOutage(own)
			return ctx.Err()
		}
	}
}

func (f *Feed) noteOutage(own *outage, err error) *outage {
	defer f.Wake()
	f.source.Meter.Add(monitor.InputCounts{Retries: 1})
	f.mu.Lock()
	defer f.mu.Unlock()
	if own == nil {
		own = &outage{since: time.Now(), recurs: f.lastOutage.isRecent()}
		f.outages = append(f.outages, own)
	}
	own.err, f.unwatched = sql.AsError(err, sql.IOError), true
	return own
}

func (f *Feed) endOutage(own *outage) {
	if own == nil {
		return
	}
	defer f.Wake()
	f.mu.Lock()
	defer f.mu.Unlock()
	own.until, f.lastOutage = time.Now(), own
	f.outages, f.unwatched = slices.DeleteFunc(f.outages, func(o *outage) bool { return o == own }), true
}

// Outage returns why the connector cannot be read for the time being, or nil.
func (f *Feed) Outage() error { return f.OutageFor(0) }

// OutageFor is Outage for one that has lasted for some time.
func (f *Feed) OutageFor(d time.Duration) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.outages) == 0 || time.Since(f.outages[0].since) < d {
		return nil
	}
	return f.outages[0].err
}

// Trouble returns the reading's outage, also in the gaps of one that recurs, and how long it has lasted.
func (f *Feed) Trouble() (lasted time.Duration, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.outages) > 0 {
		return time.Since(f.outages[0].since), f.outages[0].err
	} else if o := f.lastOutage; o.isRecent() && o.recurs {
		return time.Since(o.since), o.err
	}
	return 0, nil
}

// Trouble returns that of some reading that is under way.
func (s *Source) Trouble() (lasted time.Duration, err error) {
	s.mu.Lock()
	open := slices.Clone(s.open)
	s.mu.Unlock()
	for _, f := range open {
		if lasted, err = f.Trouble(); err != nil {
			break
		}
	}
	return lasted, err
}

// Outage is Trouble without the time.
func (s *Source) Outage() error {
	_, err := s.Trouble()
	return err
}
