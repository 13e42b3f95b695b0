package state

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// An exported entry is its fields, as a stored one has them. A multiset is always whole: the number
// of its keys, and each with its count. It may end with a byte string, which is empty or repeats the key.
// A node that has yet to be upgraded wants that of all entries if any has a long key, and otherwise of none.

// portableField is a field whose values can go to another process.
type portableField interface {
	export(record []byte, slot int32) []byte
	adopt(slot int32, d *wire.Decoder)
}

// Export returns the fields of some entries of a table that is in no Set.
func (t *Table) Export(slots []int32) vector.Bytes {
	entries, fields := vector.MakeBytes(len(slots), 0), t.portableFields()
	repeatsKeys := slices.ContainsFunc(slots, func(slot int32) bool { return len(t.Key(slot)) >= maxCellWidth })
	for _, slot := range slots {
		for _, f := range fields {
			entries.Data = f.export(entries.Data, slot)
		}
		if repeatsKeys {
			entries.Data = wire.AppendBytes(entries.Data, t.Key(slot))
		}
		entries.EndRow()
	}
	return entries
}

// Import gives some new slots what a table with the same fields has exported.
func (t *Table) Import(slots []int32, entries vector.Bytes) error {
	fields := t.portableFields()
	for i, slot := range slots {
		d := wire.NewDecoder(entries.At(i))
		for _, f := range fields {
			f.adopt(slot, &d)
		}
		if d.Len() > 0 {
			if key := d.Bytes(); len(key) > 0 && !bytes.Equal(key, t.Key(slot)) {
				d.Fail()
			}
		}
		if err := d.End(); err != nil {
			return err
		}
	}
	return nil
}

// portableFields leaves out those of the keys, since two tables need not both have met a long one.
func (t *Table) portableFields() (fields []portableField) {
	for _, f := range t.slots.fields {
		if f != field(&t.keys) && f != field(t.keys.long) {
			fields = append(fields, f.(portableField))
		}
	}
	return fields
}

func (c *Column[T]) export(record []byte, slot int32) []byte {
	return c.codec.made().append(record, &c.Values[slot])
}

func (c *Column[T]) adopt(slot int32, d *wire.Decoder) { c.codec.made().read(d, &c.Values[slot]) }

func (l *Lists[T]) export(record []byte, slot int32) []byte {
	list := l.Get(slot)
	return l.codec.made().appendAll(wire.AppendInt(record, len(list)), list)
}

func (l *Lists[T]) adopt(slot int32, d *wire.Decoder) {
	l.codec.made().readAll(d, l.Resize(slot, d.Count()))
}

func (m *Multisets) export(record []byte, slot int32) []byte {
	record = wire.AppendInt(record, m.Len(slot))
	m.Each(slot, func(key []byte, count int64) { record = wire.AppendInt(wire.AppendBytes(record, key), count) })
	return record
}

func (m *Multisets) adopt(slot int32, d *wire.Decoder) {
	for range d.Count() {
		if key, count := d.Bytes(), d.Int(); count != 0 {
			m.Add(slot, key, count)
		}
	}
}

// made returns the codec, which a field that is not stored has yet to make.
func (c *codec[T]) made() codec[T] {
	if *c == nil {
		*c = newCodec[T]()
	}
	return *c
}
