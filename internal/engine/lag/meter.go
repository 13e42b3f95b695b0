// Package lag measures how far a loader is behind its connector.
package lag

import (
	"cmp"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
)

// noticeable is how long a loader has to be behind for that to be worth a word.
const noticeable = time.Second

// Meter follows how far a loader is behind its connector. Views cannot tell, since they take all
// that the store has.
type Meter struct {
	mu sync.Mutex
	// feed is nil, and since is zero, unless more than one write's worth was waiting at the last look.
	feed               *source.Feed
	since              time.Time
	sampled, throttled time.Time
	unread             monitor.Trend
	// gauged is the outlook by the connector's own measure, for a feed that cannot tell what is unread.
	gauged monitor.Backlog
}

// Lag describes a loader that is behind.
type Lag struct {
	Since   time.Time
	Outlook monitor.Backlog
	// IsThrottled says that it would be quicker but for max_rate.
	IsThrottled bool
}

// Look is called before each write's records are taken.
func (m *Meter) Look(feed *source.Feed, rowsPerWrite int) {
	if b := feed.Backlog(); !b.Partial && b.Rows <= rowsPerWrite {
		m.Reset()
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

// Reset says that the loader has caught up, or its run has ended.
func (m *Meter) Reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.feed, m.since, m.unread, m.gauged = nil, time.Time{}, monitor.Trend{}, monitor.Backlog{}
	m.throttled = time.Time{} // the next run may have another max_rate
}

// NoteThrottled says that the loader waits for max_rate.
func (m *Meter) NoteThrottled() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.throttled = time.Now()
}

// Describe reports false unless the loader has been behind for a noticeable time.
func (m *Meter) Describe() (Lag, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if m.feed == nil || now.Sub(m.since) < noticeable {
		return Lag{}, false
	}
	b, unread := m.feed.Backlog(), m.feed.Unread()
	// A loader that waits for records takes no look, and a pipe may fall silent without a word.
	isSilent := !b.Coming && now.Sub(m.sampled) > noticeable
	// A log stops saying that it has caught up when an outage begins, and reports that only later.
	isInDoubt := b.Coming && unread == 0 && !m.feed.IsTransactional()
	if b.Rows == 0 && (isSilent || isInDoubt) {
		return Lag{}, false
	}
	outlook := cmp.Or(m.gauged, m.unread.Outlook(now, unread))
	return Lag{m.since, outlook, now.Sub(m.throttled) < source.ThrottleMemory}, true
}
