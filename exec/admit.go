package exec

import (
	"slices"
	"time"
)

// admitCommits sets the step's clock and hands queued commits to their readers. It
// returns how long the oldest has waited.
func (p *Pipeline) admitCommits(step *stepState) (waited time.Duration) {
	p.mu.Lock()
	// A commit that is not seen here has a later time than the step.
	step.now = p.readClock()
	p.tick(step.now)
	stores, queues := slices.Clone(p.written), make([][]delivery, len(p.written))
	for i, s := range stores {
		queues[i] = s.queue.commits
	}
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
	if !allReady(s.readers) {
		return 0
	}
	for rows := 0; n < len(commits) && rows < step.rows; n++ {
		rows += commits[n].rows
		s.deliver(commits[n])
	}
	return n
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
	signal(q.drained)
	return len(q.commits) > 0
}

// tick commits nothing to the stores whose readers need to know that time has passed,
// which makes the clock input like any other. The mutex must be held.
func (p *Pipeline) tick(now int64) {
	for _, f := range p.flows {
		for _, in := range f.inputs {
			s := in.Store
			if s == nil || s.writer != nil || !f.isLive() || s.queue.endsWithTick() {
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
