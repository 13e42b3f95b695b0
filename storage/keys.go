package storage

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A key in Pebble is
//
//	0x00 | object (8 bytes, big-endian) | part (4 bytes, big-endian) | key
//
// The first byte gives even the last possible space a successor to end at.
const (
	objectPrefixLen = 1 + 8
	spacePrefixLen  = objectPrefixLen + 4
)

// span is the keys of Pebble in [from, to).
type span struct{ from, to []byte }

func (s span) empty() bool { return bytes.Compare(s.from, s.to) >= 0 }

func (s span) intersect(o span) span {
	return span{maxKey(s.from, o.from), minKey(s.to, o.to)}
}

// hull returns the least span that contains both.
func (s span) hull(o span) span {
	return span{minKey(s.from, o.from), maxKey(s.to, o.to)}
}

func minKey(a, b []byte) []byte {
	if bytes.Compare(a, b) < 0 {
		return a
	}
	return b
}

func maxKey(a, b []byte) []byte {
	if bytes.Compare(a, b) > 0 {
		return a
	}
	return b
}

// union sorts spans and joins those that touch, in place.
func union(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(a.from, b.from) })
	out := spans[:0]
	for _, s := range spans {
		if last := len(out) - 1; last >= 0 && bytes.Compare(s.from, out[last].to) <= 0 {
			out[last] = out[last].hull(s)
		} else {
			out = append(out, s)
		}
	}
	return out
}

func (s Space) key(key []byte) []byte {
	b := make([]byte, 1, spacePrefixLen+len(key))
	b = binary.BigEndian.AppendUint64(b, s.Object)
	b = binary.BigEndian.AppendUint32(b, s.Part)
	return append(b, key...)
}

// span returns the space's keys in [from, to), where a nil bound is no bound.
func (s Space) span(from, to []byte) span {
	if to == nil {
		return span{s.key(from), prefixEnd(s.key(nil))}
	}
	return span{s.key(from), s.key(to)}
}

func objectSpan(object uint64) span {
	prefix := Space{Object: object}.key(nil)[:objectPrefixLen]
	return span{prefix, prefixEnd(prefix)}
}

// prefixEnd returns the least key of the same length after all that begin with prefix.
func prefixEnd(prefix []byte) []byte {
	end := bytes.Clone(prefix)
	for i := len(end) - 1; i >= 0; i-- {
		if end[i]++; end[i] != 0 {
			break
		}
	}
	return end
}
