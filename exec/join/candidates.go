package join

import (
	"slices"
	"unsafe"

	"github.com/streamsql/streamsql/internal/vector"
)

// candidates is stored rows that are to be compared with others. One that comes again, as those
// of a busy key do, is copied and decoded once. It is known by its address, so the store must not
// change until the reset.
type candidates struct {
	distinct  found
	addresses []*byte
	// picks has which of the distinct rows each candidate is.
	picks  []int32
	counts []int64
	// latest has, by a hash of its address, the distinct row that was last added there.
	latest [1 << latestBits]int32
	// entries has, by the low bits of a slot, where all of that entry's rows were last added. resets
	// tells those that are from before.
	entries [1 << latestBits]entryRun
	resets  uint64
}

// entryRun is the candidates [from, to), which are the rows of an entry.
type entryRun struct {
	resets         uint64
	slot, from, to int32
}

const latestBits = 10

func (c *candidates) add(row []byte, count int64) {
	address := unsafe.SliceData(row)
	pick := &c.latest[uint64(uintptr(unsafe.Pointer(address)))*goldenRatio>>(64-latestBits)]
	if int(*pick) >= len(c.addresses) || c.addresses[*pick] != address {
		*pick, c.addresses = int32(len(c.addresses)), append(c.addresses, address)
		c.distinct.add(row, 1)
	}
	c.picks, c.counts = append(c.picks, *pick), append(c.counts, count)
}

// addAgain adds all rows of an entry if they have been added before, and returns how many.
// Otherwise it returns zero, and the caller may add them between begin and end.
func (c *candidates) addAgain(slot int32) int {
	e := &c.entries[slot&(1<<latestBits-1)]
	if e.slot != slot || e.resets != c.resets {
		return 0
	}
	for i := e.from; i < e.to; i++ {
		c.picks, c.counts = append(c.picks, c.picks[i]), append(c.counts, c.counts[i])
	}
	return int(e.to - e.from)
}

func (c *candidates) begin(slot int32) entryRun {
	return entryRun{resets: c.resets, slot: slot, from: int32(len(c.picks))}
}

// end leaves a run that no slot finds if there has been a reset since it began.
func (c *candidates) end(e entryRun) {
	e.to = int32(len(c.picks))
	c.entries[e.slot&(1<<latestBits-1)] = e
}

func (c *candidates) at(i int32) []byte { return c.distinct.rows.At(int(c.picks[i])) }

// batch decodes the rows, which are of the given side.
func (c *candidates) batch(s *side) *vector.Batch {
	b := c.distinct.batch(s)
	if b.Len < len(c.picks) {
		b = b.TakeLazily(c.picks)
	}
	if slices.ContainsFunc(c.counts, func(count int64) bool { return count != 1 }) {
		b.Weights = slices.Clone(c.counts)
	}
	return b
}

func (c *candidates) reset() {
	c.distinct.reset()
	c.resets++
	clear(c.addresses)
	c.addresses, c.picks, c.counts = c.addresses[:0], c.picks[:0], c.counts[:0]
}
