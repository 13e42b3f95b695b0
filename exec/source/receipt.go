package source

import (
	"fmt"
	"math"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/wire"
)

// receipt is all that determines a Take, given the ledger before it and the input.
type receipt struct {
	now int64
	// before and after are the source's watermark around the items. They depend on
	// which partitions were idle, which a replay cannot tell.
	before, after int64
	ended         bool
	// appeared names the partitions that the Take added to the ledger.
	appeared []string
	items    []item
}

// item is a portion that was taken, or the end of a partition, or both.
type item struct {
	partition int
	// The records are [from, to) of the partition. Only their number is stored.
	from, to int64
	last     bool
	// clock is the time at which the records were completed.
	clock int64
	sum   uint32
	// These are for a log: where it goes on, and the records themselves in place of their sum.
	after  place
	copied []byte
}

// needsInput reports whether a replay has to read the item's records again.
func (it item) needsInput() bool { return it.from < it.to && it.copied == nil }

// The versions of a receipt.
const plainReceipt, logReceipt = 1, 2

// encode returns a stored format, of wire fields. Differences wrap around.
//
//	version, now, before, after - before, ended
//	the number of partitions that appeared, and the name of each
//	the number of items
//	for each: the partition's number in the ledger, last, the number of records,
//	          and if there are any, now - clock and their checksum;
//	          in a logReceipt also the position and offset after them, and their copy or nothing
func (r *receipt) encode() []byte {
	version, size := plainReceipt, 32
	for _, it := range r.items {
		if size += 32 + len(it.after.start) + len(it.copied); it.after.start != "" {
			version = logReceipt
		}
	}
	b := wire.AppendInt(make([]byte, 0, size), version)
	b = wire.AppendInt(wire.AppendInt(wire.AppendInt(b, r.now), r.before), r.after-r.before)
	b = wire.AppendInt(wire.AppendBool(b, r.ended), len(r.appeared))
	for _, name := range r.appeared {
		b = wire.AppendBytes(b, name)
	}
	b = wire.AppendInt(b, len(r.items))
	for _, it := range r.items {
		b = wire.AppendInt(wire.AppendBool(wire.AppendInt(b, it.partition), it.last), it.to-it.from)
		if it.to > it.from {
			b = wire.AppendInt(wire.AppendInt(b, r.now-it.clock), it.sum)
		}
		if version == logReceipt {
			b = wire.AppendBytes(wire.AppendInt(wire.AppendBytes(b, it.after.start), it.after.read), it.copied)
		}
	}
	return b
}

// decodeReceipts decodes the receipts that follow a ledger.
func decodeReceipts(encoded [][]byte, l *ledger) ([]receipt, error) {
	taken, ended := make([]int64, len(l.accounts)), map[int]bool{}
	for i := range taken {
		taken[i], ended[i] = l.taken(i), l.hasEnded(i)
	}
	receipts := make([]receipt, len(encoded))
	for i := range receipts {
		r, d := &receipts[i], wire.NewDecoder(encoded[i])
		version := d.Int()
		if version != plainReceipt && version != logReceipt {
			d.Fail()
		}
		r.now, r.before = d.Int(), d.Int()
		r.after, r.ended = r.before+d.Int(), d.Bool()
		for range d.Count() {
			r.appeared, taken = append(r.appeared, string(d.Bytes())), append(taken, 0)
		}
		for range d.Count() {
			partition, last, records := d.Int(), d.Bool(), d.Int()
			if partition < 0 || partition >= int64(len(taken)) || records < 0 || records > math.MaxInt32 {
				d.Fail()
				break
			}
			it := item{partition: int(partition), from: taken[partition], to: taken[partition] + records, last: last}
			if records > 0 {
				it.clock, it.sum = r.now-d.Int(), uint32(d.Int())
			}
			if version == logReceipt {
				it.after = place{connector.Position(d.Bytes()), d.Int(), it.to}
				if copied := d.Bytes(); len(copied) > 0 {
					it.copied = copied
				}
			}
			if ended[it.partition] && records > 0 || it.copied != nil && it.after.start == "" {
				d.Fail()
			}
			r.items, taken[partition] = append(r.items, it), it.to
			ended[it.partition] = ended[it.partition] || last
		}
		if err := d.End(); err != nil {
			return nil, fmt.Errorf("the receipt of a source: %w", err)
		}
	}
	return receipts, nil
}
