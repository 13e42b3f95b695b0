package source

import (
	"context"
	"time"

	"github.com/streamsql/streamsql/internal/park"
)

// Puller is a feed that its one reader waits on.
type Puller struct {
	*Feed
	// Patience is how long records wait for more that are on their way.
	Patience time.Duration
	woken    chan struct{}
}

// DefaultPatience is that of a new Puller.
const DefaultPatience = 20 * time.Millisecond

// Pull starts a reading for a reader that has nothing else to do. It sets r.Wake.
func (s *Source) Pull(r Reading) *Puller {
	p := &Puller{Patience: DefaultPatience, woken: make(chan struct{}, 1)}
	r.Wake = func() { park.Wake(p.woken) }
	p.Feed = s.Open(r)
	return p
}

// Next waits for some records, and a little longer for up to the given number.
func (p *Puller) Next(ctx context.Context, rows int) (Delivery, error) {
	for p.source.life.Err() == nil {
		var enough <-chan time.Time
		if b := p.Backlog(); !b.Since.IsZero() {
			left := p.Patience - time.Since(b.Since)
			if !b.Growing || b.Rows >= rows || left <= 0 {
				return p.Take(rows, p.source.clock()), nil
			}
			enough = time.After(left)
		}
		select {
		case <-p.woken:
		case <-enough:
		case <-p.source.life.Done():
		case <-ctx.Done():
			return Delivery{}, ctx.Err()
		}
	}
	return Delivery{}, context.Cause(p.source.life)
}
