package state

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/streamsql/streamsql/internal/wire"
)

// codec stores the values of a type that is made of integers and truth values.
//
// A stored value is its words in the order of their declaration, with nothing between
// them. A truth value or an integer of one byte is that byte. A wider integer is a
// signed varint, even if its type is unsigned, so that the words of a small negative
// number in two's complement are short. No byte depends on padding or on the machine.
type codec[T any] []word

type word struct {
	offset uintptr
	// size is 0 for a truth value.
	size uintptr
}

func newCodec[T any]() codec[T] {
	t := reflect.TypeFor[T]()
	if t.Size() == 0 {
		panic(fmt.Sprintf("state: %s has nothing to store", t))
	}
	return appendWords(nil, t, 0)
}

func appendWords(words []word, t reflect.Type, offset uintptr) []word {
	switch t.Kind() {
	case reflect.Bool:
		return append(words, word{offset, 0})
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return append(words, word{offset, t.Size()})
	case reflect.Array:
		for i := range uintptr(t.Len()) {
			words = appendWords(words, t.Elem(), offset+i*t.Elem().Size())
		}
		return words
	case reflect.Struct:
		for i := range t.NumField() {
			words = appendWords(words, t.Field(i).Type, offset+t.Field(i).Offset)
		}
		return words
	}
	panic(fmt.Sprintf("state: %s cannot be stored", t))
}

// String has a letter for each word: t for a truth value, b for a byte, and i for a
// wider integer.
func (c codec[T]) String() string {
	letters := make([]byte, len(c))
	for i, w := range c {
		letters[i] = "tbi"[min(w.size, 2)]
	}
	return string(letters)
}

func (c codec[T]) append(record []byte, value *T) []byte {
	for _, w := range c {
		switch p := unsafe.Add(unsafe.Pointer(value), w.offset); w.size {
		case 0:
			record = wire.AppendBool(record, *(*bool)(p))
		case 1:
			record = append(record, *(*byte)(p))
		case 2:
			record = wire.AppendInt(record, int64(*(*int16)(p)))
		case 4:
			record = wire.AppendInt(record, *(*int32)(p))
		default:
			record = wire.AppendInt(record, *(*int64)(p))
		}
	}
	return record
}

func (c codec[T]) read(d *wire.Decoder, value *T) {
	for _, w := range c {
		switch p := unsafe.Add(unsafe.Pointer(value), w.offset); w.size {
		case 0:
			*(*bool)(p) = d.Bool()
		case 1:
			copy((*[1]byte)(p)[:], d.Raw(1))
		case 2:
			*(*int16)(p) = int16(d.Int())
		case 4:
			*(*int32)(p) = int32(d.Int())
		default:
			*(*int64)(p) = d.Int()
		}
	}
}

func (c codec[T]) appendAll(record []byte, values []T) []byte {
	if raw, ok := any(values).([]byte); ok {
		return append(record, raw...)
	}
	for i := range values {
		record = c.append(record, &values[i])
	}
	return record
}

func (c codec[T]) readAll(d *wire.Decoder, values []T) {
	if raw, ok := any(values).([]byte); ok {
		copy(raw, d.Raw(len(raw)))
		return
	}
	for i := range values {
		c.read(d, &values[i])
	}
}
