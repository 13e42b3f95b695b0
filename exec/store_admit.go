package exec

import (
	"math"
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/park"
)

// admitCommits sets the step's clock and hands queued commits to their readers. It
// returns how long the oldest has waited.
func (l *lane) admitCommits(step *stepState) (waited time.Duration) {
	p := l.Pipeline
	p.mu.Lock()
	// A commit that is not seen here has a later time than the step.
	step.now = p.readClock()
	l.tick(step.now)
	stores, queues := slices.Clone(p.written), make([][]delivery, len(p.written))
	for i, s := range stores {
		queues[i] = s.queue.commits
	}
	p.rejectStore.overflowing = p.isFull(&p.rejectStore.queue)
	p.mu.Unlock()

	for i, s := range stores {
		if n := s.admit(queues[i], step); n > 0 {
			waited = max(waited, time.Since(queues[i][0].arrived))
			step.more = p.dequeue(s, n) || step.more
		}
	}
	return waited
}

// admit delivers a step's worth of commits, and returns how many.
func (s *Store) admit(commits []delivery, step *stepState) (n int) {
	if !s.isAwaited(step.lane) {
		return 0
	}
	by, most := step.lane, step.rows
	if s.overflowing {
		by, most = nil, math.MaxInt
	}
	for rows := 0; n < len(commits) && rows < most && (s.heldFrom == 0 || commits[n].seq < s.heldFrom); n++ {
		rows += commits[n].rows
		s.deliver(commits[n], by)
	}
	return n
}

// isAwaited reports whether a lane is to deliver the store's next commits. The quickest lane
// sets the pace, and what the others are not ready for goes to their backlogs.
func (s *Store) isAwaited(l *lane) bool {
	here, elsewhere := false, false
	for _, in := range s.readers {
		switch f := in.flow; {
		case !f.isLive(), s.overflowing && !in.isFull():
		case f.behind || s.overflowing || f.lane != l || !in.backlog.isEmpty():
			if in.isFull() {
				return false
			}
			elsewhere = elsewhere || !f.behind && in.backlog.isEmpty()
		case !in.isReady():
			return false
		default:
			here = true
		}
	}
	return here || !elsewhere
}

// dequeue drops a store's first commits, and reports whether it has more.
func (p *Pipeline) dequeue(s *Store, n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	q := &s.queue
	for _, c := range q.commits[:n] {
		q.rows, q.bytes = q.rows-c.rows, q.bytes-c.bytes
	}
	clear(q.commits[:n])
	if q.commits = q.commits[n:]; len(q.commits) == 0 {
		p.written = slices.DeleteFunc(p.written, func(o *Store) bool { return o == s })
	}
	park.Wake(q.drained)
	return len(q.commits) > 0
}

// tick commits nothing to the stores whose readers need to know that time has passed,
// which makes the clock input like any other. The mutex must be held.
func (l *lane) tick(now int64) {
	p := l.Pipeline
	for _, f := range l.members {
		for _, in := range f.inputs {
			s := in.Store
			if s == nil || s.writer != nil || !f.isLive() || f.isHeld() || s.queue.endsWithTick() {
				continue
			}
			if f.needs.OnTimer && millisecond(now) > millisecond(s.now) || s.idles && s.tracker.Advance(now) > s.watermark {
				p.record(commitRecord(now), encodeWrites([]*Store{s}, []Write{{}}))
				p.apply(s, Write{}, nil, now)
				s.queue.ticked = s.queue.acknowledged
			}
		}
	}
}

// endsWithTick keeps ticks from filling the queue of a reader that is stuck.
func (q *commitQueue) endsWithTick() bool { return len(q.commits) > 0 && q.ticked == q.acknowledged }
