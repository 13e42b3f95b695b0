package state

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// A timer is stored in its entry: a zero byte if it waits for nothing, or else a byte
// of one and the time as a signed varint.
//
// So that cold entries can be found by time, the field's own space has a hint for each
// timer. Its key is the time, big-endian with the sign bit flipped, and then the entry's
// key. Its value is empty. A hint is not deleted when its timer moves or goes, so it
// only says where to look. Stale hints go together once no timer is as early.
const timeWidth = 8

// pageHints is how many of its hints a share reads at once.
const pageHints = 1024

func appendHint(hint []byte, time int64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(hint, uint64(time^math.MinInt64)), key...)
}

func timeOf(hint []byte) int64 { return int64(binary.BigEndian.Uint64(hint)) ^ math.MinInt64 }

// lower returns the lesser of two hints, where nil is above all.
func lower(a, b []byte) []byte {
	if a == nil || b != nil && bytes.Compare(b, a) < 0 {
		return b
	}
	return a
}

func (*Timers) prepare() string { return "timer" }

func (t *Timers) snapshot(s *snapshot) encoder {
	keys, times, flags := s.keys, gather(t.times.Values, s.slots), gather(t.flags.Values, s.slots)
	s.size += sizeOf(times) + sizeOf(flags)
	fresh, keyBytes := 0, 0
	for i, slot := range s.slots {
		if flags[i] == armed {
			t.flags.Values[slot] |= hinted
			fresh, keyBytes = fresh+1, keyBytes+len(keys.At(i))
		}
	}
	if fresh > 0 {
		s.write(t.hints.part, func() run {
			hints := vector.MakeBytes(fresh, fresh*timeWidth+keyBytes)
			for i, time := range times {
				if flags[i] == armed {
					hints.Data = appendHint(hints.Data, time, keys.At(i))
					hints.EndRow()
				}
			}
			return run{keys: hints, value: func(record []byte, _ int32) ([]byte, bool) { return record, true }}
		})
	}
	return func(record []byte, i int32) []byte {
		if record = wire.AppendBool(record, flags[i] != 0); flags[i] == 0 {
			return record
		}
		return wire.AppendInt(record, times[i])
	}
}

func (t *Timers) decode(slot int32, d *wire.Decoder) {
	if d.Bool() {
		t.Set(slot, d.Int())
		t.flags.Values[slot] |= hinted
	}
}

// trimHints deletes the hints of the table's i-th timer that are below every share's
// timers.
func (t *Tables) trimHints(all *edits, i int) {
	var floor []byte
	for _, b := range t.shares {
		floor = lower(floor, b.timers[i].floorInMemory())
		if _, isCold := b.timers[i].horizon(); isCold {
			floor = lower(floor, b.timers[i].cursor)
		}
	}
	hints := t.shares[0].timers[i].hints
	if hints.floor != nil && (floor == nil || bytes.Compare(hints.floor, floor) < 0) {
		all.deleteRange(hints.part, hints.floor, floor)
	}
	hints.floor = floor
}

// floorInMemory returns a bound at or below the hints of the timers in memory, or nil
// if there are none. It is exact if the earliest are few, as they are while a cold window
// closes, so that a restart does not read the hints of the closed part again.
func (t *Timers) floorInMemory() (floor []byte) {
	time, ok := t.nextInMemory()
	if !ok {
		return nil
	}
	visits := 0
	for slot := range t.queue.earliest(time) {
		if visits++; visits > 2*pageHints {
			return appendHint(nil, time, nil)
		}
		if key := t.backing.table.Key(slot); t.waitsFor(slot, time) && (floor == nil || bytes.Compare(key, floor[timeWidth:]) < 0) {
			floor = appendHint(floor[:0], time, key)
		}
	}
	return floor
}

// horizon returns a time before which none of the share's cold entries is due, or false
// if none ever is.
func (t *Timers) horizon() (time int64, isCold bool) {
	if t.cursor == nil || t.backing.tables.cold.Load() == 0 {
		t.cursor = nil
		return 0, false
	}
	return timeOf(t.cursor), true
}

// readHints moves the cursor over a page of the share's hints, and loads their entries.
func (t *Timers) readHints() {
	b, set, from := t.backing, t.backing.tables.set, t.cursor
	keys, page := vector.MakeBytes(0, 0), min(pageHints, t.allowance())
	t.cursor = nil
	set.fail(set.reader.Scan(set.space(t.hints.part), from, nil, func(hint, _ []byte) bool {
		switch {
		case len(hint) < timeWidth:
			set.fail(wire.ErrMalformed)
		case b.tables.config.Owner(hint[timeWidth:]) != b.worker:
		case keys.Len() == page:
			t.cursor = bytes.Clone(hint)
		default:
			keys.Append(hint[timeWidth:])
		}
		return t.cursor == nil
	}))
	// Stale hints must not fill memory with entries that the cursor has yet to reach.
	b.load(HashKeys(keys), func(slot int32) bool {
		time, ok := t.At(slot)
		return ok && (t.cursor == nil || time <= timeOf(t.cursor))
	})
}

// rewind moves the cursor back to the timers that are about to be evicted, and no
// further, or a window that closes between evictions would be read again after each.
func (t *Timers) rewind() {
	var hint []byte
	for i, flags := range t.flags.Values {
		slot, time := int32(i), t.times.Values[i]
		if flags == 0 || t.backing.ledger.is(slot, changed) || t.cursor != nil && time > timeOf(t.cursor) {
			continue
		}
		if hint = appendHint(hint[:0], time, t.backing.table.Key(slot)); t.cursor == nil || bytes.Compare(hint, t.cursor) < 0 {
			t.cursor, hint = hint, nil
		}
	}
}
