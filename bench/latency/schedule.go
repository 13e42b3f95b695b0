package main

import (
	"math"
	"time"
)

// schedule says when each event is due, as the time since a trial's start. Events are
// numbered from 0. Those of the history are there before the start, and the rest come
// evenly spaced at the rate of each phase.
type schedule struct {
	history int64
	phases  []phase
}

type phase struct {
	rate   float64 // events a second
	length time.Duration
}

func (p phase) events() int64 { return p.eventsIn(p.length) }

func (p phase) eventsIn(d time.Duration) int64 {
	return int64(math.Ceil(float64(d) * p.rate / float64(time.Second)))
}

// before returns how many events are due before a time.
func (s schedule) before(t time.Duration) int64 {
	n := s.history
	for _, p := range s.phases {
		n, t = n+p.eventsIn(min(max(t, 0), p.length)), t-p.length
	}
	return n
}

// due returns the time of an event that is not of the history.
func (s schedule) due(event int64) (t time.Duration) {
	event -= s.history
	for _, p := range s.phases {
		if event < p.events() {
			return t + time.Duration(float64(event)*float64(time.Second)/p.rate)
		}
		t, event = t+p.length, event-p.events()
	}
	return t
}

func (s schedule) length() (t time.Duration) {
	for _, p := range s.phases {
		t += p.length
	}
	return t
}

func (s schedule) events() int64 { return s.before(s.length()) }
