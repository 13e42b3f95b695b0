package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
)

func (o *object) rowsPerWrite() int {
	const most = 1 << 16
	if rate := o.Source.Options().MaxRate; rate > 0 {
		return int(min(most, rate/20+1))
	}
	return most
}

// keepToRate waits until max_rate allows more than some rows that were taken.
func (l *loader) keepToRate(ctx context.Context, o *object, taken time.Time, rows int) {
	rate := o.Source.Options().MaxRate
	if rate == 0 {
		return
	}
	if wait := time.Until(taken.Add(time.Duration(rows) * time.Second / time.Duration(rate))); wait > 0 {
		l.lag.noteThrottled()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// lagMeter follows how far a loader is behind its connector. Views cannot tell, since they take all
// that the store has.
type lagMeter struct {
	mu sync.Mutex
	// feed is nil, and since is zero, unless more than one write's worth was waiting at the last look.
	feed               *source.Feed
	since              time.Time
	sampled, throttled time.Time
	unread             monitor.Trend
	// gauged is the outlook by the connector's own measure, for a feed that cannot tell what is unread.
	gauged monitor.Backlog
}

// lag describes a loader that is behind.
type lag struct {
	since   time.Time
	outlook monitor.Backlog
	// isThrottled says that it would be quicker but for max_rate.
	isThrottled bool
}

// look is called before each write's records are taken.
func (m *lagMeter) look(feed *source.Feed, rowsPerWrite int) {
	if b := feed.Backlog(); !b.Partial && b.Rows <= rowsPerWrite {
		m.reset()
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if m.feed == nil {
		m.feed, m.since = feed, now
	}
	if now.Sub(m.sampled) >= monitor.TrendInterval {
		m.sampled = now
		m.unread.Note(now, feed.Unread())
	}
}

func (m *lagMeter) reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.feed, m.since, m.unread, m.gauged = nil, time.Time{}, monitor.Trend{}, monitor.Backlog{}
	m.throttled = time.Time{} // the next run may have another max_rate
}

func (m *lagMeter) noteThrottled() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.throttled = time.Now()
}

// describe reports false unless the loader has been behind for a noticeable time.
func (m *lagMeter) describe() (lag, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if m.feed == nil || now.Sub(m.since) < noticeable {
		return lag{}, false
	}
	b, unread := m.feed.Backlog(), m.feed.Unread()
	// A loader that waits for records takes no look, and a pipe may fall silent without a word.
	isSilent := !b.Coming && now.Sub(m.sampled) > noticeable
	// A log stops saying that it has caught up when an outage begins, and reports that only later.
	isInDoubt := b.Coming && unread == 0 && !m.feed.IsTransactional()
	if b.Rows == 0 && (isSilent || isInDoubt) {
		return lag{}, false
	}
	outlook := cmp.Or(m.gauged, m.unread.Outlook(now, unread))
	return lag{m.since, outlook, now.Sub(m.throttled) < source.ThrottleMemory}, true
}
