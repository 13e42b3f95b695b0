package gofunc

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"unsafe"
)

// codec stores states of type T. Unless they can marshal themselves, a stored one is its
// numbers in the order of their declaration, each little-endian.
type codec[T any] struct {
	marshals bool
	words    []word
	size     int
}

type word struct {
	offset, size uintptr
	kind         reflect.Kind
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func newCodec[T any]() (*codec[T], error) {
	c := &codec[T]{}
	if _, c.marshals = any(new(T)).(marshaler); c.marshals {
		return c, nil
	}
	return c, c.addWords(reflect.TypeFor[T](), 0)
}

func (c *codec[T]) addWords(t reflect.Type, offset uintptr) error {
	switch kind := t.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Float64:
		c.words, c.size = append(c.words, word{offset, t.Size(), kind}), c.size+int(t.Size())
	case kind == reflect.Array:
		for i := range uintptr(t.Len()) {
			if err := c.addWords(t.Elem(), offset+i*t.Elem().Size()); err != nil {
				return err
			}
		}
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if err := c.addWords(field.Type, offset+field.Offset); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("its state has a %s, and so needs the methods MarshalBinary and UnmarshalBinary", t)
	}
	return nil
}

// String describes the stored form, as in "2 int64, 1 float64".
func (c *codec[T]) String() string {
	if c.marshals {
		return "marshaled"
	}
	var runs []string
	for rest := c.words; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].kind == rest[0].kind {
			n++
		}
		runs, rest = append(runs, fmt.Sprint(n, " ", rest[0].kind)), rest[n:]
	}
	return strings.Join(runs, ", ")
}

func (c *codec[T]) append(dst []byte, state *T) ([]byte, error) {
	if c.marshals {
		data, err := any(state).(marshaler).MarshalBinary()
		return append(dst, data...), err
	}
	for _, w := range c.words {
		switch p := unsafe.Add(unsafe.Pointer(state), w.offset); w.size {
		case 1:
			dst = append(dst, *(*byte)(p))
		case 2:
			dst = binary.LittleEndian.AppendUint16(dst, *(*uint16)(p))
		case 4:
			dst = binary.LittleEndian.AppendUint32(dst, *(*uint32)(p))
		default:
			dst = binary.LittleEndian.AppendUint64(dst, *(*uint64)(p))
		}
	}
	return dst, nil
}

func (c *codec[T]) read(data []byte, state *T) error {
	if c.marshals {
		*state = *new(T)
		return any(state).(marshaler).UnmarshalBinary(bytes.Clone(data))
	}
	if len(data) != c.size {
		return fmt.Errorf("a stored state has %d bytes, not %d", len(data), c.size)
	}
	for _, w := range c.words {
		switch p := unsafe.Add(unsafe.Pointer(state), w.offset); w.size {
		case 1:
			*(*byte)(p) = data[0]
		case 2:
			*(*uint16)(p) = binary.LittleEndian.Uint16(data)
		case 4:
			*(*uint32)(p) = binary.LittleEndian.Uint32(data)
		default:
			*(*uint64)(p) = binary.LittleEndian.Uint64(data)
		}
		data = data[w.size:]
	}
	return nil
}
