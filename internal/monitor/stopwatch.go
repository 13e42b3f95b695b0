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

// Lap returns for how long it has been running, or 0.
func (s *Stopwatch) Lap() time.Duration {
	if !s.IsRunning() {
		return 0
	}
	return time.Since(s.since)
}

// Total includes the present lap.
func (s *Stopwatch) Total() time.Duration { return s.total + s.Lap() }
