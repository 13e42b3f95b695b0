package state

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// A small multiset is stored in its entry: a zero byte, the number of elements, and
// for each its length, its bytes and its count. The numbers are signed varints.
//
// A large one is spread, so that a checkpoint writes only the elements that changed.
// Its entry has a byte of one, and the field's own space has a key for each element:
// the length of the entry's key, that key, and the element. The value is the count.
//
// The two sizes are apart so that a set does not keep changing its form.
const (
	spreadAbove = 128
	inlineBelow = 32
)

func (*Multisets) prepare() string { return "multiset" }

func (m *Multisets) appendPrefix(key []byte, slot int32) []byte {
	return wire.AppendBytes(key, m.backing.table.Key(slot))
}

// successor returns the least key after all that have a prefix, or nil if none is.
func successor(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(bytes.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return nil
}

// unspread has the next Cut delete a set's stored elements, if it has any.
func (m *Multisets) unspread(slot int32) {
	if set := &m.sets.Values[slot]; set.spread {
		set.spread, m.dropped = false, append(m.dropped, m.appendPrefix(nil, slot))
	}
}

func (m *Multisets) snapshot(s *snapshot) encoder {
	var (
		fields, elements = vector.MakeBytes(len(s.slots), 0), vector.MakeBytes(0, 0)
		counts           []int64
		spent            []int32
	)
	for _, slot := range s.slots {
		set := &m.sets.Values[slot]
		write := func(key []byte, count int64) {
			elements.Data = append(m.appendPrefix(elements.Data, slot), key...)
			elements.EndRow()
			counts = append(counts, count)
		}
		switch {
		case set.size < inlineBelow:
			m.unspread(slot)
		case set.spread:
			m.trees.walk(set.changes, func(at link) { write(m.trees.key(at), m.trees.count(set.root, m.trees.key(at))) })
		case set.size > spreadAbove:
			set.spread = true
			m.Each(slot, write)
		}
		spent, set.changes = m.trees.appendSlots(spent, set.changes), 0
		fields.Data = m.appendField(fields.Data, slot)
		fields.EndRow()
	}
	m.trees.pool.Free(spent)
	for _, prefix := range m.dropped {
		s.deleteRange(m.part, prefix, successor(prefix))
	}
	if m.dropped = nil; len(counts) > 0 {
		s.write(m.part, func() run {
			return run{keys: elements, value: func(record []byte, i int32) ([]byte, bool) {
				return wire.AppendInt(record, counts[i]), counts[i] != 0
			}}
		})
	}
	s.size += sizeOfBytes(fields) + sizeOfBytes(elements) + sizeOf(counts)
	return func(record []byte, i int32) []byte { return append(record, fields.At(int(i))...) }
}

func (m *Multisets) appendField(record []byte, slot int32) []byte {
	set := m.sets.Values[slot]
	if record = wire.AppendBool(record, set.spread); set.spread {
		return record
	}
	record = wire.AppendInt(record, set.size)
	m.Each(slot, func(key []byte, count int64) { record = wire.AppendInt(wire.AppendBytes(record, key), count) })
	return record
}

func (m *Multisets) decode(slot int32, d *wire.Decoder) {
	if d.Bool() {
		m.sets.Values[slot].spread = true
		return
	}
	for range d.Count() {
		m.decodeElement(slot, d.Bytes(), d)
	}
}

func (m *Multisets) decodeElement(slot int32, key []byte, d *wire.Decoder) {
	if count := d.Int(); count != 0 {
		m.Add(slot, key, count)
	} else {
		d.Fail()
	}
}

// fetchElements completes a set that has just been decoded.
func (m *Multisets) fetchElements(slot int32) error {
	set := &m.sets.Values[slot]
	if !set.spread {
		return nil
	}
	set.spread = false // these are no changes
	var d wire.Decoder
	owner, prefix := m.backing.tables.set, m.appendPrefix(nil, slot)
	err := owner.reader.Scan(owner.space(m.part), prefix, successor(prefix), func(key, value []byte) bool {
		d = wire.NewDecoder(value)
		m.decodeElement(slot, key[len(prefix):], &d)
		return d.End() == nil
	})
	if set.spread = true; err != nil {
		return err
	}
	return d.Err()
}
