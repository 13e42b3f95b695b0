package partition

import (
	"github.com/streamsql/streamsql/internal/vector"
)

// An element is a row as a partition stores it. It is the key, in the sense of package
// vector, of the row's sort keys, its columns and its operands, so elements compare as
// their rows are to be ordered, ties included. A last integer has the length of the first
// part in its high half, and that of the third in its low half.

// encode returns the elements of some rows of a batch, which has their columns and operands.
// Their sort keys are at other places in a column of those. Room returns zeros.
func (x *Inbox) encode(b *vector.Batch, rows []int32, sortKeys vector.Bytes, places []int32, room func(size int) []byte) vector.Bytes {
	// While the parts are written, ends[i] moves from row i's start to its end.
	offsets, lengths := make([]int64, len(rows)+1), make([]int64, len(rows))
	ends := offsets[1:]
	columns := vector.NewKeyWriter(b.Columns[:x.columns], rows, ends)
	operands := vector.NewKeyWriter(b.Columns[x.columns:], rows, lengths)
	var total int64
	for i, place := range places {
		sortKey := sortKeys.Offsets[place+1] - sortKeys.Offsets[place]
		ends[i], total = total, total+sortKey+ends[i]+lengths[i]+vector.IntKeyWidth
		lengths[i] |= sortKey << 32
	}
	data := room(int(total))
	for i, place := range places {
		ends[i] += int64(copy(data[ends[i]:], sortKeys.At(int(place))))
	}
	columns.Write(data, ends)
	operands.Write(data, ends)
	for i, end := range ends {
		ends[i] = int64(len(vector.AppendIntKey(data[:end], lengths[i])))
	}
	return vector.Bytes{Offsets: offsets, Data: data}
}

func freshRoom(size int) []byte { return make([]byte, size) }

// split returns where an element's columns begin, its operands begin, and those end.
func split(element []byte) (columns, operands, end int) {
	end = len(element) - vector.IntKeyWidth
	lengths, _ := vector.IntKey(element[end:])
	return int(lengths >> 32), end - int(uint32(lengths)), end
}

// SortKey returns the part of an element that it has in common with its peers.
func SortKey(element []byte) []byte {
	columns, _, _ := split(element)
	return element[:columns]
}

// Head returns the head of an element's sort key.
func Head(element []byte) uint64 { return vector.KeyHead(SortKey(element)) }

// Columns returns the key of an element's row.
func Columns(element []byte) []byte {
	columns, operands, _ := split(element)
	return element[columns:operands]
}

// Operands returns the key of an element's operands.
func Operands(element []byte) []byte {
	_, operands, end := split(element)
	return element[operands:end]
}
