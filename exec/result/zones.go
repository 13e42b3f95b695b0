package result

import (
	"maps"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// A log that only grows is cut into zones by the numbers of its rows, which never change. The
// first reader that wants a range of times, or a key, sums up each zone, and later ones pass
// over those that cannot have it. Writers do nothing for this, and nothing of it is stored.

const (
	zoneRows = segmentRows
	// filterWords gives a key 16 bits, with which one zone in a thousand is read in vain.
	filterWords = zoneRows / 4
	// maxZoneBytes bounds the summaries of one relation. Zones without one are read.
	maxZoneBytes = 64 << 20
	// maxFilteredKeys is how many keys can be wanted before reading costs less than asking.
	maxFilteredKeys = 256
	// keyColumns stands for the key where a column is named.
	keyColumns = -1
)

// zones is shared by all versions of a relation.
type zones struct {
	bytes atomic.Int64

	mu        sync.Mutex
	summaries map[zoneColumn]summary
	// first is the earliest zone that has not expired.
	first int64
}

type zoneColumn struct {
	zone   int64
	column int
}

// summary has the range of a column's times, or else a Bloom filter of the keys.
type summary struct {
	least, greatest int64
	filter          *[filterWords]uint64
}

func (s summary) size() int64 {
	if s.filter != nil {
		return 64 + 8*filterWords
	}
	return 64
}

// probes returns the words of a filter that a hash has bits in, and those bits.
func probes(hash uint64) (words [2]int, masks [2]uint64) {
	for i := range words {
		words[i] = int(hash >> 32 % filterWords)
		for shift := 0; shift < 30; shift += 6 {
			masks[i] |= 1 << (hash >> shift & 63)
		}
		hash = bits.RotateLeft64(hash*0x9e3779b97f4a7c15, 32)
	}
	return words, masks
}

func (s summary) mayHave(hash uint64) bool {
	words, masks := probes(hash)
	return s.filter[words[0]]&masks[0] == masks[0] && s.filter[words[1]]&masks[1] == masks[1]
}

func (z *zones) get(at zoneColumn) (s summary, known bool) {
	z.mu.Lock()
	defer z.mu.Unlock()
	s, known = z.summaries[at]
	return s, known
}

func (z *zones) put(at zoneColumn, s summary) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if _, known := z.summaries[at]; known || at.zone < z.first {
		return
	}
	if z.summaries == nil {
		z.summaries = map[zoneColumn]summary{}
	}
	z.summaries[at] = s
	z.bytes.Add(s.size())
}

func (z *zones) forgetBefore(zone int64) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if zone <= z.first {
		return
	}
	z.first = zone
	maps.DeleteFunc(z.summaries, func(at zoneColumn, s summary) bool {
		if at.zone < zone {
			z.bytes.Add(-s.size())
		}
		return at.zone < zone
	})
}

// zoneScan reads the wanted rows of a log.
type zoneScan struct {
	rows    Rows
	columns []int
	Selection
	// keys has the wanted ones encoded, and hashes their hashes.
	keys   map[string]bool
	hashes []uint64

	// row is the first after those of the cursor, which is nil between zones.
	row    int64
	cursor *Cursor
}

// newZoneScan returns nil if zones are of no use to a selection.
func (r Rows) newZoneScan(columns []int, s Selection) *zoneScan {
	z := &zoneScan{rows: r, columns: columns, Selection: s, row: r.log.first}
	z.Ranges = slices.DeleteFunc(slices.Clone(s.Ranges), func(wanted vector.Range) bool {
		kind := r.Types[wanted.Column].Kind
		return !kind.IsTimestamp() && kind != sql.Date || !slices.Contains(columns, wanted.Column)
	})
	if s.Key != nil && s.Key[0].Len() <= maxFilteredKeys {
		keys := vector.EncodeKeys(s.Key, s.Key[0].Len())
		z.keys = map[string]bool{}
		for i := range keys.Len() {
			z.keys[string(keys.At(i))], z.hashes = true, append(z.hashes, xxh3.Hash(keys.At(i)))
		}
	} else if len(z.Ranges) == 0 {
		return nil
	}
	r.zones.forgetBefore(r.log.first / zoneRows)
	return z
}

func (z *zoneScan) next() (*vector.Batch, error) {
	for {
		if z.cursor != nil {
			if b, err := z.cursor.Next(); err != nil {
				return nil, err
			} else if b != nil {
				return z.wanted(b), nil
			}
		}
		from, zone := z.row, z.row/zoneRows
		if z.cursor, z.row = nil, min(z.rows.log.end, (zone+1)*zoneRows); from >= z.rows.log.end {
			return nil, nil
		}
		skip, worked, err := false, false, error(nil)
		if z.row-from == zoneRows {
			skip, worked, err = z.canSkip(zone)
		}
		switch {
		case err != nil:
			return nil, err
		case !skip:
			z.cursor = z.rows.Scan(z.columns, wire.NumberKey(from))
			z.cursor.until = z.row
		case worked:
			return vector.NewBatch(nil, 0), nil
		}
	}
}

// canSkip reports whether a whole zone has no wanted row, and whether it was read to find out.
func (z *zoneScan) canSkip(zone int64) (skip, worked bool, err error) {
	summaryOf := func(column int) (s summary, known bool) {
		at := zoneColumn{zone, column}
		if s, known = z.rows.zones.get(at); !known && z.rows.zones.bytes.Load() < maxZoneBytes && err == nil {
			s, err = z.summarize(at)
			if worked, known = true, err == nil; known {
				z.rows.zones.put(at, s)
			}
		}
		return s, known
	}
	for _, wanted := range z.Ranges {
		if s, known := summaryOf(wanted.Column); known && (s.greatest < wanted.Least || s.least > wanted.Greatest) {
			return true, worked, nil
		}
	}
	// A range of times leaves few zones, whose keys are not worth summing up.
	if z.keys != nil && len(z.Ranges) == 0 {
		s, known := summaryOf(keyColumns)
		skip = known && !slices.ContainsFunc(z.hashes, s.mayHave)
	}
	return skip, worked, err
}

func (z *zoneScan) summarize(at zoneColumn) (s summary, _ error) {
	columns := []int{at.column}
	if s.least, s.greatest = timesOf(nil, 0); at.column == keyColumns {
		columns, s.filter = z.KeyColumns, new([filterWords]uint64)
	}
	// Rows that have expired are still there for earlier versions.
	c := z.rows.Scan(columns, wire.NumberKey(at.zone*zoneRows))
	for c.read, c.until = columns, (at.zone+1)*zoneRows; ; {
		b, err := c.Next()
		if b == nil {
			return s, err
		}
		if s.filter == nil {
			least, greatest := timesOf([]*vector.Batch{b}, 0)
			s.least, s.greatest = min(s.least, least), max(s.greatest, greatest)
			continue
		}
		keys := vector.EncodeKeys(b.Columns, b.Len)
		for row := range b.Len {
			words, masks := probes(xxh3.Hash(keys.At(row)))
			s.filter[words[0]] |= masks[0]
			s.filter[words[1]] |= masks[1]
		}
	}
}

// wanted leaves out all other rows, so that what a query sees does not depend on the zones.
func (z *zoneScan) wanted(b *vector.Batch) *vector.Batch {
	rows := vector.Sequence(b.Len)
	for _, r := range z.Ranges {
		v := b.Columns[slices.Index(z.columns, r.Column)]
		times := v.Ints()
		rows = slices.DeleteFunc(rows, func(row int32) bool { return times[row] < r.Least || times[row] > r.Greatest || v.IsNull(int(row)) })
	}
	if len(rows) < b.Len {
		b = b.Select(rows).Dense()
	}
	if z.keys == nil {
		return b
	}
	key := make([]*vector.Vector, len(z.KeyColumns))
	for i, column := range z.KeyColumns {
		key[i] = b.Columns[slices.Index(z.columns, column)]
	}
	keys := vector.EncodeKeys(key, b.Len)
	return b.Select(slices.DeleteFunc(vector.Sequence(b.Len), func(row int32) bool { return !z.keys[string(keys.At(int(row)))] })).Dense()
}
