// Package park lets a goroutine wait for some time, and wakes those that wait for news.
package park

import (
	"context"
	"time"
)

// Wake wakes whoever waits, or will next wait, on a channel with room for one.
func Wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// For waits, and reports whether the time has passed before ctx ended.
func For(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
