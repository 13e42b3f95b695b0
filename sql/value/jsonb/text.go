package jsonb

import (
	"bytes"
	"iter"
)

// Text is a JSON value as it was written, which Parse would accept. It has the
// methods of a Value, and its parts keep their blanks, order and repeated keys.
type Text []byte

// Document is either form of a JSON value, for code that serves both.
type Document[D any] interface {
	Value | Text
	Kind() Kind
	Len() int
	Elements() iter.Seq[D]
	Members() iter.Seq2[[]byte, D]
	Element(index int) D
	Member(key []byte) D
	AppendUnquoted(dst []byte) []byte
}

// trimmed drops the blanks with which t starts.
func (t Text) trimmed() Text {
	for len(t) > 0 && isBlank(t[0]) {
		t = t[1:]
	}
	return t
}

// Kind returns the value's type.
func (t Text) Kind() Kind {
	switch t.trimmed()[0] {
	case 'n':
		return Null
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// stringSize returns the length of the string with which t starts.
func (t Text) stringSize() int {
	for i := 1; ; i += 2 {
		if i += plainPrefix(t[i:]); t[i] == '"' {
			return i + 1
		}
	}
}

// cut splits off the value with which t starts, without the blanks around it.
func (t Text) cut() (first, rest Text) {
	t = t.trimmed()
	end := 0
	for depth := 0; end < len(t); end++ {
		switch c := t[end]; {
		case c == '"':
			end += t[end:].stringSize() - 1
		case c == '[' || c == '{':
			depth++
		case depth == 0 && (c == ',' || c == ':' || c == ']' || c == '}' || isBlank(c)):
			return t[:end], t[end:].trimmed()
		case c == ']' || c == '}':
			depth--
		}
	}
	return t, nil
}

// items yields the elements of an array, or an object's keys and values in turn.
func (t Text) items(opening, closing byte) iter.Seq[Text] {
	return func(yield func(Text) bool) {
		rest := t.trimmed()
		if rest[0] != opening || rest[1:].trimmed()[0] == closing {
			return
		}
		for item := Text(nil); rest[0] != closing; {
			if item, rest = rest[1:].cut(); !yield(item) {
				return
			}
		}
	}
}

// Elements yields the elements of an array, and nothing for another value.
func (t Text) Elements() iter.Seq[Text] { return t.items('[', ']') }

// Members yields the keys and values of an object, and nothing for another value.
func (t Text) Members() iter.Seq2[[]byte, Text] {
	return func(yield func([]byte, Text) bool) {
		var quoted Text
		for item := range t.items('{', '}') {
			if quoted == nil {
				quoted = item
				continue
			}
			key := []byte(quoted[1 : len(quoted)-1])
			if bytes.IndexByte(key, '\\') >= 0 {
				key = quoted.AppendUnquoted(nil)
			}
			if quoted = nil; !yield(key, item) {
				return
			}
		}
	}
}

// Len returns the number of an array's elements.
func (t Text) Len() (n int) {
	for range t.Elements() {
		n++
	}
	return n
}

// Member returns an object's last value for a key, or else nil.
func (t Text) Member(key []byte) (found Text) {
	for k, member := range t.Members() {
		if bytes.Equal(k, key) {
			found = member
		}
	}
	return found
}

// Element returns an array's element at an index from 0, or else nil. A negative
// index counts from the end.
func (t Text) Element(index int) Text {
	if index < 0 {
		index += t.Len()
	}
	for element := range t.Elements() {
		if index == 0 {
			return element
		}
		index--
	}
	return nil
}

// AppendUnquoted appends the characters of a string, or the text of another value.
func (t Text) AppendUnquoted(dst []byte) []byte {
	if t.Kind() != String {
		first, _ := t.cut()
		return append(dst, first...)
	}
	p := parser{text: t.trimmed(), out: dst}
	p.chars()
	return p.out
}
