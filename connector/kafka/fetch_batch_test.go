package kafka

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// encodeBatch returns a batch whose records are at the given distances from its first offset.
func encodeBatch(first int64, attributes int16, deltas ...int32) []byte {
	b := kmsg.RecordBatch{
		FirstOffset: first, Magic: 2, Attributes: attributes, LastOffsetDelta: slices.Max(deltas), NumRecords: int32(len(deltas)),
		FirstTimestamp: 1000, MaxTimestamp: 5000,
	}
	for _, delta := range deltas {
		r := kmsg.Record{OffsetDelta: delta, TimestampDelta64: int64(delta), Value: []byte("v"), Headers: []kmsg.Header{{Key: "h", Value: []byte("x")}}}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records = r.AppendTo(b.Records)
	}
	return sealed(b.AppendTo(nil))
}

func sealed(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[batchLengthAt:], uint32(len(batch)-batchEpochAt))
	binary.BigEndian.PutUint32(batch[batchChecksumAt:], crc32.Checksum(batch[batchAttributesAt:], castagnoli))
	return batch
}

func scanAll(data []byte) (scanned, batchRecords, error) {
	d := scanBatches(&kmsg.FetchResponseTopicPartition{RecordBatches: data}, positionAt(0), noLimit, 0)
	var records batchRecords
	for _, b := range d.batches {
		if err := records.add(b, 0, noLimit); err != nil {
			return d, records, err
		}
	}
	return d, records, d.err
}

func TestBatchesUpToOneThatIsCutOrDamaged(t *testing.T) {
	good, next := slices.Concat(encodeBatch(0, 0, 0, 2), encodeBatch(5, batchAppendTime, 1)), encodeBatch(7, 0, 0)
	with := func(at int, b byte) []byte { return slices.Concat(next[:at], []byte{b}, next[at+1:]) }
	for _, c := range []struct {
		tail []byte
		err  error
	}{{next[:5], nil}, {next[:len(next)-1], nil}, {with(len(next)-1, 'y'), errChecksum}, {with(batchMagicAt, 1), errOldFormat}, {make([]byte, 20), errMalformed}} {
		d, records, err := scanAll(slices.Concat(good, c.tail))
		if !errors.Is(err, c.err) || d.next.offset != 7 || !slices.Equal(records.offsets, []int64{0, 2, 6}) || !slices.Equal(records.millis, []int64{1000, 1002, 5000}) {
			t.Errorf("before %x: offsets %v, times %v, then %v and %v", c.tail, records.offsets, records.millis, d.next, err)
		}
	}
}

func TestGarbledBatchesGiveErrors(t *testing.T) {
	random, failed := rand.New(rand.NewPCG(3, 4)), 0
	for range 3000 {
		data := encodeBatch(0, 0, 0, 1, 2)
		for range 2 {
			data[batchAttributesAt+random.IntN(len(data)-batchAttributesAt)] = byte(random.Uint32())
		}
		_, records, err := scanAll(sealed(data))
		if err != nil {
			failed++
		}
		for _, encoded := range records.headers {
			if text := new(headerWriter).object(encoded).AppendJSON(nil); text[0] != '{' {
				t.Fatalf("the headers %x are %s", encoded, text)
			}
		}
	}
	if failed == 0 {
		t.Error("no batch was refused")
	}
}
