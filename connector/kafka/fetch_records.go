package kafka

import (
	"encoding/binary"
	"iter"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// batchRecords has the fields of some batches' records, as columns. They point into the batches,
// or into memory that is used again after release.
type batchRecords struct {
	offsets, millis []int64
	keys, values    [][]byte
	// headers are still encoded.
	headers  [][]byte
	inflater *inflater
}

var spareRecords = sync.Pool{New: func() any { return new(batchRecords) }}

// add appends those of a batch's records whose offsets are in [from, to).
func (r *batchRecords) add(b recordBatch, from, to int64) (err error) {
	data := []byte(b[batchHeaderSize:])
	if codec := b.codec(); codec != kgo.CodecNone {
		if r.inflater == nil {
			r.inflater = spareInflaters.Get().(*inflater)
		}
		if data, err = r.inflater.inflate(data, codec); err != nil {
			return err
		}
	}
	first, firstTime, appendTime := b.first(), b.int64At(batchFirstTimeAt), b.is(batchAppendTime)
	all, previous, end := fieldReader{data: data}, first-1, b.end().offset
	for range b.count() {
		record := fieldReader{data: all.bytes(), at: 1} // past the attributes, which are unused
		millis, offset := firstTime+record.varint(), first+record.varint()
		key, value := record.bytes(), record.bytes()
		if record.bad || offset <= previous || offset >= end {
			return errMalformed
		}
		if previous = offset; offset < from || offset >= to {
			continue
		}
		if appendTime {
			millis = b.maxTime()
		}
		r.offsets, r.millis = append(r.offsets, offset), append(r.millis, millis)
		r.keys, r.values, r.headers = append(r.keys, key), append(r.values, value), append(r.headers, record.data[record.at:])
	}
	return nil
}

// reserve makes room for some records in an empty r.
func (r *batchRecords) reserve(n int) {
	r.offsets, r.millis = slices.Grow(r.offsets, n), slices.Grow(r.millis, n)
	r.keys, r.values, r.headers = slices.Grow(r.keys, n), slices.Grow(r.values, n), slices.Grow(r.headers, n)
}

// release empties r, and lets go of the batches.
func (r *batchRecords) release() {
	clear(r.keys)
	clear(r.values)
	clear(r.headers)
	if r.inflater != nil {
		r.inflater.release()
	}
	*r = batchRecords{offsets: r.offsets[:0], millis: r.millis[:0], keys: r.keys[:0], values: r.values[:0], headers: r.headers[:0]}
}

// eachHeader yields the names and values of a record's headers, as far as they are well formed.
func eachHeader(encoded []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		r := fieldReader{data: encoded}
		for range r.varint() {
			if name, value := r.bytes(), r.bytes(); r.bad || name == nil || !yield(name, value) {
				return
			}
		}
	}
}

// fieldReader reads the fields of a record. Past their end it turns bad.
type fieldReader struct {
	data []byte
	at   int
	bad  bool
}

func (r *fieldReader) varint() int64 {
	if r.at+1 < len(r.data) {
		// Nearly all take one byte or two.
		if u := int64(r.data[r.at]); u < 0x80 {
			r.at++
			return u>>1 ^ -(u & 1)
		} else if high := int64(r.data[r.at+1]); high < 0x80 {
			r.at += 2
			return (u&0x7f|high<<7)>>1 ^ -(u & 1)
		}
	}
	if r.at < len(r.data) {
		if u, n := binary.Uvarint(r.data[r.at:]); n > 0 {
			r.at += n
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	r.bad = true
	return 0
}

// bytes returns nil only for a null.
func (r *fieldReader) bytes() []byte {
	n := r.varint()
	if r.bad = r.bad || n > int64(len(r.data)-r.at); r.bad || n < 0 {
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at : r.at]
}
