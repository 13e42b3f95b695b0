// Package source brings rows into streams and tables: it decodes a connector's
// chunks in parallel, computes and checks columns, and tracks watermarks.
//
// It is a stage of the engine, not a supported API.
package source

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// Options are the options that every stream has. Times are in microseconds.
type Options struct {
	// FailOnError stops a query at a bad record or row instead of rejecting it.
	FailOnError bool
	// MaxRate is the most rows a second to read for continuous queries, or 0.
	MaxRate int64
	// IdleTimeout is how long a partition may be silent and hold back time, or 0.
	IdleTimeout int64
	// MaxFuture is how far ahead of the clock an event may be.
	MaxFuture int64
	// Secret keeps the random values of a source's records from being guessed.
	Secret string
	// Rereads keeps a log's records out of receipts, unless it is compacted.
	Rereads bool
	// Peers, if set, says how far those have come who read the other partitions. See window.Tracker.Follow.
	Peers func() (watermark int64, idle bool)
}

// Source is a stream or table that a connector feeds.
type Source struct {
	*planner.Definition
	setup atomic.Pointer[setup]
	// earlier is the source that this one has more columns than, or nil.
	earlier *Source
	*shared
}

// shared is what a source keeps when it gets more columns.
type shared struct {
	clock    func() int64
	reporter reporter
	// Meter counts what the readings that are Kept take, and all that is rejected.
	Meter monitor.InputMeter

	mu     sync.Mutex
	latest *Feed
	// open has the readings that are under way, the oldest first, but for those until now.
	open []*Feed
	// retired has the connectors that others have taken the place of.
	retired []connector.Source
	aliases Aliases
	// recalled stands in for latest until there is one.
	recalled []PartitionStatus
	// life ends, with a cause, when the source is closed.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// setup is what can be changed of a source. A feed keeps the one with which it was opened.
type setup struct {
	Options
	connector connector.Source
}

// Options returns the latest options.
func (s *Source) Options() Options { return s.setup.Load().Options }

// New returns the source that a connector supplies. The clock returns a TIMESTAMPTZ.
//
// Report is told of each bad record once, however often it is read, and of the marks
// that moved, which they may do without a record to report. Its calls do not overlap.
func New(d *planner.Definition, o Options, c connector.Source, clock func() int64, report func(operator.Report, []Mark)) *Source {
	s := &Source{Definition: d, shared: &shared{clock: clock}}
	s.setup.Store(&setup{o, c})
	s.reporter.marks, s.reporter.tell = map[faultSite]int64{}, func(r operator.Report, marks []Mark) {
		s.Meter.Add(monitor.InputCounts{Rejected: r.Failures()})
		report(r, marks)
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Widen returns a source of the same records with more columns. Readings of s go on.
func (s *Source) Widen(d *planner.Definition, c connector.Source) *Source {
	wider := &Source{Definition: d, earlier: s, shared: s.shared}
	wider.setup.Store(&setup{s.Options(), c})
	return wider
}

// Transient reports whether a later process cannot read the records again, so that
// bookmarks are of no use.
func (s *Source) Transient() bool {
	t, ok := s.setup.Load().connector.(connector.Transient)
	return ok && t.Transient()
}

// Close fails all readings with a cause, waits for them, and closes the connector. The same
// goes for the sources that it was widened from.
func (s *Source) Close(cause error) (err error) {
	s.mu.Lock()
	s.end(cause)
	s.mu.Unlock()
	s.running.Wait()
	connectors := s.retired
	for ; s != nil; s = s.earlier {
		connectors = append(connectors, s.setup.Load().connector)
	}
	for _, c := range connectors {
		if closer, ok := c.(io.Closer); ok {
			err = cmp.Or(err, sql.Guard(closer.Close))
		}
	}
	return err
}

// NewTracker returns a tracker for the watermark of d.
func NewTracker(d *planner.Definition, o Options) *window.Tracker {
	if d.EventTime < 0 {
		return window.NewTracker(0, 0)
	}
	return window.NewTracker(d.Columns[d.EventTime].Time.Delay, o.IdleTimeout)
}

// ProgressOf returns the progress of all of d's columns at a watermark.
func ProgressOf(d *planner.Definition, watermark int64) operator.Progress {
	if d.EventTime < 0 {
		return operator.Progress{}
	}
	p := operator.Progress{Watermarks: slices.Repeat([]int64{window.Beginning}, len(d.Columns))}
	p.Watermarks[d.EventTime] = watermark
	return p
}

func (s *Source) forget(f *Feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = slices.DeleteFunc(s.open, func(other *Feed) bool { return other == f })
}

// Is reports whether two sources are the same but for their columns. Either may be nil.
func (s *Source) Is(other *Source) bool { return s != nil && other != nil && s.shared == other.shared }

// Reconfigure gives the readings that are opened from now on other options and, unless it is
// nil, another connector.
func (s *Source) Reconfigure(o Options, c connector.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.setup.Load().connector; c == nil {
		c = old
	} else {
		s.retired = append(s.retired, old)
	}
	s.setup.Store(&setup{o, c})
}
