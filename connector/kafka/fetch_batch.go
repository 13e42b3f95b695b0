package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// recordBatch is a batch of records as Kafka stores and sends it, in its message format 2. Reading
// it in place spares the client's allocation of each record, and leaves the work to the decoders.
// BenchmarkFetchIntegration compares the two.
type recordBatch []byte

// Where the fields of a batch's header are.
const (
	batchLengthAt     = 8
	batchEpochAt      = 12
	batchMagicAt      = 16
	batchChecksumAt   = 17
	batchAttributesAt = 21
	batchLastDeltaAt  = 23
	batchFirstTimeAt  = 27
	batchMaxTimeAt    = 35
	batchProducerAt   = 43
	batchCountAt      = 57
	batchHeaderSize   = 61
)

// The bits of a batch's attributes.
const (
	batchCodecBits     = 0x07
	batchAppendTime    = 0x08
	batchTransactional = 0x10
	batchControl       = 0x20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errOldFormat = errors.New("its message format is older than Kafka 0.11, and is not supported")
	errChecksum  = errors.New("its checksum is wrong")
	errMalformed = errors.New("it is malformed")
)

func (b recordBatch) int64At(i int) int64 { return int64(binary.BigEndian.Uint64(b[i:])) }
func (b recordBatch) int32At(i int) int32 { return int32(binary.BigEndian.Uint32(b[i:])) }

func (b recordBatch) first() int64     { return b.int64At(0) }
func (b recordBatch) epoch() int32     { return b.int32At(batchEpochAt) }
func (b recordBatch) count() int       { return int(b.int32At(batchCountAt)) }
func (b recordBatch) maxTime() int64   { return b.int64At(batchMaxTimeAt) }
func (b recordBatch) is(bit byte) bool { return b[batchAttributesAt+1]&bit != 0 }

// end returns the position after the batch. Compaction does not change it.
func (b recordBatch) end() position {
	return position{b.first() + int64(b.int32At(batchLastDeltaAt)) + 1, b.epoch()}
}

// isWhole reports whether the batch still has a record at each of its offsets.
func (b recordBatch) isWhole() bool { return int64(b.count()) == b.end().offset-b.first() }

func (b recordBatch) codec() kgo.CompressionCodecType {
	return kgo.CompressionCodecType(b[batchAttributesAt+1] & batchCodecBits)
}

// sizeOfBatch returns the size of the batch that data starts with, or 0 if too little is there to tell.
func sizeOfBatch(data []byte) int {
	if len(data) < batchEpochAt {
		return 0
	}
	return batchEpochAt + int(binary.BigEndian.Uint32(data[batchLengthAt:]))
}

func (b recordBatch) check() error {
	switch {
	case len(b) > batchMagicAt && b[batchMagicAt] < 2:
		return errOldFormat
	case len(b) < batchHeaderSize || b[batchMagicAt] != 2:
		return errMalformed
	case crc32.Checksum(b[batchAttributesAt:], castagnoli) != uint32(b.int32At(batchChecksumAt)):
		return errChecksum
	case b.count() < 0 || int64(b.count()) > b.end().offset-b.first():
		return errMalformed
	}
	return nil
}

// aborts follows which producers are in an aborted transaction, along one partition's batches.
type aborts struct {
	ahead []kmsg.FetchResponseTopicPartitionAbortedTransaction
	open  map[int64]bool
}

func newAborts(listed []kmsg.FetchResponseTopicPartitionAbortedTransaction) aborts {
	if len(listed) == 0 {
		return aborts{}
	}
	slices.SortFunc(listed, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return aborts{listed, map[int64]bool{}}
}

// hide reports whether the next batch is aborted or is a marker.
func (a *aborts) hide(b recordBatch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset < b.end().offset {
		a.open[a.ahead[0].ProducerID], a.ahead = true, a.ahead[1:]
	}
	producer := b.int64At(batchProducerAt)
	if b.is(batchControl) {
		if a.open[producer] && isAbortMarker(b) {
			delete(a.open, producer)
		}
		return true
	}
	return b.is(batchTransactional) && a.open[producer]
}

// isAbortMarker looks at a control batch's key, which has a version and then a type.
func isAbortMarker(b recordBatch) bool {
	var r batchRecords
	defer r.release()
	return r.add(b, 0, noLimit) == nil && len(r.keys) > 0 && len(r.keys[0]) >= 4 && binary.BigEndian.Uint16(r.keys[0][2:]) == 0
}

// scanned is what one fetch has brought of a partition.
type scanned struct {
	// batches are those with records to read, and next is after them and any others.
	batches []recordBatch
	next    position
	// largest is the size of the largest batch, be it cut short by the fetch's size.
	largest int
	// stopped says that next is at the first record of the time that was asked for.
	stopped bool
	// err is about the batch at next.
	err error
}

// scanBatches finds the batches with offsets in [from, limit), up to a time unless that is 0.
func scanBatches(p *kmsg.FetchResponseTopicPartition, from position, limit, stopMillis int64) scanned {
	d, aborted := scanned{next: from}, newAborts(p.AbortedTransactions)
	for data := p.RecordBatches; d.next.offset < limit; {
		size := sizeOfBatch(data)
		if d.largest = max(d.largest, size); size == 0 || size > len(data) {
			break
		}
		b := recordBatch(data[:size:size])
		if data, d.err = data[size:], b.check(); d.err != nil {
			break
		}
		wanted := !aborted.hide(b) && b.count() > 0
		if b.end().offset <= d.next.offset {
			continue
		}
		if wanted && stopMillis != 0 && b.maxTime() >= stopMillis && b.first() < limit {
			var offset int64
			if offset, d.err = firstAtTime(b, d.next.offset, stopMillis); d.err != nil {
				break
			}
			limit, d.stopped = min(limit, offset), offset < limit
		}
		if max(b.first(), d.next.offset) >= limit {
			d.next = positionAt(limit)
			break
		}
		if d.next = b.end(); wanted {
			d.batches = append(d.batches, b)
		}
		d.next.offset = min(d.next.offset, limit)
	}
	return d
}

// firstAtTime returns the offset of a batch's first record at or after an offset and a time, or noLimit.
func firstAtTime(b recordBatch, from, millis int64) (int64, error) {
	var r batchRecords
	defer r.release()
	err := r.add(b, from, noLimit)
	if i := slices.IndexFunc(r.millis, func(t int64) bool { return t >= millis }); i >= 0 {
		return r.offsets[i], err
	}
	return noLimit, err
}
