package storage

import (
	"sync"
	"testing"
)

func TestTemporaryFoldersCloseWhileOthersSweep(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 50 {
				f, err := OpenTemporary(Options{})
				if err == nil {
					err = f.Close()
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}
