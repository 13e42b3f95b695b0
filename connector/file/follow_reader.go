package file

import (
	"context"
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
)

// follower is a reading of followed files.
type follower struct {
	*followed
	reading    connector.Reading
	projection *projection
	listed     []connector.Partition
	tails      []*tail // as in listed
	// live has the tails that have not ended. Named and heads are of all that there have been.
	live  map[partitionName]*tail
	named map[partitionName]bool
	heads map[uint64]bool
	// news are chunks that go before any records.
	news []connector.Chunk
	// queue has the tails that have something to read, and open those that have a descriptor.
	// Both are oldest first.
	queue, open []*tail
	// suspects are new files that may be copies in the making.
	suspects map[partitionName]suspect
	// owed has files that Ends has told of, and is guarded by looking.
	owed map[partitionName]sighting

	nextSurvey, nextPoll time.Time
	pollEvery            time.Duration
	prompted             <-chan struct{}
}

// Open implements connector.Source.
func (f *followed) Open(ctx context.Context, reading connector.Reading) (connector.Reader, error) {
	r := &follower{
		followed: f, reading: reading, projection: f.project(reading.Columns),
		live: map[partitionName]*tail{}, named: map[partitionName]bool{}, heads: map[uint64]bool{}, owed: map[partitionName]sighting{},
	}
	for _, text := range reading.Ended {
		name, err := parseName(text)
		if err != nil {
			return nil, err
		}
		r.named[name], r.heads[name.head] = true, true
		f.retire(name)
	}
	for _, text := range slices.Sorted(maps.Keys(reading.From)) {
		name, err := parseName(text)
		if err != nil {
			return nil, err
		} else if r.named[name] {
			continue
		}
		m, err := parseMark(reading.From[text])
		if err != nil {
			return nil, err
		}
		if f.wholeFiles && m.progress == begun { // the option is new
			m.progress = unread
		}
		f.retire(partitionName{name.identity, name.generation - 1})
		r.add(name, m)
	}
	if !reading.UntilNow {
		f.looking.Lock()
		f.readers[r] = true
		r.owe(f.promised)
		f.looking.Unlock()
	}
	if err := r.look(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *follower) add(name partitionName, m mark) *tail {
	t := &tail{index: len(r.tails), name: name, mark: m}
	r.tails, r.listed = append(r.tails, t), append(r.listed, connector.Partition{Name: name.String(), Size: m.seen})
	r.live[name], r.named[name], r.heads[name.head] = t, true, true
	return t
}

// Partitions implements connector.Reader.
func (r *follower) Partitions() []connector.Partition { return r.listed }

// Compacted implements connector.Compacted: a file may be gone before a replay needs it.
func (*follower) Compacted() bool { return true }

// Next implements connector.Reader.
func (r *follower) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	for ctx.Err() == nil {
		if len(r.news) > 0 {
			next := r.news[0]
			r.news = r.news[1:]
			return next, nil
		}
		switch looked, err := r.watch(ctx); {
		case err != nil:
			return connector.Chunk{}, err
		case looked && len(r.news) > 0:
		case len(r.queue) > 0:
			if next, ok, err := r.read(ctx, r.choose(lagging)); ok || err != nil {
				return next, err
			}
		case r.reading.UntilNow:
			return connector.Chunk{}, io.EOF
		default:
			r.sleep(ctx)
		}
	}
	return connector.Chunk{}, ctx.Err()
}

// measure updates a partition's path, and its size, from which its lag follows.
func (r *follower) measure(t *tail) {
	p := &r.listed[t.index]
	if p.Label, p.Size = t.path, t.seen; t.queued {
		p.Size = max(t.seen+1, t.file.size)
	}
}

func (r *follower) tell(t *tail, cause error) {
	next := t.notice(r.projection, cause)
	next.CaughtUp, next.Last = !t.queued, t.ended
	r.news = append(r.news, next)
}

// enqueue tells of a tail that has to wait for others, so that it does not pass for idle.
func (r *follower) enqueue(t *tail) {
	if t.queued {
		return
	}
	t.queued, r.queue, r.pollEvery = true, append(r.queue, t), firstPoll
	if r.measure(t); len(r.queue) > 1 || t.content == nil {
		r.tell(t, nil)
	}
}

func (r *follower) dequeue(t *tail) {
	if i := slices.Index(r.queue, t); i == 0 {
		r.queue = r.queue[1:]
	} else if i > 0 {
		r.queue = slices.Delete(r.queue, i, i+1)
	}
	t.queued = false
}

func (r *follower) release(t *tail) {
	t.detach()
	r.open = slices.DeleteFunc(r.open, func(other *tail) bool { return other == t })
}

// choose returns the tail to read, for which there is a descriptor to spare.
func (r *follower) choose(lagging int) *tail {
	t := r.queue[0]
	if r.reading.Aligned && lagging >= 0 && lagging < len(r.tails) && r.tails[lagging].queued && t.departed.IsZero() {
		t = r.tails[lagging]
	}
	if slices.Contains(r.open, t) {
		return t
	}
	if len(r.open) >= maxOpenFiles || r.parquet != nil && len(r.open) >= maxOpenScans {
		i := slices.IndexFunc(r.open, (*tail).isCheapToDetach)
		if busy := slices.IndexFunc(r.open, func(t *tail) bool { return t.queued }); i < 0 && busy >= 0 {
			return r.open[busy]
		}
		r.release(r.open[max(i, 0)])
	}
	r.open = append(r.open, t)
	return t
}

// read returns a tail's next chunk, unless its file is not what it was.
func (r *follower) read(ctx context.Context, t *tail) (_ connector.Chunk, ok bool, _ error) {
	next, err := t.read(ctx, r.followed, r.projection)
	if err != nil {
		r.release(t)
		if t.rewritten = errors.Is(err, errRewritten); t.rewritten {
			err = changed(t.path)
		}
		if !isVanished(err) || r.reading.UntilNow {
			return next, false, outage(err)
		}
		if r.dequeue(t); t.rewritten {
			r.retire(t.name)
		}
		r.forgetSighting(t.file.path)
		t.closing, r.nextSurvey = false, time.Now().Add(firstPoll)
		return next, false, nil
	}
	if next.CaughtUp {
		r.finish(t)
		next.Last = t.ended && len(t.skipped) == 0 || r.reading.UntilNow
	}
	r.measure(t)
	return next, true, nil
}

// finish is for a tail that has come to the end of its file.
func (r *follower) finish(t *tail) {
	r.dequeue(t)
	if t.file.wrapped && t.progress != unread {
		r.noteLength(t.name.identity, length{t.stamp, t.seen})
	}
	// On Windows a file that is open cannot be rotated.
	if t.content == nil || !t.content.isPlain() || r.reading.UntilNow || runtime.GOOS == "windows" {
		r.release(t)
	}
	if t.closing && !t.waits {
		if r.end(t); len(t.skipped) > 0 {
			r.tell(t, t.loss(""))
		}
	}
}

func (r *follower) end(t *tail) {
	r.dequeue(t)
	r.release(t)
	r.retire(t.name)
	t.ended, t.file = true, nil
	delete(r.live, t.name)
}

// Close implements connector.Reader.
func (r *follower) Close() error {
	for _, t := range r.open {
		t.detach()
	}
	r.looking.Lock()
	defer r.looking.Unlock()
	delete(r.readers, r)
	return nil
}
