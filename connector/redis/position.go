package redis

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// entryID is milliseconds, unless its producer has chosen otherwise, and a sequence number.
type entryID struct{ millis, sequence uint64 }

func parseID(text []byte) (id entryID, ok bool) {
	millis, sequence, _ := bytes.Cut(text, []byte("-"))
	var first, second error
	id.millis, first = strconv.ParseUint(string(millis), 10, 64)
	id.sequence, second = strconv.ParseUint(string(sequence), 10, 64)
	return id, first == nil && second == nil
}

func (id entryID) appendTo(text []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(text, id.millis, 10), '-'), id.sequence, 10)
}

func (id entryID) String() string { return string(id.appendTo(nil)) }

func (id entryID) isAfter(other entryID) bool {
	return cmp.Or(cmp.Compare(id.millis, other.millis), cmp.Compare(id.sequence, other.sequence)) > 0
}

// previous returns the highest id that is lower.
func (id entryID) previous() entryID {
	if id.sequence > 0 {
		return entryID{id.millis, id.sequence - 1}
	} else if id.millis > 0 {
		return entryID{id.millis - 1, math.MaxUint64}
	}
	return id
}

// offset follows the order of ids. It keeps those apart that Redis makes, and those of producers
// who count in either half, or who use a finer clock.
func (id entryID) offset() int64 {
	const sequenceBits, half = 21, math.MaxInt64 / 2
	switch {
	case id.sequence == math.MaxUint64:
		return entryID{min(id.millis, half) + 1, 0}.offset() - 1
	case id.millis < 1<<(63-sequenceBits)-1:
		return int64(min(id.millis<<sequenceBits+min(id.sequence, half), math.MaxInt64))
	}
	return int64(min(id.millis, half) + min(id.sequence, half))
}

// stamp returns when an entry was added, in microseconds, or 0 if its id is no time of this century.
func (id entryID) stamp() int64 {
	const year2000, year2100 = 946_684_800_000, 4_102_444_800_000
	if id.millis < year2000 || id.millis >= year2100 {
		return 0
	}
	return int64(id.millis) * 1000
}

// position is a place in a stream. As a connector.Position it is a stored format: the id, a space and the rank.
type position struct {
	// id is that of the last entry before it.
	id entryID
	// rank is how many of all the entries that were ever added are not after it.
	rank int64
}

func (p position) encode() connector.Position {
	return connector.Position(p.id.String() + " " + strconv.FormatInt(p.rank, 10))
}

func parsePosition(text connector.Position) (p position, err error) {
	if _, err := fmt.Sscanf(string(text), "%d-%d %d", &p.id.millis, &p.id.sequence, &p.rank); err != nil {
		return p, sql.Errorf(sql.InvalidParameterValue, "invalid position in a Redis stream: %q", text)
	}
	return p, nil
}
