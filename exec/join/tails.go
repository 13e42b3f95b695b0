package join

import (
	"encoding/binary"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// packed is rows one after another, each behind its length and its count as varints.
// That is the cheapest way to keep rows that are never looked for.
type packed []byte

// first splits off the first row.
func (p packed) first() (row []byte, count int64, rest packed) {
	length, n := binary.Uvarint(p)
	count, m := binary.Varint(p[n:])
	p = p[n+m:]
	return p[:length], count, p[length:]
}

// each reports whether the visitor let it get through all rows.
func (p packed) each(visit func(row []byte, count int64) bool) bool {
	for len(p) > 0 {
		row, count, rest := p.first()
		if p = rest; !visit(row, count) {
			return false
		}
	}
	return true
}

// tails has the latest rows of each key, in the order in which they came.
type tails struct{ *state.Lists[byte] }

// How many bytes make a tail full. One of rows that are sorted by time is short, because
// each search and each expiry goes through all of it.
const (
	pageBytes      = 2048
	timedTailBytes = 512
)

// add returns the tail.
func (t tails) add(slot int32, row []byte, count int64) packed {
	var buffer [2 * binary.MaxVarintLen64]byte
	header := binary.AppendVarint(binary.AppendUvarint(buffer[:0], uint64(len(row))), count)
	end := len(t.Get(slot))
	tail := t.Resize(slot, end+len(header)+len(row))
	copy(tail[end+copy(tail[end:], header):], row)
	return tail
}

// removeIf returns how many bytes are left of the tail.
func (t tails) removeIf(slot int32, isDoomed func(row []byte, count int64) bool) (kept int) {
	tail := t.Get(slot)
	for p := packed(tail); len(p) > 0; {
		row, count, rest := p.first()
		if !isDoomed(row, count) {
			kept += copy(tail[kept:], p[:len(p)-len(rest)])
		}
		p = rest
	}
	t.Resize(slot, kept)
	return kept
}

// pages has the tails that have filled up, under their keys and their numbers. They never
// change, so however many rows a key has, a new one neither reads nor rewrites them.
type pages struct {
	// keys is the table with the tails, and counts how many pages each of its entries has.
	keys   *state.Table
	counts *state.Column[int64]

	table *state.Table
	rows  *state.Lists[byte]
}

func newPageTables(set *state.Set, workers int) *state.Tables {
	return set.NewTables(state.TableConfig{Name: "pages", Workers: workers, Owner: func(key []byte) int {
		return operator.Owner(state.Hash(key[:max(0, len(key)-vector.IntKeyWidth)]), workers)
	}})
}

func newPages(keys, table *state.Table) *pages {
	return &pages{keys: keys, counts: state.NewColumn[int64](keys.Slots()), table: table, rows: state.NewLists[byte](table.Slots())}
}

// named returns the keys of an entry's pages from one number up to another.
func (p *pages) named(slot int32, from, to int64) (state.Keys, []int32) {
	n := int(to - from)
	keys := vector.MakeBytes(n, n*(len(p.keys.Key(slot))+vector.IntKeyWidth))
	for number := from; number < to; number++ {
		keys.Data = vector.AppendIntKey(append(keys.Data, p.keys.Key(slot)...), number)
		keys.EndRow()
	}
	return state.HashKeys(keys), vector.Sequence(n)
}

func (p *pages) add(slot int32, rows packed) {
	number := p.counts.Values[slot]
	p.counts.Values[slot]++
	added, _ := p.table.Open(p.named(slot, number, number+1))
	p.rows.Set(added[0], rows)
}

func (p *pages) each(slot int32, visit func(row []byte, count int64) bool) {
	if p.counts.Values[slot] == 0 {
		return
	}
	for _, page := range p.table.Find(p.named(slot, 0, p.counts.Values[slot])) {
		// A page is missing only if it could not be read, which fails the step.
		if page < 0 || !packed(p.rows.Get(page)).each(visit) {
			return
		}
	}
}
