package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// model is what a checkpoint should hold. Spaces with an odd part have counts.
type model map[Space]map[string]string

var modelSpaces = []Space{{1, 0}, {1, 1}, {1, 2}, {2, 0}, {2, math.MaxUint32}, {math.MaxUint64, 0}, {math.MaxUint64, math.MaxUint32}}

// modelKeys are sorted, and include the empty key and keys that begin with others.
var modelKeys = func() []string {
	keys := []string{""}
	for i := 0; len(keys[i]) < 3; i++ {
		for _, b := range []string{"\x00", "a", "\xff"} {
			keys = append(keys, keys[i]+b)
		}
	}
	slices.Sort(keys)
	return keys
}()

func randomBound(rng *rand.Rand) []byte {
	if rng.IntN(5) == 0 {
		return nil
	}
	return []byte(modelKeys[rng.IntN(len(modelKeys))])
}

func inRange(key string, from, to []byte) bool {
	return key >= string(from) && (to == nil || key < string(to))
}

// next returns a random checkpoint, and the model after it. One section in every
// largeOdds is large, if that is not zero.
func (m model) next(rng *rand.Rand, largeOdds int) (Checkpoint, model) {
	var c Checkpoint
	if rng.IntN(8) == 0 {
		c.Dropped = []uint64{modelSpaces[rng.IntN(len(modelSpaces))].Object}
	}
	next := model{}
	for _, i := range rng.Perm(len(modelSpaces)) {
		space := modelSpaces[i]
		next[space] = map[string]string{}
		if slices.Contains(c.Dropped, space.Object) {
			continue
		}
		maps.Copy(next[space], m[space])
		if rng.IntN(3) > 0 {
			c.Sections = append(c.Sections, randomSection(rng, space, next[space], largeOdds > 0 && rng.IntN(largeOdds) == 0))
		}
	}
	return c, next
}

// randomSection returns a section, which it has applied to content.
func randomSection(rng *rand.Rand, space Space, content map[string]string, large bool) Section {
	var ranges, calls []func(Writer)
	for range max(0, rng.IntN(8)-4) {
		from, to := randomBound(rng), randomBound(rng)
		maps.DeleteFunc(content, func(key, _ string) bool { return inRange(key, from, to) })
		ranges = append(ranges, func(w Writer) { w.DeleteRange(from, to) })
	}
	for _, key := range modelKeys {
		switch {
		case rng.IntN(2) == 0:
		case space.Part%2 == 1:
			delta := rng.Int64N(5) - 2
			count, _ := binary.Varint([]byte(content[key]))
			if content[key] = string(binary.AppendVarint(nil, count+delta)); count+delta == 0 {
				delete(content, key)
			}
			calls = append(calls, func(w Writer) { w.Add([]byte(key), delta) })
		case rng.IntN(4) == 0:
			delete(content, key)
			calls = append(calls, func(w Writer) { w.Delete([]byte(key)) })
		default:
			value := noise(rng, rng.IntN(12))
			if large {
				value = bytes.Repeat(noise(rng, 1<<10), 100)
			}
			content[key] = string(value)
			calls = append(calls, func(w Writer) { w.Set([]byte(key), value) })
		}
	}
	for _, r := range ranges {
		calls = slices.Insert(calls, rng.IntN(len(calls)+1), r)
	}
	return section(space, func(w Writer) {
		for _, call := range calls {
			call(w)
		}
	})
}

// verify compares whole scans, bounded scans and lookups with the model.
func (m model) verify(t *testing.T, rng *rand.Rand, r Reader) {
	t.Helper()
	for _, space := range modelSpaces {
		compare := func(how string, got map[string]string, asked func(key string) bool) {
			t.Helper()
			want := maps.Clone(m[space])
			maps.DeleteFunc(want, func(key, _ string) bool { return !asked(key) })
			if !maps.Equal(got, want) {
				t.Fatalf("%s of %v:\n got %.12q\nwant %.12q", how, space, got, want)
			}
		}
		for _, b := range [][2][]byte{{}, {randomBound(rng), randomBound(rng)}} {
			got := map[string]string{}
			check(t, r.Scan(space, b[0], b[1], func(key, value []byte) bool {
				got[string(key)] = string(value)
				return true
			}))
			compare("scan", got, func(key string) bool { return inRange(key, b[0], b[1]) })
		}
		keys := slices.DeleteFunc(slices.Clone(modelKeys), func(string) bool { return rng.IntN(3) == 0 })
		got := map[string]string{}
		check(t, r.Get(space, len(keys),
			func(i int) []byte { return []byte(keys[i]) },
			func(i int, value []byte) { got[keys[i]] = string(value) }))
		compare("get", got, func(key string) bool { return slices.Contains(keys, key) })
	}
}

func TestModel(t *testing.T) {
	for seed := range 4 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, fsys := seeded(seed), vfs.NewMem()
			f := mustOpen(t, fsys, "data")
			type view struct {
				*Snapshot
				model
			}
			var m model
			var views []view
			for range 100 {
				var c Checkpoint
				c, m = m.next(rng, seed%2*30)
				c.Cut = f.Journal().Cut()
				if c.Manifest = noise(rng, rng.IntN(50)); rng.IntN(20) == 0 {
					c.Manifest = noise(rng, rng.IntN(3*largeSectionBytes/2))
				}
				check(t, f.Commit(c))
				if rng.IntN(15) == 0 {
					check(t, f.Close())
					f, views = mustOpen(t, fsys, "data"), nil
					if !bytes.Equal(f.Manifest(), c.Manifest) {
						t.Fatal("the manifest has changed")
					}
				}
				views = append(views, view{f.Snapshot(), m})
				for _, v := range views {
					v.verify(t, rng, v.Snapshot)
				}
				for len(views) > rng.IntN(4) {
					i := rng.IntN(len(views))
					views[i].Release()
					views = slices.Delete(views, i, i+1)
				}
			}
		})
	}
}

func TestRangesAcrossTheTablesOfASection(t *testing.T) {
	f, space := mustOpen(t, vfs.NewMem(), "data"), Space{Object: 1}
	commit(t, f, blocks(space, 0, 100, 1))
	value := make([]byte, tableBytes/8)
	commit(t, f, section(space, func(w Writer) {
		for i := 20; i < 60; i += 2 {
			w.Set(number(i), value)
		}
		w.DeleteRange(number(10), number(90))
	}))
	if n, err := countKeys(f.Snapshot(), space); n != 10+20+10 || err != nil {
		t.Fatalf("%d keys, %v", n, err)
	}
}
