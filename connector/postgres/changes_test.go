package postgres

import (
	"reflect"
	"testing"
)

func TestTuple(t *testing.T) {
	const row = "\x00\x04" + "t\x00\x00\x00\x02hi" + "n" + "u" + "t\x00\x00\x00\x00"
	places := []int{3, 0, 2, 1}
	fields, rest, err := new(tuple).read([]byte(row+"N"), places)
	want := []field{{text: []byte{}}, {text: []byte("hi")}, {unchanged: true}, {null: true}}
	if !reflect.DeepEqual(fields, want) || string(rest) != "N" || err != nil {
		t.Errorf("got %v, %q, %v", fields, rest, err)
	}
	for size := range len(row) {
		if _, _, err := new(tuple).read([]byte(row[:size]), places); err == nil {
			t.Errorf("%q is taken for a row", row[:size])
		}
	}
}

func TestStoredPosition(t *testing.T) {
	const stored = "1A/2B3C4D5E feedface12345678"
	want := position{0x1A2B3C4D5E, 0xfeedface12345678}
	if got := parsePosition(stored); got != want || want.encode() != stored {
		t.Errorf("got %v and %q", got, want.encode())
	}
}
