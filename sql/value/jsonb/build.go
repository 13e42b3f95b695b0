package jsonb

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// AppendNull appends JSON's null.
func AppendNull(dst []byte) []byte { return append(dst, nullTag) }

// AppendString appends a string or a key, which must not hold a zero byte.
func AppendString(dst, chars []byte) []byte {
	return append(append(append(dst, stringTag), chars...), 0)
}

// Begin starts an array or an object at the end of dst. The caller appends the
// elements, or a string and a value for each member, and then calls EndArray or
// EndObject with start.
func Begin(dst []byte) (_ []byte, start int) {
	return append(dst, make([]byte, headerSize)...), len(dst)
}

// EndArray finishes an array of n elements.
func EndArray(dst []byte, start, n int) []byte {
	putHeader(dst[start:], arrayTag, n)
	return dst
}

func putHeader(header []byte, tag byte, n int) {
	header[0] = tag
	binary.BigEndian.PutUint32(header[1:], uint32(n))
}

// EndObject finishes an object. Of members with the same key it keeps the last.
func EndObject(dst []byte, start int) []byte {
	members := make([]span, 0, usualMembers)
	for at := start + headerSize; at < len(dst); at = members[len(members)-1].end {
		value := at + bytes.IndexByte(dst[at:], 0) + 1
		member, _ := Value(dst[value:]).cut()
		members = append(members, span{at, value, value + len(member)})
	}
	return endObject(dst, start, members)
}

// usualMembers is the size up to which an object is made without allocating.
const usualMembers = 24

// span says where a member's key and value start, and where it ends.
type span struct{ key, value, end int }

func endObject(dst []byte, start int, members []span) []byte {
	order := func(a, b span) int { return compareKeys(dst[a.key:a.value], dst[b.key:b.value]) }
	ordered := 1
	for ordered < len(members) && order(members[ordered-1], members[ordered]) < 0 {
		ordered++
	}
	if ordered >= len(members) {
		putHeader(dst[start:], objectTag, len(members))
		return dst
	}
	// The members are copied in order past the end, and then moved back.
	slices.SortStableFunc(members, order)
	out, n := dst, 0
	for i, m := range members {
		if i+1 == len(members) || order(m, members[i+1]) != 0 {
			out, n = append(out, dst[m.key:m.end]...), n+1
		}
	}
	putHeader(out[start:], objectTag, n)
	return append(out[:start+headerSize], out[len(dst):]...)
}

// AppendJoined appends the members of two objects as one object. Any other values it
// appends as one array, in which an array stands for its elements.
func AppendJoined(dst []byte, a, b Value) []byte {
	dst, start := Begin(dst)
	if a[0] == objectTag && b[0] == objectTag {
		return EndObject(append(append(dst, a[headerSize:]...), b[headerSize:]...), start)
	}
	n := 0
	for _, v := range [...]Value{a, b} {
		if v[0] == arrayTag {
			dst, n = append(dst, v[headerSize:]...), n+v.Len()
		} else {
			dst, n = append(dst, v...), n+1
		}
	}
	return EndArray(dst, start, n)
}
