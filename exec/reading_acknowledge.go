package exec

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/park"
)

// positions has the bookmarks of the readings that each source's views and sinks have, or that of its store.
type positions map[*source.Source][][]byte

// positions returns those of the sources that want to be told.
func (p *Pipeline) positions() positions {
	all := positions{}
	for _, o := range p.objects {
		if o.Source == nil || o.provisional || !o.Source.WantsAcknowledgement() {
			continue
		}
		if o.Store != nil {
			bookmark, _, _ := p.Loaded(o.Store)
			all[o.Source] = [][]byte{bookmark}
			continue
		}
		var readings []*reading
		for _, f := range p.flows {
			for _, in := range f.inputs {
				if r := in.reading; !f.IsSubscription() && f.err == nil && o.Source.Is(in.Source) && !slices.Contains(readings, r) {
					readings, all[o.Source] = append(readings, r), append(all[o.Source], r.bookmark())
				}
			}
		}
	}
	return all
}

// acknowledger tells sources how far they have been read for good, beside the steps.
type acknowledger struct {
	// latest is replaced, never changed.
	latest atomic.Pointer[positions]
	posted chan struct{}
	told   positions
}

func (a *acknowledger) post(all positions) {
	if a.latest.Store(&all); len(all) > 0 {
		park.Wake(a.posted)
	}
}

// run tries again what has failed, since nothing new may be posted for long.
func (a *acknowledger) run(ctx context.Context) {
	const timeout, pause = 10 * time.Second, 5 * time.Second
	for again := (<-chan time.Time)(nil); ; {
		select {
		case <-a.posted:
		case <-again:
		case <-ctx.Done():
			return
		}
		if again = nil; !a.tell(ctx, timeout) {
			again = time.After(pause)
		}
	}
}

// tell reports whether all sources know the latest. Calls must not overlap.
func (a *acknowledger) tell(ctx context.Context, timeout time.Duration) bool {
	latest := a.latest.Load()
	if latest == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var (
		calls sync.WaitGroup
		mu    sync.Mutex
	)
	before, told := a.told, positions{}
	for s, bookmarks := range *latest {
		calls.Go(func() {
			if slices.EqualFunc(before[s], bookmarks, bytes.Equal) || s.Acknowledge(ctx, bookmarks...) == nil {
				mu.Lock()
				defer mu.Unlock()
				told[s] = bookmarks
			}
		})
	}
	calls.Wait()
	a.told = told
	return len(told) == len(*latest)
}

// acknowledgeLast follows the last checkpoint. A source that is out of reach gets only a moment.
func (p *Pipeline) acknowledgeLast() {
	if !p.IsDurable() {
		p.acknowledger.post(p.positions())
	}
	p.acknowledger.tell(context.Background(), time.Second)
}
