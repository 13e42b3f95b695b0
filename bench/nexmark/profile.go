//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// profile merges the CPU profiles of all queries, in memory and durable, for the compiler's
// profile-guided optimization.
func (s *suite) profile(ctx context.Context) error {
	folder, _, err := s.dataset(ctx, s.events)
	if err != nil {
		return err
	}
	var profiles []string
	record := func(durable bool) runner {
		return runner{s.runs, func(ctx context.Context, q query) (float64, error) {
			file := filepath.Join(s.scratch, fmt.Sprint(len(profiles), ".prof"))
			profiles = append(profiles, file)
			return s.drainer(mode{durable: durable, profile: file}, folder).seconds(ctx, q)
		}}
	}
	if _, err := s.takeTurns(ctx, s.queries, record(false), record(true)); err != nil {
		return err
	}
	var all bytes.Buffer
	merge := command(ctx, "go", append([]string{"tool", "pprof", "-proto", "-symbolize=none"}, profiles...)...)
	merge.Stdout = &all
	if err := finish(merge); err != nil {
		return err
	}
	s.print(fmt.Sprintf("%s has the profiles of %d runs.\n", s.pgo, len(profiles)))
	return os.WriteFile(s.pgo, all.Bytes(), 0o644)
}
