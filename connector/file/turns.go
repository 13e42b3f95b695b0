package file

import (
	"context"
	"io"
)

// turns chooses which of a reading's files is read next.
type turns struct {
	// first is a file before which all have ended.
	first int
}

// next returns the lagging one of n files or, if that is none to read, the first that has not ended.
func (t *turns) next(ctx context.Context, lagging, n int, hasEnded func(int) bool) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	for t.first < n && hasEnded(t.first) {
		t.first++
	}
	switch {
	case t.first == n:
		return 0, io.EOF
	case lagging < 0 || lagging >= n || hasEnded(lagging):
		return t.first, nil
	}
	return lagging, nil
}
