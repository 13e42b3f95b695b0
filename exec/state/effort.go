package state

// Effort is how many more entries may come due for a worker in this step.
type Effort int

// Effort returns what each worker starts a step with.
func (s *Set) Effort(workers int) Effort { return Effort(s.Allowance(workers)) }

// IsSpent reports whether what is still due has to wait for the next step.
func (e *Effort) IsSpent() bool { return *e <= 0 }

// Drain hands out what is due. It returns false if the effort is spent before all of it.
func (e *Effort) Drain(timers *Timers, now int64, handle func(due []int32)) bool {
	for timers.IsDue(now) {
		if e.IsSpent() {
			return false
		}
		due := timers.Due(now)
		*e -= Effort(len(due))
		handle(due)
	}
	return true
}

// Expire is Drain for times to live.
func (e *Effort) Expire(expiry *Expiry, now int64, handle func(lapsed []int32)) bool {
	for expiry.IsDue(now) {
		if e.IsSpent() {
			return false
		}
		lapsed, looked := expiry.Due(now)
		*e -= Effort(looked)
		handle(lapsed)
	}
	return true
}
