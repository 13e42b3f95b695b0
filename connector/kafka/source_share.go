package kafka

import "time"

// Confine leaves the other partitions to the other tasks of a cluster.
func (s *source) Confine(remainder, divisor int) {
	s.remainder, s.divisor = int32(remainder), int32(divisor)
}

func (s *source) owns(partition int32) bool { return partition%s.divisor == s.remainder }

// spaced returns the pause between two fetches, given that of a whole source. Each share fetches for
// itself, and so had better do it less often.
func (s *source) spaced(pause time.Duration) time.Duration {
	if s.divisor > 1 {
		return 2 * pause
	}
	return pause
}
