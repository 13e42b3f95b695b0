// Package jsonb holds single JSON values: as a Value, the parsed form that JSONB
// stores, and as Text, which JSON stores. Only Parse checks its input.
//
// It is a stage of the engine, not a supported API.
package jsonb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
)

// Kind is one of JSON's types.
type Kind uint8

// The kinds stand in the order in which they sort.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

// String returns the kind's name as jsonb_typeof gives it.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// Value is a JSONB value. Values compare bytewise as they do in PostgreSQL, once
// AppendCanonical has made their numbers alike. Each starts with a tag, after which
//
//	a string  has its bytes and a zero;
//	a number  is as number.go describes;
//	an array  has a count in four bytes, and the elements;
//	an object has a count, and a string and a value for each member, with shorter
//	          keys first and no key twice.
type Value []byte

const (
	nullTag = iota + 1
	stringTag
	negativeTag
	zeroTag
	positiveTag
	falseTag
	trueTag
	arrayTag
	objectTag

	// headerSize is the length of a container's tag and count.
	headerSize = 5
)

var kinds = [...]Kind{
	nullTag: Null, stringTag: String, negativeTag: Number, zeroTag: Number, positiveTag: Number,
	falseTag: Boolean, trueTag: Boolean, arrayTag: Array, objectTag: Object,
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return kinds[v[0]] }

// Bool returns the value of a boolean.
func (v Value) Bool() bool { return v[0] == trueTag }

// Len returns the number of an array's elements or an object's members.
func (v Value) Len() int { return int(binary.BigEndian.Uint32(v[1:])) }

// Chars returns the characters of a string.
func (v Value) Chars() []byte { return v[1 : len(v)-1] }

// tokenSize returns the length of the scalar or header with which v starts.
func (v Value) tokenSize() int {
	switch v[0] {
	case stringTag:
		return bytes.IndexByte(v, 0) + 1
	case negativeTag, zeroTag, positiveTag:
		return v.numberSize()
	case arrayTag, objectTag:
		return headerSize
	}
	return 1
}

// cut splits off the value with which v starts.
func (v Value) cut() (first, rest Value) {
	rest = v
	for pending := 1; pending > 0; pending-- {
		switch rest[0] {
		case arrayTag:
			pending += rest.Len()
		case objectTag:
			pending += 2 * rest.Len()
		}
		rest = rest[rest.tokenSize():]
	}
	return v[:len(v)-len(rest)], rest
}

// Elements yields the elements of an array, and nothing for another value.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v[0] != arrayTag {
			return
		}
		for element, rest := Value(nil), v[headerSize:]; len(rest) > 0; {
			if element, rest = rest.cut(); !yield(element) {
				return
			}
		}
	}
}

// Members yields the keys and values of an object, and nothing for another value.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		if v[0] != objectTag {
			return
		}
		for member, rest := Value(nil), v[headerSize:]; len(rest) > 0; {
			end := bytes.IndexByte(rest, 0)
			key := rest[1:end]
			if member, rest = rest[end+1:].cut(); !yield(key, member) {
				return
			}
		}
	}
}

// Member returns an object's value for a key, or else nil.
func (v Value) Member(key []byte) Value {
	for k, member := range v.Members() {
		if order := compareKeys(k, key); order == 0 {
			return member
		} else if order > 0 {
			break
		}
	}
	return nil
}

// Element returns an array's element at an index from 0, or else nil. A negative
// index counts from the end.
func (v Value) Element(index int) Value {
	if index < 0 && v[0] == arrayTag {
		index += v.Len()
	}
	for element := range v.Elements() {
		if index == 0 {
			return element
		}
		index--
	}
	return nil
}

func compareKeys(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}

// AppendCanonical appends v without the zeros that end the fractions of its
// numbers, which alone can tell equal values apart.
func (v Value) AppendCanonical(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, v...)
	for rest := Value(dst[start:]); len(rest) > 0; {
		size := rest.tokenSize()
		if rest.Kind() == Number {
			rest[:size].trimScale()
		}
		rest = rest[size:]
	}
	return dst
}
