package monitor

import "time"

// Stopwatch adds up the times for which something is so. It reads the clock only when that changes.
type Stopwatch struct {
	since time.Time
	total time.Duration
}

// Set starts or stops it.
func (s *Stopwatch) Set(running bool) {
	switch {
	case running == s.IsRunning():
	case running:
		s.since = time.Now()
	default:
		s.total, s.since = s.Total(), time.Time{}
	}
}

// IsRunning returns what Set was last given.
func (s *Stopwatch) IsRunning() bool { return !s.since.IsZero() }

// Total includes the time since it was last started.
func (s *Stopwatch) Total() time.Duration {
	if !s.IsRunning() {
		return s.total
	}
	return s.total + time.Since(s.since)
}
