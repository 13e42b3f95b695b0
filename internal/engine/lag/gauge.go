package lag

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/park"
)

const (
	// gaugeInterval spaces the questions to the outside system.
	gaugeInterval = 500 * time.Millisecond
	// gaugeValidity is for how long an outlook holds without news.
	gaugeValidity = 5 * time.Second
)

// Gauge asks a source for its lag while the loader is behind, since a log of transactions does not
// tell its reader where it ends.
func (m *Meter) Gauge(ctx context.Context, s *source.Source, feed *source.Feed) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for trend := (gaugeTrend{}); ; {
			if !park.For(ctx, gaugeInterval) {
				return
			}
			lag, lags := m.Describe()
			if !lags {
				continue
			}
			if !lag.Since.Equal(trend.since) {
				trend = gaugeTrend{since: lag.Since}
			}
			// The last outlook is shown for as long as a question is open.
			asking, giveUp := context.WithTimeout(ctx, gaugeValidity)
			gauges, _ := s.Gauges(asking, feed.Partitions()) // the reading reports an outage
			giveUp()
			m.noteGauged(lag.Since, trend.note(time.Now(), gauges))
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// noteGauged does nothing if the loader has caught up meanwhile.
func (m *Meter) noteGauged(since time.Time, outlook monitor.Backlog) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.since.Equal(since) {
		m.gauged = outlook
	}
}

// gaugeTrend follows the lag of a loader that has been behind since some time. Within a snapshot or a
// transaction the position stands still however fast the rows come, so the lag counts only after a move.
type gaugeTrend struct {
	since, moved time.Time
	last         map[string]connector.Gauge
	lag          monitor.Trend
	outlook      monitor.Backlog
}

// note takes an answer, which is empty if there was none, and returns the outlook.
func (t *gaugeTrend) note(now time.Time, gauges map[string]connector.Gauge) monitor.Backlog {
	if len(gauges) > 0 {
		if t.last != nil && !maps.EqualFunc(t.last, gauges, func(a, b connector.Gauge) bool { return a.Position == b.Position }) {
			var sum int64
			for _, g := range gauges {
				sum += g.Lag
			}
			t.lag.Note(now, sum)
			t.moved, t.outlook = now, t.lag.Outlook(now, sum)
		}
		t.last = gauges
	}
	if now.Sub(t.moved) > gaugeValidity {
		return monitor.Backlog{}
	}
	return t.outlook
}
