package state

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// A summary is a record of package wire:
//
//	the version, 1
//	the layout, as text
//	each value, as its codec writes it
//	for each table: the number of entries, their mean size, how many that is the mean
//	of, and the floor of each side space, which is empty if there is none
const summaryVersion = 1

// maxBytes is more than a table ever has or writes, and leaves room to add to it.
const maxBytes = 1 << 62

// value is a container that is stored in the summary.
type value struct {
	format string
	append func(record []byte) []byte
	read   func(d *wire.Decoder)
}

// NewValue adds to a set one value that all workers share, such as a watermark. T is
// limited as for NewColumn.
func NewValue[T any](s *Set, name string, initial T) *T {
	v, codec := &initial, newCodec[T]()
	s.values = append(s.values, value{
		format: name + " " + codec.String(),
		append: func(record []byte) []byte { return codec.append(record, v) },
		read:   func(d *wire.Decoder) { codec.read(d, v) },
	})
	return v
}

// layout names the containers, their spaces and the formats of their fields.
func (s *Set) layout() string { return s.layoutWith(s.tables) }

func (s *Set) layoutWith(tables []*Tables) string {
	var items []string
	for _, v := range s.values {
		items = append(items, v.format)
	}
	for _, t := range tables {
		item := fmt.Sprintf("%s@%d", t.config.Name, t.part)
		for _, side := range t.sides {
			item += fmt.Sprintf("+%d", side.part)
		}
		items = append(items, item+" "+strings.Join(t.formats, ","))
	}
	return strings.Join(items, "; ")
}

// Fits reports whether Restore can take the summary of another set.
func (s *Set) Fits(other *Set) bool { return s.layout() == other.layout() }

func (s *Set) summary() []byte {
	record := wire.AppendBytes(wire.AppendInt(nil, summaryVersion), s.layout())
	for _, v := range s.values {
		record = v.append(record)
	}
	for _, t := range s.tables {
		record = wire.AppendInt(wire.AppendInt(wire.AppendInt(record, t.usage().Rows), t.entrySize), t.copies)
		for _, side := range t.sides {
			record = wire.AppendBytes(record, side.floor)
		}
	}
	return record
}

// Restore gives a set whose containers are all made, and still empty, the state of a
// committed Cut. The number of workers may differ. It reads nothing: every entry is
// cold. After an error the set is only good for Discard.
func (s *Set) Restore(summary []byte, r storage.Reader) error {
	d := wire.NewDecoder(summary)
	if version := d.Int(); d.Err() == nil && version != summaryVersion {
		return fmt.Errorf("operator state has format %d, and this build reads format %d", version, summaryVersion)
	}
	layout, stored := string(d.Bytes()), s.tables
	for len(stored) > 0 && stored[len(stored)-1].config.Optional && layout != s.layoutWith(stored) {
		stored = stored[:len(stored)-1]
	}
	if d.Err() == nil && layout != s.layoutWith(stored) {
		return fmt.Errorf("operator state is laid out as %q, and the plan needs %q", layout, s.layout())
	}
	for _, v := range s.values {
		v.read(&d)
	}
	for _, t := range stored {
		t.restore(&d)
	}
	for _, t := range s.tables[len(stored):] {
		for _, b := range t.shares {
			b.startTracking()
		}
	}
	if err := d.End(); err != nil {
		return fmt.Errorf("restoring operator state: %w", err)
	}
	s.reader, s.isStored = r, true
	return nil
}

func (t *Tables) restore(d *wire.Decoder) {
	cold := d.Int()
	t.cold.Store(cold)
	t.preloading, t.entrySize, t.copies = true, d.Int(), d.Int()
	// Their products say whether the entries fit in memory, and how large the next mean is.
	entries := max(cold, t.copies)
	if min(cold, t.entrySize, t.copies) < 0 || entries > 0 && (t.entrySize == 0 || entries > maxBytes/t.entrySize) {
		d.Fail()
	}
	for _, side := range t.sides {
		if floor := d.Bytes(); len(floor) >= timeWidth {
			side.floor = bytes.Clone(floor)
		} else if len(floor) > 0 {
			d.Fail()
		}
	}
	for _, b := range t.shares {
		b.startTracking()
		for _, timers := range b.timers {
			timers.cursor = timers.hints.floor
		}
	}
}
