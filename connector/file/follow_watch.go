package file

import (
	"context"
	"maps"
	"time"
)

// Open files are asked for their size after a wait that grows while they are quiet. All files are
// listed once in a while, but for only a small share of the time.
const (
	firstPoll, slowestPoll = 2 * time.Millisecond, 50 * time.Millisecond
	surveyShare            = 50 // times the listing, which is less than half of the work
	slowestSurvey          = 30 * time.Second
)

// pace is the waits that tests shorten.
type pace struct {
	// survey is the least time between two.
	survey time.Duration
	// linger is how long a file that has been renamed or removed may be quiet, and still be written to.
	linger time.Duration
	// copyPatience is how long a copy may be finished before its original is cut or removed.
	copyPatience time.Duration
}

var usualPace = pace{survey: 250 * time.Millisecond, linger: 5 * time.Second, copyPatience: 5 * time.Second}

func (r *follower) sleep(ctx context.Context) {
	wait := time.Until(r.nextSurvey)
	if len(r.open) > 0 {
		wait = min(wait, time.Until(r.nextPoll))
	}
	select {
	case <-time.After(wait):
	case <-r.prompted:
	case <-ctx.Done():
	}
}

// watch looks for changes, if it is time to.
func (r *follower) watch(ctx context.Context) (looked bool, _ error) {
	now := time.Now()
	select {
	case <-r.prompted:
		r.nextSurvey = now
	default:
	}
	switch {
	case r.reading.UntilNow:
		return false, nil
	case !now.Before(r.nextSurvey):
		return true, r.look(ctx)
	case now.Before(r.nextPoll):
		return false, nil
	}
	r.pollEvery = max(firstPoll, min(r.pollEvery+r.pollEvery/4, slowestPoll))
	for _, t := range r.open {
		if !t.queued && t.poll() {
			r.enqueue(t)
		}
	}
	r.nextPoll = now.Add(r.pollEvery)
	return true, nil
}

// look brings the tails in line with the files that the path has now.
func (r *follower) look(ctx context.Context) error {
	began := time.Now()
	r.looking.Lock()
	prompted, rest, owed := r.asked, min(max(r.pace.survey, surveyShare*min(r.walked[0], r.walked[1])), slowestSurvey), maps.Clone(r.owed)
	r.looking.Unlock()
	files, err := r.survey(ctx)
	if err != nil {
		return err
	}
	r.prompted, r.nextSurvey = prompted, time.Now().Add(rest)
	s := &search{follower: r, files: files, began: began, earlier: len(r.tails)}
	r.settle(owed, files)
	for i := range files {
		if t := r.live[files[i].name]; t != nil && !t.rewritten {
			r.update(t, &files[i], began)
		}
	}
	// What has left the path is older than what has come, so it goes first.
	for _, t := range r.tails {
		if !t.ended && t.sighted != began {
			if err := s.pursue(ctx, t); err != nil {
				r.nextSurvey = began
				return outage(err)
			}
		}
	}
	suspects := map[partitionName]suspect{}
	for i, file := range files {
		if r.named[file.name] {
			continue
		}
		if held, is := s.suspect(file); is {
			suspects[file.name] = held
		} else {
			r.update(r.add(file.name, startOf(file)), &files[i], began)
		}
	}
	r.suspects = suspects
	return nil
}

// owe notes files that somebody may wait for. The caller is looking.
func (r *follower) owe(files []sighting) {
	for _, file := range files {
		if file.name.generation == r.generations[file.name.identity] {
			r.owed[file.name] = file
		}
	}
}

// settle makes tails of the owed files that have come and gone between two surveys.
func (r *follower) settle(owed map[partitionName]sighting, files []sighting) {
	r.looking.Lock()
	defer r.looking.Unlock()
	for _, file := range files {
		if !r.named[file.name] {
			delete(owed, file.name) // it stays owed until it has a tail
		}
	}
	for name, file := range owed {
		if delete(r.owed, name); !r.named[name] {
			r.add(name, startOf(file))
		}
	}
}

// update notes that a tail's file is within the path.
func (r *follower) update(t *tail, file *sighting, now time.Time) {
	untold := t.sighted.IsZero() && t.departed.IsZero()
	if t.path != file.path {
		t.path, t.grows = file.path, false
	}
	t.file, t.departure, t.closing = file, departure{sighted: now}, false
	switch {
	case t.queued:
	case t.content != nil && t.content.isPlain():
		if t.poll() {
			r.enqueue(t)
		}
	case t.stamp != stampOf(file.info) || t.progress == unread && (!t.waits || isAbandoned(file.info)):
		r.enqueue(t)
	case untold:
		if file.wrapped {
			r.noteLength(t.name.identity, length{t.stamp, t.seen})
		}
		r.tell(t, nil)
	}
	r.measure(t)
}
