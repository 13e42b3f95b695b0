package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// position is what an operator remembers besides its groups. It is stored.
//
// Windows close in rounds, each of which takes all shares to one watermark. A wave is
// the rounds that make one consistent output; it ends early if overlapping windows have
// given many rows. Rounds and waves depend on the input alone.
//
// A round pauses when a worker has spent its effort, so that state can be stored and
// evicted, and the step is then Incomplete. Pauses depend on the workers and on what is
// stored, and so must change no wave: while one aggregate of a plan is paused, the
// others close nothing.
type position struct {
	started bool
	// watermark is that of the latest round, and paused says that it is not over.
	watermark int64
	paused    bool
	// stride is how many overlapping windows that round takes, and shown how many rows
	// its wave has given.
	stride, shown int64
	// waiting says that a later operator paused in the last step.
	waiting bool
	// reported has the output's watermarks for the window's bounds, as of the last wave.
	reported [2]int64
}

// effort is what one worker has done toward closing in a step.
type effort struct {
	state.Effort
	// shown counts the rows of overlapping windows in this round.
	shown int64
	done  bool

	_ [40]byte // keeps workers off each other's cache lines
}

// advance closes what the input's progress allows, and finishes the next operator.
func (o *Operator) advance(s *operator.Step, p operator.Progress, rows int) {
	switch target := max(o.at.watermark, o.closesAt(p)); {
	case s.Incomplete:
	case o.at.waiting && rows == 0:
		s.Unfinished = s.Unfinished || o.at.watermark < target
	default:
		o.wave(s, target, rows)
	}
	if s.Incomplete {
		o.at.waiting = false
		o.out.Next.Finish(s, o.heldProgress())
		return
	}
	p = o.progress(p)
	copy(o.at.reported[:], o.boundsOf(p))
	o.out.Next.Finish(s, p)
	o.at.waiting = s.Incomplete
}

// wave moves all shares to the target, or as far toward it as one step should go.
func (o *Operator) wave(s *operator.Step, target int64, rows int) {
	const longestStride = 64
	at, efforts := o.at, vector.Filled(len(o.shares), effort{Effort: o.set.Effort(len(o.shares))})
	if !at.paused {
		at.stride, at.shown = 0, 0
	}
	for {
		before := at.watermark
		if !at.paused && at.watermark < target {
			at.stride = min(max(1, 2*at.stride), longestStride)
			at.watermark = max(before, o.reach(target))
		}
		if at.paused || at.watermark > before {
			rows = max(rows, int(o.set.Usage().Rows))
		}
		switch o.round(s, efforts, rows); {
		case at.paused:
			s.Pause()
			return
		case at.watermark == window.End:
			for _, t := range o.tables {
				t.Clear()
			}
			return
		case at.watermark == target:
			return
		case at.shown >= o.waveRows:
			s.Unfinished = true
			return
		}
	}
}

// reach returns the watermark of the next round.
func (o *Operator) reach(target int64) int64 {
	for _, sh := range o.shares {
		target = min(target, sh.reach(o.at.stride))
	}
	return target
}

// round takes the shares to the watermark, or pauses.
func (o *Operator) round(s *operator.Step, efforts []effort, rows int) {
	s.Parallel(rows, func(w *operator.Worker) {
		e := &efforts[w.ID]
		w.Charge(o.out.Stats)
		e.shown = 0
		e.done = o.shares[w.ID].close(w, e)
		for _, d := range o.dedups {
			e.done = e.done && d.expire(w, o.at.watermark, e)
		}
	})
	o.at.paused = false
	for i := range efforts {
		o.at.paused = o.at.paused || !efforts[i].done
		o.at.shown += efforts[i].shown
	}
}

// boundsOf returns the part of the output's progress that is about the window.
func (o *Operator) boundsOf(p operator.Progress) []int64 {
	return p.Watermarks[len(o.Keys)-o.Bounds : len(o.Keys)]
}

// heldProgress returns how far the output had come before a pause.
func (o *Operator) heldProgress() operator.Progress {
	p := operator.Progress{Watermarks: vector.Filled(len(o.Keys)+len(o.Calls), window.Beginning)}
	copy(o.boundsOf(p), o.at.reported[:])
	return p
}

// progress returns how far the output has come.
func (o *Operator) progress(in operator.Progress) operator.Progress {
	sources := slices.Concat(operator.Sources(o.Keys), vector.Filled(len(o.Calls), -1))
	copy(sources, vector.Filled(len(o.Keys)-o.Bounds, -1))
	if !o.Panes {
		if o.at.watermark < o.closesAt(in) {
			return o.heldProgress() // the input moved on while a later operator was paused
		}
		return in.Pick(sources)
	}
	out := operator.Progress{Ended: o.at.watermark == window.End, Watermarks: vector.Filled(len(sources), window.Beginning)}
	start, end := &out.Watermarks[len(o.Keys)-2], &out.Watermarks[len(o.Keys)-1]
	if *end = window.Shift(o.at.watermark, -o.closing.Lateness); !o.isSession() {
		*start = window.NewGrid(o.closing.Window.Spec).StartWatermark(*end)
		return out
	}
	*start = *end
	for _, sh := range o.shares {
		if earliest, ok := sh.(*sessionShare).starts.NextBy(*start); ok {
			*start = earliest
		}
	}
	*start, *end = window.Shift(*start, -1), window.Shift(*end, 1)
	return out
}
