package state

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

func numbered(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprint(i)
	}
	return keys
}

// filled returns a stored fixture whose entries all wait for the time 100.
func filled(t *testing.T, n int) *fixture {
	f := newFixture(t, 2)
	f.open(numbered(n), func(s fixtureShare, _ string, slot int32, _ bool) { s.timers[0].Set(slot, 100) })
	f.checkpoint()
	return f
}

func leave(fixtureShare, string, int32, bool) {}

func TestStoredFormatIsFixed(t *testing.T) {
	f := newFixture(t, 1)
	f.open([]string{"k", "large"}, func(s fixtureShare, key string, slot int32, _ bool) {
		if key == "large" {
			for _, element := range numbered(spreadAbove + 1) {
				s.sets.Add(slot, []byte(element), 3)
			}
			return
		}
		s.records.Values[slot] = record{true, [2]uint64{300, 1<<64 - 1}, -1, -2}
		s.lists.Set(slot, []int32{1, -1})
		s.sets.Add(slot, []byte("e"), 2)
		s.timers[1].Set(slot, 5)
	})
	f.checkpoint()
	var got []string
	for part := range uint32(4) {
		_ = f.store.Scan(f.space(3+part), nil, nil, func(key, value []byte) bool {
			got = append(got, fmt.Sprintf("%d %x=%x", 3+part, key, value))
			return part == 0
		})
	}
	got = append(got, f.layout())
	want := `3 6b=01d80401ff03040201000202650400010a
3 6c61726765=000000000000010000
4 0a6c6172676530=06
6 80000000000000056b=
clock i; entries@3+4+5+6 tiibi,list(i),multiset,timer,timer`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("stored\n%s\nwant\n%s", got, want)
	}
}

func TestCutWritesOnlyChanges(t *testing.T) {
	f := filled(t, 10_000)
	f.open(numbered(3), leave)
	if changed := f.Usage().Changed; changed != 3 {
		t.Errorf("%d entries have changed, want 3", changed)
	}
	if f.checkpoint(); f.store.Writes != 3 {
		t.Errorf("%d writes for 3 entries", f.store.Writes)
	}
	if sections, _, copied := f.Cut(); len(sections) > 0 || copied > 100 {
		t.Errorf("%d sections of %d bytes for no change", len(sections), copied)
	}
}

func TestCutWritesOnlyChangedElements(t *testing.T) {
	f := newFixture(t, 1)
	add := func(elements int) {
		f.open([]string{"k"}, func(s fixtureShare, _ string, slot int32, _ bool) {
			for _, element := range numbered(elements) {
				s.sets.Add(slot, []byte(element), 1)
			}
		})
		f.checkpoint()
	}
	add(5000)
	f.Evict()
	if add(2); f.store.Writes != 3 {
		t.Errorf("%d writes for an entry and 2 elements", f.store.Writes)
	}
}

func TestEvictReleasesMemoryAndReadsLazily(t *testing.T) {
	f := filled(t, 10_000)
	if f.Evict(); f.Usage().Memory > 1000 {
		t.Errorf("cold entries take %+v", f.Usage())
	}
	f = f.restart(3)
	for _, s := range f.shares {
		s.timers[0].Due(99)
		s.timers[1].Next()
	}
	if reads := f.store.Reads.Load(); reads > 0 {
		t.Errorf("%d reads with nothing due", reads)
	}
	if f.open(numbered(10_000), leave); f.store.Reads.Load() != 3 {
		t.Errorf("%d reads for 3 calls of Open", f.store.Reads.Load())
	}
	if f.open([]string{"new"}, leave); f.store.Reads.Load() != 3 {
		t.Error("a read with nothing cold")
	}
}

func TestClosingBetweenEvictionsAndRestartsIsBoundedAndLinear(t *testing.T) {
	const n = 20_000
	f, visits := filled(t, n), int64(0)
	f.StepEntries = 1500
	for step := 0; f.Usage().Rows > 0; step++ {
		if f.Evict(); step%2 == 1 {
			f = f.restart(2)
		}
		for _, s := range f.shares {
			s.Delete(s.timers[0].Due(100))
		}
		if u := f.Usage(); u.Memory > 600<<10 {
			t.Fatalf("usage is %+v", u)
		}
		visits += f.store.Visits.Load()
		f.checkpoint()
	}
	// Both workers pass each hint, and one gets its entry.
	if visits > 5*n || f.store.Len() > 0 {
		t.Errorf("%d keys were visited for %d entries, and %d are left", visits, n, f.store.Len())
	}
}

func TestClearAndDiscardVisitNoEntry(t *testing.T) {
	f := filled(t, 1000)
	f.Evict()
	before := f.store
	f.tables.Clear()
	if f.checkpoint(); f.store.Len() > 0 || f.store.Writes != 4 || before.Reads.Load() > 0 {
		t.Errorf("Clear left %d keys after %d writes and %d reads", f.store.Len(), f.store.Writes, before.Reads.Load())
	}
	f = filled(t, 1000)
	if f.commit(f.Discard(), nil); f.store.Len() > 0 || f.Usage() != (Usage{}) {
		t.Errorf("Discard left %d keys and %+v", f.store.Len(), f.Usage())
	}
}

func TestUnreadableEntriesAreMissing(t *testing.T) {
	broken := errors.New("broken")
	for want, spoil := range map[error]func(*fixture){
		broken: func(f *fixture) { f.store.Err = broken },
		wire.ErrMalformed: func(f *fixture) {
			f.commit([]storage.Section{{Space: f.space(3), Write: func(w storage.Writer) error {
				w.Set([]byte("0"), []byte{1, 2, 3})
				return nil
			}}}, nil)
		},
	} {
		f := filled(t, 1)
		f.Evict()
		spoil(f)
		for _, s := range f.shares {
			if s.timers[0].IsDue(100) {
				t.Error("an unreadable entry is due")
			}
		}
		f.open(numbered(1), func(s fixtureShare, _ string, slot int32, isNew bool) {
			if (&entry{}).check(t, s, slot); !isNew {
				t.Error("an unreadable entry is not new")
			}
		})
		if !errors.Is(f.Err(), want) {
			t.Errorf("the error is %v, want %v", f.Err(), want)
		}
	}
}

func TestRestoreRefusesOtherSummaries(t *testing.T) {
	f, other := filled(t, 10), newFixture(t, 1)
	NewColumn[int64](other.shares[0].Slots())
	if other.Restore(f.summary, f.store) == nil {
		t.Error("restored into another layout")
	}
	for n := range f.summary {
		if newFixture(t, 1).Restore(f.summary[:n], f.store) == nil {
			t.Errorf("restored from the first %d bytes", n)
		}
	}
}

func TestFieldsWithPointersAreRefused(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a column of strings was made")
		}
	}()
	NewColumn[struct{ name string }](newFixture(t, 1).shares[0].Slots())
}

// BenchmarkCut changes some of a million groups that have a count and a sum.
func BenchmarkCut(b *testing.B) {
	const groups = 1 << 20
	all := vector.MakeBytes(groups, 0)
	for i := range int64(groups) {
		all.Append(vector.AppendIntKey(nil, i))
	}
	keys := HashKeys(all)
	for _, changed := range []int{1 << 10, groups} {
		b.Run(fmt.Sprint(changed), func(b *testing.B) {
			set := NewSet(1, 0)
			table := set.NewTables(TableConfig{Workers: 1}).Share(0)
			NewColumn[int64](table.Slots())
			NewColumn[int64](table.Slots())
			NewColumn[[2]uint64](table.Slots())
			table.Open(keys, vector.Sequence(groups))
			set.Cut()
			rows := make([]int32, changed)
			for i := range rows {
				rows[i] = int32(i * 400_009 % groups)
			}
			for b.Loop() {
				b.StopTimer()
				set.Committed(nil)
				table.Open(keys, rows)
				b.StartTimer()
				_, _, copied := set.Cut()
				b.ReportMetric(float64(copied)/float64(changed), "B/entry")
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*changed), "ns/entry")
		})
	}
}
