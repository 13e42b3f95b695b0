package redis

import (
	"errors"
	"testing"
)

func TestCommitIsBounded(t *testing.T) {
	untouched := make([]byte, maxCommitBytes+1)
	if full, over := (&commands{encoded: untouched[1:]}).check(), (&commands{encoded: untouched}).check(); full != nil || !errors.Is(over, errTooLarge) {
		t.Errorf("got %v at the limit, and %v beyond it", full, over)
	}
}
