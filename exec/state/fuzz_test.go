package state

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/storage/storagetest"
)

// withStrings is a fixture whose entries also have a list of strings.
type withStrings struct {
	*fixture
	strings map[*Table]*StringLists
}

func newWithStrings(t testing.TB, workers int) withStrings {
	f := withStrings{newFixture(t, workers), map[*Table]*StringLists{}}
	for _, s := range f.shares {
		f.strings[s.Table] = NewStringLists(s.Slots(), lengthAsHead)
	}
	return f
}

// contents returns each of some entries as it would be exported, and then its strings and timers.
func (f withStrings) contents(keys []string) map[string][]byte {
	all := map[string][]byte{}
	f.open(keys, func(s fixtureShare, key string, slot int32, _ bool) {
		b, strings := s.sets.export(s.lists.export(s.records.export(nil, slot), slot), slot), f.strings[s.Table]
		for _, item := range strings.Get(slot) {
			b = wire.AppendBytes(b, strings.String(item))
		}
		for _, timers := range s.timers {
			if time, ok := timers.At(slot); ok {
				b = wire.AppendInt(b, time)
			}
			b = append(b, ';')
		}
		all[key] = b
	})
	return all
}

// A dump is the pairs of a fixture's spaces, with pairDivider between them. Each is a byte for its space,
// one for the length of its key, the key and the value.
var pairDivider = []byte("\xfe|")

const fixtureSpaces = 4

// dump has the first few pairs of each space.
func (f *fixture) dump() []byte {
	var pairs [][]byte
	for i := range uint32(fixtureSpaces) {
		most := len(pairs) + 3
		f.must(f.store.Scan(f.space(f.firstPart+i), nil, nil, func(key, value []byte) bool {
			pairs = append(pairs, slices.Concat([]byte{byte(i), byte(len(key))}, key, value))
			return len(pairs) < most
		}))
	}
	return bytes.Join(pairs, pairDivider)
}

// undump gives a fixture the store of a dump, and returns its entries.
func (f *fixture) undump(dump []byte) map[string][]byte {
	spaces := [fixtureSpaces]map[string][]byte{{}, {}, {}, {}}
	for pair := range bytes.SplitSeq(dump, pairDivider) {
		if len(pair) >= 2 {
			end := min(len(pair), 2+int(pair[1]))
			spaces[pair[0]%fixtureSpaces][string(pair[2:end])] = pair[end:]
		}
	}
	var sections []storage.Section
	for i, pairs := range spaces {
		sections = append(sections, storage.Section{Space: f.space(f.firstPart + uint32(i)), Write: func(w storage.Writer) error {
			for _, key := range slices.Sorted(maps.Keys(pairs)) {
				w.Set([]byte(key), pairs[key])
			}
			return nil
		}})
	}
	var err error
	f.store, err = new(storagetest.Store).Commit(sections)
	f.must(err)
	return spaces[0]
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// FuzzStored takes any bytes as a summary and as the spaces of a table with every kind of field, and reads
// them by time, in order and by key. What is not called malformed comes back from the next checkpoint.
func FuzzStored(f *testing.F) {
	seed := newWithStrings(f, 2)
	seed.open([]string{"a", "large", "\xff"}, func(s fixtureShare, key string, slot int32, _ bool) {
		s.records.Values[slot] = record{true, [2]uint64{300, 1<<64 - 1}, -1, -2}
		s.lists.Set(slot, []int32{1, -1})
		for _, element := range numbered(map[string]int{"a": 2, "large": spreadAbove + 1}[key]) {
			s.sets.Add(slot, []byte(element), 3)
		}
		s.timers[len(key)%2].Set(slot, int64(key[0]))
		s.timers[0].Set(slot, 5)
		strings := seed.strings[s.Table]
		room, address := strings.Room(3)
		copy(room, "xyz")
		strings.Set(slot, []Item{{1, address, 1}, {2, address + 1, 2}})
	})
	seed.checkpoint()
	for choice := range uint8(8) {
		f.Add(seed.summary, seed.dump(), choice)
	}
	f.Fuzz(func(t *testing.T, summary, dump []byte, choice uint8) {
		first := newWithStrings(t, 1+int(choice&1))
		entries := first.undump(dump)
		checkImport(t, entries)
		if len(summary) < 8 { // so that more changes reach the spaces
			summary = seed.summary
		}
		if first.StepEntries = 2; first.Restore(summary, first.store) != nil {
			return
		}
		// The pipeline preloads only what it reckons to fit.
		if first.open([]string{"new"}, leave); choice&2 != 0 && first.Usage().Bytes < 1<<16 {
			first.Preload(2)
		}
		for _, s := range first.shares {
			if choice&4 != 0 {
				s.timers[0].Due(math.MaxInt64)
				s.timers[1].Next()
			}
		}
		keys := slices.Sorted(maps.Keys(entries))
		want := first.contents(keys)
		mayOutgrowMaxBytes := max(first.tables.Len(), first.tables.entrySize, first.tables.copies) > 1<<30
		if errors.Is(first.Err(), wire.ErrMalformed) || mayOutgrowMaxBytes {
			return
		}
		first.must(first.Err())
		first.checkpoint()
		next := newWithStrings(t, 2-int(choice&1))
		next.must(next.Restore(first.summary, first.store))
		if got := next.contents(keys); !maps.EqualFunc(got, want, bytes.Equal) || next.Err() != nil {
			t.Fatalf("the entries %x come back as %x, with the error %v", want, got, next.Err())
		}
	})
}

// checkImport takes stored entries for exported ones, which are much alike.
func checkImport(t *testing.T, entries map[string][]byte) {
	imported := func(entry []byte) ([]byte, error) {
		table := NewTable()
		NewColumn[record](table.Slots())
		NewLists[int32](table.Slots())
		NewMultisets(table.Slots())
		one := vector.Bytes{Offsets: []int64{0, int64(len(entry))}, Data: entry}
		slots, _ := table.Open(HashKeys(one), vector.Sequence(1))
		err := table.Import(slots, one)
		return table.Export(slots).Data, err
	}
	for _, entry := range entries {
		exported, _ := imported(entry) // with whatever preceded an error
		if again, err := imported(exported); err != nil || !bytes.Equal(again, exported) {
			t.Fatalf("the export %x comes back as %x, %v", exported, again, err)
		}
	}
}

func TestRestoreRefusesSizesThatHideHowMuchIsCold(t *testing.T) {
	for name, c := range map[string]struct{ cold, entrySize, copies int64 }{
		"entries without a size":     {1 << 30, 0, 1},
		"copies without a size":      {0, 0, 2000},
		"a size that wraps around":   {1 << 30, 1 << 34, 1},
		"a mean that cannot be kept": {1, 64, 1 << 60},
	} {
		f := filled(t, 0)
		f.tables.cold.Store(c.cold)
		f.tables.entrySize, f.tables.copies = c.entrySize, c.copies
		if err := newFixture(t, 1).Restore(f.Set.summary(), f.store); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMoreEntriesThanTheSummaryCountsAreMalformed(t *testing.T) {
	f := filled(t, 10).restart(1)
	f.tables.cold.Store(1)
	if f.open(numbered(10), leave); !errors.Is(f.Err(), wire.ErrMalformed) {
		t.Errorf("got %v", f.Err())
	}
}
