package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/storage/storagetest"
)

// fixture is a Set with one table that has a field of every kind.
type fixture struct {
	*Set
	t       testing.TB
	tables  *Tables
	shares  []fixtureShare
	clock   *int64
	store   *storagetest.Store
	summary []byte
}

type fixtureShare struct {
	*Table
	records *Column[record]
	lists   *Lists[int32]
	sets    *Multisets
	timers  [2]*Timers
}

type record struct {
	flag  bool
	words [2]uint64
	small int8
	half  int16
}

func newFixture(t testing.TB, workers int) *fixture {
	f := &fixture{Set: NewSet(7, 3), t: t, store: &storagetest.Store{}}
	f.clock = NewValue(f.Set, "clock", int64(-20))
	f.tables = f.NewTables(TableConfig{Name: "entries", Workers: workers, Owner: func(key []byte) int {
		return int(Hash(key) >> 32 % uint64(workers))
	}})
	for worker := range workers {
		table := f.tables.Share(worker)
		s := table.Slots()
		f.shares = append(f.shares, fixtureShare{
			table, NewColumn[record](s), NewLists[int32](s), NewMultisets(s), [2]*Timers{NewTimers(s), NewTimers(s)},
		})
	}
	return f
}

// open visits each of some distinct keys, all of a share's after one Open.
func (f *fixture) open(keys []string, visit func(s fixtureShare, key string, slot int32, isNew bool)) {
	for worker, s := range f.shares {
		own := vector.MakeBytes(0, 0)
		for _, key := range keys {
			if f.tables.config.Owner([]byte(key)) == worker {
				own.Append([]byte(key))
			}
		}
		slots, added := s.Open(HashKeys(own), vector.Sequence(own.Len()))
		isNew := map[int32]bool{}
		for _, slot := range added {
			isNew[slot] = true
		}
		for i, slot := range slots {
			visit(s, string(own.At(i)), slot, isNew[slot])
		}
	}
}

func (f *fixture) commit(sections []storage.Section, summary []byte) {
	f.t.Helper()
	store, err := f.store.Commit(sections)
	if err != nil {
		f.t.Fatal(err)
	}
	f.store, f.summary = store, summary
	f.Committed(store)
}

func (f *fixture) checkpoint() {
	f.t.Helper()
	sections, summary, _ := f.Cut()
	f.commit(sections, summary)
}

func (f *fixture) restart(workers int) *fixture {
	f.t.Helper()
	next := newFixture(f.t, workers)
	next.StepEntries, next.store, next.summary = f.StepEntries, f.store, f.summary
	if err := next.Restore(f.summary, f.store); err != nil {
		f.t.Fatal(err)
	}
	return next
}

// entry is what a fixture should have for a key.
type entry struct {
	record record
	list   []int32
	set    map[string]int64
	times  map[int]int64
}

type model map[string]*entry

func (m model) clone() model {
	c := model{}
	for key, e := range m {
		c[key] = &entry{e.record, slices.Clone(e.list), maps.Clone(e.set), maps.Clone(e.times)}
	}
	return c
}

func (e *entry) check(t testing.TB, s fixtureShare, slot int32) {
	t.Helper()
	got := entry{s.records.Values[slot], s.lists.Get(slot), map[string]int64{}, map[int]int64{}}
	s.sets.Each(slot, func(key []byte, count int64) { got.set[string(key)] = count })
	for i, timers := range s.timers {
		if time, ok := timers.At(slot); ok {
			got.times[i] = time
		}
	}
	if got.record != e.record || !slices.Equal(got.list, e.list) || !maps.Equal(got.set, e.set) || !maps.Equal(got.times, e.times) {
		t.Fatalf("%q is %v, want %v", s.Key(slot), got, *e)
	}
}

func (e *entry) change(r *rand.Rand, s fixtureShare, slot int32, now int64) {
	switch i := r.IntN(2); r.IntN(7) {
	case 0:
		e.record = record{i == 0, [2]uint64{r.Uint64(), uint64(-r.Int64N(9))}, int8(r.Uint32()), int16(r.Uint32())}
		s.records.Values[slot] = e.record
	case 1:
		e.list = append(e.list[:r.IntN(len(e.list)+1)], int32(r.Uint32()))
		s.lists.Set(slot, e.list)
	case 2:
		for range []int{1, 3, 3, 300}[r.IntN(4)] {
			key, delta := fmt.Sprint(r.IntN(400)), 2*r.Int64N(2)-1
			s.sets.Add(slot, []byte(key), delta)
			if e.set[key] += delta; e.set[key] == 0 {
				delete(e.set, key)
			}
		}
	case 3:
		for _, key := range slices.Sorted(maps.Keys(e.set))[min(len(e.set), r.IntN(60)):] {
			s.sets.Add(slot, []byte(key), -e.set[key])
			delete(e.set, key)
		}
	case 4:
		s.timers[i].Cancel(slot)
		delete(e.times, i)
	default:
		e.times[i] = now + 4*r.Int64N(8) - 4
		s.timers[i].Set(slot, e.times[i])
	}
}

// touch opens some keys, and changes or deletes them.
func (m model) touch(r *rand.Rand, f *fixture, spread int) {
	keys := make([]string, r.IntN(20))
	for i := range keys {
		keys[i] = []string{"", "\xff", "\xff\xff", "a"}[r.IntN(4)] + "0123456789"[:r.IntN(2)] + fmt.Sprint(r.IntN(spread))[1:]
	}
	slices.Sort(keys)
	f.open(slices.Compact(keys), func(s fixtureShare, key string, slot int32, isNew bool) {
		if isNew != (m[key] == nil) {
			f.t.Fatalf("%q is new: %t", key, isNew)
		}
		if isNew {
			m[key] = &entry{set: map[string]int64{}, times: map[int]int64{}}
		}
		if m[key].check(f.t, s, slot); r.IntN(5) == 0 {
			s.Delete([]int32{slot, slot})
			delete(m, key)
		} else {
			m[key].change(r, s, slot, *f.clock)
		}
	})
}

// tick checks that Next is exact, and takes one chunk of what is due.
func (m model) tick(r *rand.Rand, f *fixture) {
	*f.clock += r.Int64N(3)
	i, worker := r.IntN(2), r.IntN(len(f.shares))
	s := f.shares[worker]
	var times []int64
	for key, e := range m {
		if time, ok := e.times[i]; ok && f.tables.config.Owner([]byte(key)) == worker {
			times = append(times, time)
		}
	}
	if slices.Sort(times); r.IntN(2) == 0 {
		if next, ok := s.timers[i].Next(); ok != (len(times) > 0) || ok && next != times[0] {
			f.t.Fatalf("next is %d, %t among %v", next, ok, times)
		}
	}
	n, _ := slices.BinarySearch(times, *f.clock+1)
	due := s.timers[i].Due(*f.clock)
	if want := min(n, f.Allowance(len(f.shares))); len(due) != want {
		f.t.Fatalf("%d came due, want %d", len(due), want)
	}
	for j, slot := range due {
		e := m[string(s.Key(slot))]
		if time, ok := e.times[i]; !ok || time != times[j] {
			f.t.Fatalf("%q came due in place %d of %v, and waits for %v", s.Key(slot), j, times, e.times)
		}
		delete(e.times, i)
		e.check(f.t, s, slot)
		e.change(r, s, slot, *f.clock)
	}
}

func TestSetAgreesWithModel(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { runModel(t, rand.New(rand.NewPCG(seed, 5))) })
	}
}

func runModel(t *testing.T, r *rand.Rand) {
	var (
		f, now, committed = newFixture(t, 1+r.IntN(4)), model{}, model(nil)
		spread            = []int{1, 20, 200}[r.IntN(3)]
		commit            func() // of the outstanding Cut
	)
	f.StepEntries = []int{1, 8, 1000}[r.IntN(3)]
	for range 500 {
		switch action := r.IntN(200); {
		case action < 70:
			now.touch(r, f, spread)
		case action < 130:
			now.tick(r, f)
			if f.Shrink(); action%8 == 0 {
				f.Preload(1 << 20)
			}
		case action < 170 && commit == nil:
			sections, summary, _ := f.Cut()
			cut := now.clone()
			commit = func() { f.commit(sections, summary); committed = cut }
		case action < 170:
			commit()
			commit = nil
		case action < 194 && commit == nil:
			f.Evict()
		case action >= 194 && action < 199 && committed != nil:
			f, now, commit = f.restart(1+r.IntN(4)), committed.clone(), nil
		case action == 199:
			f.tables.Clear()
			clear(now)
		}
		if u := f.Usage(); u.Rows != int64(len(now)) || (u.Bytes > 0) != (u.Rows > 0) || f.Err() != nil {
			t.Fatalf("usage is %+v with %d entries, and the error %v", u, len(now), f.Err())
		}
	}
	if commit != nil {
		commit()
	}
	f.open(slices.Sorted(maps.Keys(now)), func(s fixtureShare, key string, slot int32, _ bool) {
		now[key].check(t, s, slot)
		s.Delete([]int32{slot})
	})
	if f.checkpoint(); f.store.Len() > 0 {
		t.Errorf("%d keys are stored for no entries", f.store.Len())
	}
}
