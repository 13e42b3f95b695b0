package repartition

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A message of Arrow's IPC format is a marker, the length of a FlatBuffer, that, and a body. Arrow's
// own reader allocates whatever a message claims, so that one bad record would end the process.

const (
	ipcMarker     = "\xff\xff\xff\xff"
	ipcPrefixSize = 8
	ipcAlignment  = 8
	// recordBatchType is that of a message's header.
	recordBatchType = 3
	// A buffer is described by its offset in the body and its length, of eight bytes each.
	bufferEntrySize = 16
)

// The numbers of the fields of a Message, and of a RecordBatch.
const (
	headerTypeField, headerField               = 1, 2
	lengthField, buffersField, compressedField = 0, 2, 3
)

// splitRecordBatch returns the number of rows in a message, and copies of its buffers.
func splitRecordBatch(message []byte) (rows int, buffers [][]byte, ok bool) {
	if len(message) < ipcPrefixSize || string(message[:len(ipcMarker)]) != ipcMarker {
		return 0, nil, false
	}
	size, rest := uint64(binary.LittleEndian.Uint32(message[len(ipcMarker):])), message[ipcPrefixSize:]
	if size > uint64(len(rest)) {
		return 0, nil, false
	}
	f, body := flatBuffer{data: rest[:size]}, bytes.Clone(rest[size:])
	root := f.follow(0)
	batch := f.follow(f.field(root, headerField))
	if f.scalar(root, headerTypeField, 1) != recordBatchType || f.field(batch, compressedField) != 0 {
		return 0, nil, false
	}
	if at := f.field(batch, buffersField); at != 0 {
		list := f.follow(at)
		for i := uint64(0); i < f.number(list, 4) && !f.bad; i++ {
			entry := list + 4 + i*bufferEntrySize
			from, length := f.number(entry, 8), f.number(entry+8, 8)
			if from%ipcAlignment != 0 || from > uint64(len(body)) || length > uint64(len(body))-from {
				return 0, nil, false
			}
			buffers = append(buffers, body[from:from+length:from+length])
		}
	}
	length := f.scalar(batch, lengthField, 8)
	return int(length), buffers, !f.bad && length <= math.MaxInt32
}

// flatBuffer reads tables by their offsets. Outside its data it gives zeros, and turns bad.
type flatBuffer struct {
	data []byte
	bad  bool
}

func (f *flatBuffer) number(at, width uint64) uint64 {
	if at > uint64(len(f.data)) || width > uint64(len(f.data))-at {
		f.bad = true
		return 0
	}
	var word [8]byte
	copy(word[:], f.data[at:at+width])
	return binary.LittleEndian.Uint64(word[:])
}

// follow returns where the reference at an offset leads.
func (f *flatBuffer) follow(at uint64) uint64 { return at + f.number(at, 4) }

// field returns where a table has a field, or 0 if it leaves that out.
func (f *flatBuffer) field(table, n uint64) uint64 {
	directory, entry := table-uint64(int32(f.number(table, 4))), 4+2*n
	if entry >= f.number(directory, 2) {
		return 0
	}
	if offset := f.number(directory+entry, 2); offset != 0 {
		return table + offset
	}
	return 0
}

func (f *flatBuffer) scalar(table, n, width uint64) uint64 {
	if at := f.field(table, n); at != 0 {
		return f.number(at, width)
	}
	return 0
}
