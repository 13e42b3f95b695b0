package main

import (
	"fmt"
	"math"
	"sort"
	"time"
)

// arrival is one step's changes at the subscriber.
type arrival struct {
	at time.Duration
	// events is how many the answer includes from then on, and digest is that of the answer.
	events int64
	digest uint64
}

// timeline is when the events of a schedule had their results.
type timeline struct {
	schedule
	arrivals []arrival
}

// never is the latency of an event that had no result.
const never = time.Duration(math.MaxInt64)

// check fails unless each answer was that of exactly as many events as it counted. So an
// event is included in the first answer that counts as far as its number.
func (t timeline) check(keys int64) error {
	var number int64
	var want uint64
	for i, a := range t.arrivals {
		if a.events < number {
			return fmt.Errorf("answer %d goes back from %d events to %d", i, number, a.events)
		}
		for ; number < a.events; number++ {
			e := eventAt(number, keys)
			want += digest(e.user, 1, e.amount)
		}
		if a.digest != want {
			return fmt.Errorf("answer %d is not that of the first %d events", i, a.events)
		}
	}
	return nil
}

// slower returns how many of the events in [first, end) took longer than some time.
func (t timeline) slower(limit time.Duration, first, end int64) (n int64) {
	for _, a := range t.arrivals {
		if a.events > first {
			n, first = n+max(0, min(a.events, end, t.before(a.at-limit))-first), a.events
		}
	}
	return n + max(0, end-first)
}

// quantile returns the latency, in whole microseconds, that a share of the events that were due
// in [from, to) did not exceed.
func (t timeline) quantile(share float64, from, to time.Duration) time.Duration {
	first, end := t.before(from), t.before(to)
	allowed := end - first - int64(math.Ceil(share*float64(end-first)))
	const longest = int(time.Hour / time.Microsecond)
	micros := sort.Search(longest, func(micros int) bool {
		return t.slower(time.Duration(micros)*time.Microsecond, first, end) <= allowed
	})
	if micros == longest {
		return never
	}
	return time.Duration(micros) * time.Microsecond
}

// throughput returns the events a second between the first and the last arrival in [from, to].
func (t timeline) throughput(from, to time.Duration) float64 {
	first := sort.Search(len(t.arrivals), func(i int) bool { return t.arrivals[i].at >= from })
	last := sort.Search(len(t.arrivals), func(i int) bool { return t.arrivals[i].at > to }) - 1
	if first >= last {
		return 0
	}
	a, b := t.arrivals[first], t.arrivals[last]
	return float64(b.events-a.events) / (b.at - a.at).Seconds()
}

// recovery returns when the first result from some time on arrived whose events were all within
// a limit, or never.
func (t timeline) recovery(limit, from time.Duration) time.Duration {
	for i := 1; i < len(t.arrivals); i++ {
		if oldest := t.due(t.arrivals[i-1].events); oldest >= from && t.arrivals[i].at-oldest <= limit {
			return t.arrivals[i].at
		}
	}
	return never
}
