package state

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/wire"
)

func lengthAsHead(s []byte) uint64 { return uint64(len(s)) }

// asBytes returns a list of strings as the list of bytes that it is stored as.
func asBytes(strings [][]byte) (list []byte) {
	for _, s := range strings {
		list = binary.LittleEndian.AppendUint32(append(list, s...), uint32(len(s)))
	}
	return list
}

func stringsOf(t *testing.T, l *StringLists, slot int32) (strings [][]byte) {
	t.Helper()
	for _, item := range l.Get(slot) {
		if strings = append(strings, l.String(item)); item.Head != uint64(item.Length) {
			t.Fatalf("%+v has lost its head", item)
		}
	}
	return strings
}

func TestStringListsAreStoredAsListsOfBytesAndReuseTheirSpace(t *testing.T) {
	const entries = 40
	var slots Slots
	l, plain, r := NewStringLists(&slots, lengthAsHead), NewLists[byte](&slots), rand.New(rand.NewPCG(1, 1))
	if l.prepare() != plain.prepare() {
		t.Fatalf("the format is %s, want %s", l.prepare(), plain.prepare())
	}
	var all []int32
	for range entries {
		all = append(all, slots.New())
	}
	change := func(slot int32) {
		want, items := stringsOf(t, l, slot), slices.Clone(l.Get(slot))
		room, address := l.Room(r.IntN(200))
		for i := range room {
			room[i] |= byte(r.Uint32())
		}
		at := r.IntN(len(items) + 1)
		items = slices.Insert(items, at, Item{uint64(len(room)), address, int64(len(room))})
		want = slices.Insert(want, at, bytes.Clone(room))
		l.Set(slot, items[:min(len(items), 5)])
		plain.Set(slot, asBytes(want[:min(len(want), 5)]))
	}
	for round := range 200 {
		// What has been cut stays as it was, whatever is done before it is written.
		got, want := l.snapshot(&snapshot{slots: all}), plain.snapshot(&snapshot{slots: all})
		for range 50 {
			change(r.Int32N(entries))
		}
		slots.Free([]int32{r.Int32N(entries)})
		slots.New()
		if l.Tidy(); round%50 == 49 {
			slots.keep(all)
		}
		var other Slots
		read := NewStringLists(&other, lengthAsHead)
		for _, slot := range all {
			if !bytes.Equal(asBytes(stringsOf(t, l, slot)), plain.Get(slot)) {
				t.Fatalf("round %d: list %d differs", round, slot)
			}
			record := got(nil, slot)
			d := wire.NewDecoder(record)
			read.decode(other.New(), &d)
			if d.End() != nil || !bytes.Equal(record, want(nil, slot)) || !bytes.Equal(wire.AppendBytes(nil, asBytes(stringsOf(t, read, slot))), record) {
				t.Fatalf("round %d: list %d is stored as %x, want %x: %v", round, slot, record, want(nil, slot), d.End())
			}
		}
		if l.pages.held > 3*l.live {
			t.Fatalf("round %d: %d bytes are held for %d", round, l.pages.held, l.live)
		}
	}
}

func TestStringListsRefuseLengthsThatDoNotFit(t *testing.T) {
	for _, list := range []string{"abc", "a\x02\x00\x00\x00", "ab\x01\x00\x00\x00"} {
		var slots Slots
		d := wire.NewDecoder(wire.AppendBytes(nil, []byte(list)))
		if NewStringLists(&slots, lengthAsHead).decode(slots.New(), &d); d.End() == nil {
			t.Errorf("%q was read", list)
		}
	}
}

func TestCutOfFewStringsKeepsFewBytesAlive(t *testing.T) {
	var (
		p     pages
		items []Item
	)
	for i := range 10_000 {
		items = append(items, Item{Address: p.add(bytes.Repeat([]byte{byte(i)}, 100)), Length: 100})
	}
	for _, every := range []int{1, 3, 5, 500} {
		var some []Item
		for i := 0; i < len(items); i += every {
			some = append(some, items[i])
		}
		shared, alive := p.share(some), 0
		for _, page := range shared.all {
			alive += len(page)
		}
		if alive > 4*lengthOf(some) || every == 1 && shared.held > p.held/4 {
			t.Errorf("with one string in %d: %d bytes are alive and %d copied for %d", every, alive, shared.held, lengthOf(some))
		}
		for i, item := range some {
			if !bytes.Equal(shared.at(item), p.at(items[i*every])) {
				t.Fatalf("with one string in %d: string %d differs", every, i)
			}
		}
	}
}
