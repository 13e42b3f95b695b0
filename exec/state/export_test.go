package state

import (
	"errors"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// counters returns a table with a column, which has met some keys, and the slot of the last.
func counters(keys ...string) (*Table, *Column[int64], []int32) {
	table, all := NewTable(), vector.MakeBytes(0, 0)
	column := NewColumn[int64](table.Slots())
	for _, key := range keys {
		all.Append([]byte(key))
	}
	slots, _ := table.Open(HashKeys(all), vector.Sequence(len(keys)))
	return table, column, slots[len(slots)-1:]
}

func TestExportDoesNotDependOnLongKeys(t *testing.T) {
	long := strings.Repeat("k", maxCellWidth)
	for name, c := range map[string]struct{ from, to []string }{
		"only the exporter has one": {[]string{long, "k"}, []string{"k"}},
		"only the importer has one": {[]string{"k"}, []string{long, "k"}},
		"the entry has one":         {[]string{long}, []string{long}},
	} {
		from, sent, fromSlots := counters(c.from...)
		to, got, toSlots := counters(c.to...)
		sent.Values[fromSlots[0]] = 7
		if err := to.Import(toSlots, from.Export(fromSlots)); err != nil || got.Values[toSlots[0]] != 7 {
			t.Errorf("%s: got %d, %v", name, got.Values[toSlots[0]], err)
		}
	}
}

func TestImportTakesAnEntryThatRepeatsItsKey(t *testing.T) {
	for tail, want := range map[string]error{"": nil, "k": nil, "other": wire.ErrMalformed} {
		table, _, slots := counters("k")
		entries := vector.MakeBytes(1, 0)
		entries.Append(wire.AppendBytes(wire.AppendInt(nil, 7), tail))
		if err := table.Import(slots, entries); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", tail, err, want)
		}
	}
}

// Earlier releases take the list of long keys, if their table has one, for its last field.
func TestExportSuitsEarlierReleases(t *testing.T) {
	long := strings.Repeat("k", maxCellWidth)
	for _, keys := range [][]string{{"k"}, {long[1:]}, {long}, {"k", long}} {
		from, _, _ := counters(keys...)
		to, _, _ := counters(keys...)
		entries, fields := from.Export(from.All()), to.portableFields()
		if to.keys.long != nil {
			fields = append(fields, to.keys.long)
		}
		for i, slot := range to.All() {
			d := wire.NewDecoder(entries.At(i))
			for _, f := range fields {
				f.adopt(slot, &d)
			}
			if err := d.End(); err != nil || string(to.Key(slot)) != keys[i] {
				t.Errorf("entry %d of %q: got %q, %v", i, keys, to.Key(slot), err)
			}
		}
	}
}
