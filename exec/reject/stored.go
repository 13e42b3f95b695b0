package reject

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// Each queue has a space of its object, in which an entry's key is its number in eight
// big-endian bytes.

// AppendTo adds the entry's fields to a record, in their order.
func (e Entry) AppendTo(record []byte) []byte {
	record = wire.AppendInt(record, e.At)
	for _, text := range []string{e.Object, e.Kind, e.Place, e.Reason, e.Record} {
		record = wire.AppendBytes(record, text)
	}
	return record
}

// ReadEntry reads what AppendTo wrote.
func ReadEntry(d *wire.Decoder) Entry {
	text := func() string { return string(d.Bytes()) }
	return Entry{d.Int(), text(), text(), text(), text(), text(), false}
}

// Cut returns the sections that store what has changed since it was last called.
func (l *Log) Cut(object uint64) (sections []storage.Section) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range l.queues {
		q := &l.queues[part]
		first, from, end := q.first, max(q.first, q.storedEnd), q.first+uint64(len(q.entries))
		if first == q.storedFirst && end == q.storedEnd {
			continue
		}
		added := slices.Clone(q.entries[from-first:])
		q.storedFirst, q.storedEnd = first, end
		sections = append(sections, storage.Section{
			Space: storage.Space{Object: object, Part: uint32(part)},
			Write: func(w storage.Writer) error {
				if first > 0 {
					w.DeleteRange(nil, wire.NumberKey(first))
				}
				for i, e := range added {
					w.Set(wire.NumberKey(from+uint64(i)), e.AppendTo(nil))
				}
				return nil
			},
		})
	}
	return sections
}

// Restore fills an empty log from a checkpoint.
func (l *Log) Restore(object uint64, disk storage.Reader) error {
	for part := range l.queues {
		var malformed error
		q := &l.queues[part]
		err := disk.Scan(storage.Space{Object: object, Part: uint32(part)}, nil, nil, func(key, value []byte) bool {
			if len(key) != 8 {
				malformed = wire.ErrMalformed
				return false
			}
			d := wire.NewDecoder(value)
			q.add(ReadEntry(&d).Short())
			q.storedEnd, malformed = binary.BigEndian.Uint64(key)+1, d.End()
			return malformed == nil
		})
		if err := cmp.Or(err, malformed); err != nil {
			return err
		}
		q.first = q.storedEnd - uint64(len(q.entries))
		q.storedFirst = q.first
	}
	return nil
}
