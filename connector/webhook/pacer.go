package webhook

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/park"
)

const (
	// The wait after a setback doubles from the one to the other.
	firstBackoff = 50 * time.Millisecond
	lastBackoff  = 10 * time.Second
	// briefWait is how long a request is tried before its failure is shown as an outage.
	briefWait = time.Second
)

// pacer keeps all requests of a sink away from a receiver that is in trouble.
type pacer struct {
	mu      sync.Mutex
	backoff time.Duration
	// until is when the next request may go, and cause why not before.
	until time.Time
	cause error
}

// await waits until a request may go, or returns an outage if that would take too long.
func (p *pacer) await(ctx context.Context, patience time.Duration) error {
	for {
		p.mu.Lock()
		wait, cause := time.Until(p.until), p.cause
		p.mu.Unlock()
		switch {
		case wait <= 0:
			return ctx.Err()
		case wait > patience:
			return &connector.Outage{Err: cause}
		}
		if !park.For(ctx, wait) {
			return ctx.Err()
		}
	}
}

func (p *pacer) fail(s setback) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	// Requests that fail together count once.
	if !now.Before(p.until) {
		p.backoff = min(max(2*p.backoff, firstBackoff), lastBackoff)
		p.until = now.Add(p.backoff - rand.N(p.backoff/4))
	}
	if asked := now.Add(s.wait); asked.After(p.until) {
		p.until = asked
	}
	p.cause = s.error
}

func (p *pacer) succeed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !time.Now().Before(p.until) {
		p.backoff = 0
	}
}
