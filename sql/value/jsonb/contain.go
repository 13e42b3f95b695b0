package jsonb

import "bytes"

// Contains reports whether v has all that part has, as PostgreSQL's @> does.
func (v Value) Contains(part Value) bool {
	if v[0] == arrayTag && part.Kind() < Array {
		return v.hasElement(part)
	}
	return v.covers(part)
}

func (v Value) covers(part Value) bool {
	switch {
	case v[0] != part[0]:
		return false
	case v.Kind() == Number:
		return bytes.Equal(v[:len(v)-scaleSize], part[:len(part)-scaleSize])
	case v[0] == arrayTag:
		for element := range part.Elements() {
			if !v.hasElement(element) {
				return false
			}
		}
	case v[0] == objectTag:
		for key, wanted := range part.Members() {
			if member := v.Member(key); member == nil || !member.covers(wanted) {
				return false
			}
		}
	default:
		return bytes.Equal(v, part)
	}
	return true
}

func (v Value) hasElement(part Value) bool {
	for element := range v.Elements() {
		if element.covers(part) {
			return true
		}
	}
	return false
}

// HasKey reports whether key is a key of an object, a string in an array, or the
// string that v is.
func (v Value) HasKey(key []byte) bool {
	is := func(s Value) bool { return s[0] == stringTag && bytes.Equal(s.Chars(), key) }
	for element := range v.Elements() {
		if is(element) {
			return true
		}
	}
	return is(v) || v.Member(key) != nil
}
