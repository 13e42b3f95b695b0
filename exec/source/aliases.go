package source

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/streamsql/streamsql/connector"
)

// Aliases has the connector's name for each partition that has moved, under the name that
// bookmarks, receipts and marks go on using. It is replaced, never changed.
type Aliases map[string]string

func (a Aliases) current(stored string) string {
	if name, moved := a[stored]; moved {
		return name
	}
	return stored
}

func (a Aliases) stored(current string) string {
	for stored, name := range a {
		if name == current {
			return stored
		}
	}
	return current
}

// Aliases returns those of the readings that are opened from now on.
func (s *Source) Aliases() Aliases {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.aliases
}

// SetAliases sets what Aliases returns.
func (s *Source) SetAliases(a Aliases) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.aliases = a
}

// AliasesUnder returns the aliases for another connector. A partition that was read and that
// it lacks has become the new one that is alike in the most parts at the end of its path, or
// else the only new one. The connector's positions tell later if that is so.
func (s *Source) AliasesUnder(ctx context.Context, c connector.Source, read []PartitionStatus) Aliases {
	listed, _ := listPartitions(ctx, c)
	gone, added := map[string]bool{}, map[string][]string{}
	for _, p := range read {
		gone[p.Name] = true
	}
	for _, p := range listed {
		if gone[p.Name] {
			delete(gone, p.Name)
			continue
		}
		for _, end := range endsOf(p.Name) {
			added[end] = append(added[end], p.Name)
		}
	}
	before, after := s.Aliases(), Aliases{}
	maps.Copy(after, before)
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		for _, end := range endsOf(name) {
			if alike := added[end]; len(alike) == 1 && (end != "" || len(gone) == 1) && after.stored(alike[0]) == alike[0] {
				after[before.stored(name)] = alike[0]
				break
			}
		}
	}
	return after
}

// endsOf returns a path, what follows each of its separators, and "".
func endsOf(path string) []string {
	ends := []string{path}
	for i := range len(path) {
		if path[i] == '/' || path[i] == filepath.Separator {
			ends = append(ends, path[i+1:])
		}
	}
	return append(ends, "")
}
