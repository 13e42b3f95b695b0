package parquet

import (
	"encoding/binary"
	"math/bits"

	pq "github.com/apache/arrow-go/v18/parquet"
)

// The library unpacks a whole block of deltas at once, and all the lengths in a page.
const (
	maxDeltaBlock   = 1 << 20
	maxDeltaLengths = maxPage / 4
)

// afterLevels returns what follows the repetition or definition levels of count values.
func afterLevels(data []byte, encoding pq.Encoding, maxLevel int16, count int32) []byte {
	switch {
	case maxLevel == 0:
		return data
	case encoding == pq.Encodings.RLE && len(data) >= 4:
		return after(data[4:], uint64(binary.LittleEndian.Uint32(data)))
	}
	return after(data, (uint64(count)*uint64(bits.Len16(uint16(maxLevel)))+7)/8)
}

func after(data []byte, n uint64) []byte { return data[min(n, uint64(len(data))):] }

// checkDeltas reports whether the values of a page can be unpacked in bounded memory, and returns
// what it had no need to look at.
func checkDeltas(data []byte, encoding pq.Encoding) (rest []byte, sound bool) {
	next := func() uint64 {
		x, n := binary.Uvarint(data)
		if n == 0 { // it is cut short
			n = len(data)
		}
		data = after(data, uint64(max(n, -n)))
		return x
	}
	block, parts, count, _ := next(), next(), next(), next()
	if block > maxDeltaBlock || count > maxDeltaLengths && encoding != pq.Encodings.DeltaBinaryPacked {
		return data, false
	}
	if encoding != pq.Encodings.DeltaByteArray || parts == 0 || parts > block {
		return data, true
	}
	// Those were the lengths of prefixes, and the suffixes follow. A block has its least delta, the
	// width in bits of each of its parts, and those parts that have values.
	for passed := uint64(1); passed < count && len(data) > 0; {
		next()
		widths := data[:min(parts, uint64(len(data)))]
		data = data[len(widths):]
		for i := 0; i < len(widths) && passed < count; i++ {
			data, passed = after(data, uint64(widths[i])*(block/parts)/8), passed+block/parts
		}
	}
	return checkDeltas(data, pq.Encodings.DeltaLengthByteArray)
}
