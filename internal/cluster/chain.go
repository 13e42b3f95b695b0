package cluster

import (
	"slices"

	"github.com/streamsql/streamsql/internal/wire"
)

// chain says where a checkpoint is in the checkpoint topic. Its first upload follows an empty folder,
// and each of the others has the changes since the one before.
type chain []upload

// upload is some tables, in records that others may have come between. It is stored as its fields.
type upload struct {
	cut uint64
	// epoch and number are in each of its records.
	epoch, number int64
	// It has so many records in [from, to), with so many bytes.
	from, to, records, bytes int64
}

// cut returns that of the checkpoint, or 0 if there is none.
func (c chain) cut() uint64 {
	if len(c) == 0 {
		return 0
	}
	return c[len(c)-1].cut
}

// after returns what follows the upload with a cut, and whether it has one.
func (c chain) after(cut uint64) (chain, bool) {
	i := slices.IndexFunc(c, func(u upload) bool { return u.cut == cut })
	return c[i+1:], i >= 0
}

const (
	// linkBytes is how many take as long to restore as one more upload does.
	linkBytes = 1 << 20
	// A chain may have that many bytes of changes, and has no more uploads.
	smallChainBytes, longestChain = 16 << 20, 1024
)

// isLong reports whether the changes cost a recovery more than the whole would. So a recovery reads at
// most about twice the state, and the topic gets about twice the changes.
func (c chain) isLong() bool {
	var changes int64
	for _, u := range c[1:] {
		changes += u.bytes + linkBytes
	}
	return changes > max(c[0].bytes, smallChainBytes) || len(c) >= longestChain
}

func (c chain) append(record []byte) []byte {
	record = wire.AppendInt(record, len(c))
	for _, u := range c {
		for _, field := range []int64{int64(u.cut), u.epoch, u.number, u.from, u.to, u.records, u.bytes} {
			record = wire.AppendInt(record, field)
		}
	}
	return record
}

func readChain(d *wire.Decoder) (c chain) {
	for range d.Count() {
		c = append(c, upload{uint64(d.Int()), d.Int(), d.Int(), d.Int(), d.Int(), d.Int(), d.Int()})
	}
	return c
}
