package redis

import (
	"math"
	"testing"
)

func TestOffsetsFollowTheOrderOfIDs(t *testing.T) {
	for name, ids := range map[string][]entryID{
		"made by Redis":   {{0, 0}, {1738314000000, 0}, {1738314000000, 1}, {1738314000000, 99999}, {1738314000001, 0}, {1738314000002, 0}},
		"counted first":   {{0, 0}, {1, 0}, {2, 0}, {1 << 40, 0}},
		"counted second":  {{0, 0}, {0, 1}, {0, 1 << 22}, {0, 1 << 50}},
		"in nanoseconds":  {{0, 0}, {1738314000000000000, 0}, {1738314000000000001, 0}},
		"in microseconds": {{0, 0}, {1738314000000000, 0}, {1738314000000001, 0}},
	} {
		for i, id := range ids[1:] {
			if before := id.previous(); ids[i].offset() > before.offset() || before.offset() >= id.offset() || !id.isAfter(before) {
				t.Errorf("%s: %v, %v and %v have the offsets %d, %d and %d", name, ids[i], before, id, ids[i].offset(), before.offset(), id.offset())
			}
		}
	}
	if highest := (entryID{math.MaxUint64, math.MaxUint64}); highest.offset() < 0 {
		t.Error("the highest id has a negative offset")
	}
}

func TestStoredPosition(t *testing.T) {
	const stored = "1738314000000-18446744073709551615 42"
	want := position{entryID{1738314000000, math.MaxUint64}, 42}
	if got, err := parsePosition(stored); got != want || err != nil || want.encode() != stored {
		t.Errorf("got %v, %v and %q", got, err, want.encode())
	}
}

func TestReplyThatIsCutShort(t *testing.T) {
	const whole = "*3\r\n$2\r\n\r\n\r\n:12\r\n*2\r\n$-1\r\n+OK\r\n"
	for size := range len(whole) + 1 {
		r := reply{data: []byte(whole[:size])}
		if r.skip(); (r.err == nil) != (size == len(whole)) {
			t.Errorf("%q: %v", whole[:size], r.err)
		}
	}
}
