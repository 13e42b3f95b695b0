package kafka

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// FuzzBatch takes any bytes as what a fetch has brought, both as they are and with the right
// length and checksum. The records that it finds must be those that package kmsg does.
func FuzzBatch(f *testing.F) {
	f.Add(encodeBatch(0, 0, 0, 1, 2))
	f.Add(encodeBatch(3, batchTransactional|batchControl, 0))
	f.Add(slices.Concat(encodeBatch(0, batchTransactional, 0, 200), encodeBatch(500, batchAppendTime, 1)))
	f.Add(encodeBatch(10, 0, 0, -5, 2)) // a record from before its batch
	f.Add(encodeBatch(10, 0, 1, 1, 2))  // an offset twice
	f.Add([]byte(packedBatch(0, kgo.CodecZstd, []byte("\x28\xb5\x2f\xfd\x00\x58\x10\x00\x00hi\x03\x00\x10x"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		aborted := []kmsg.FetchResponseTopicPartitionAbortedTransaction{{FirstOffset: 2}}
		if len(data) >= batchHeaderSize {
			data = slices.Clone(data)
			checkMostOfZstd(t, data[batchHeaderSize:])
			data[batchAttributesAt+1] &^= batchCodecBits // the decompressors are not ours
			checkFetched(t, &kmsg.FetchResponseTopicPartition{RecordBatches: sealed(slices.Clone(data)), AbortedTransactions: aborted})
		}
		checkFetched(t, &kmsg.FetchResponseTopicPartition{RecordBatches: data})
	})
}

func checkMostOfZstd(t *testing.T, data []byte) {
	i := spareInflaters.Get().(*inflater)
	defer i.release()
	most := mostOfZstd(data)
	if plain, err := i.inflate(data, kgo.CodecZstd); err == nil && len(plain) > most {
		t.Fatalf("%d bytes were said to be at most %d", len(plain), most)
	}
}

func checkFetched(t *testing.T, p *kmsg.FetchResponseTopicPartition) {
	for _, stopMillis := range []int64{0, 1001} {
		d := scanBatches(p, positionAt(1), noLimit, stopMillis)
		if d.next.offset < 1 {
			t.Fatalf("the position has gone back to %d", d.next.offset)
		}
		for _, b := range d.batches {
			if r := new(batchRecords); b.codec() == kgo.CodecNone && r.add(b, 0, noLimit) == nil {
				checkRecords(t, b, r)
			}
		}
	}
}

func checkRecords(t *testing.T, b recordBatch, r *batchRecords) {
	rest := []byte(b[batchHeaderSize:])
	for i, offset := range r.offsets {
		if offset < b.first() || offset >= b.end().offset || i > 0 && offset <= r.offsets[i-1] {
			t.Fatalf("a batch from %d to %d has the offsets %v", b.first(), b.end().offset, r.offsets)
		}
		if text := new(headerWriter).object(r.headers[i]).AppendJSON(nil); !json.Valid(text) {
			t.Fatalf("the headers %x are %s", r.headers[i], text)
		}
		var want kmsg.Record
		length, n := binary.Varint(rest)
		err := want.ReadFrom(rest[:n+int(length)])
		if rest = rest[n+int(length):]; err != nil || len(r.offsets) != b.count() {
			continue // bad headers cost only themselves
		}
		if offset != b.first()+int64(want.OffsetDelta) || !sameField(r.keys[i], want.Key) || !sameField(r.values[i], want.Value) {
			t.Fatalf("got %q and %q at %d, want %+v", r.keys[i], r.values[i], offset, want)
		}
	}
}

func sameField(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
