package state

import "github.com/streamsql/streamsql/internal/wire"

// Column holds one value for each slot.
type Column[T any] struct {
	Values []T
	codec  codec[T]
}

// NewColumn adds a column to the entries of s. If those are a Set's, it panics unless
// T is made of integers and truth values, whose order is then a stored format.
func NewColumn[T any](s *Slots) *Column[T] {
	c := &Column[T]{}
	s.add(c)
	return c
}

// StoreAgain gives the stored entries of s one more field, with the column's values.
func (c *Column[T]) StoreAgain(s *Slots) {
	if s.backing != nil {
		s.backing.add(c)
	}
}

func (c *Column[T]) resize(capacity int) {
	values := Allocate[T](capacity)
	copy(values, c.Values)
	c.Values = values
}

func (c *Column[T]) zero(slots []int32) {
	var zero T
	for _, slot := range slots {
		c.Values[slot] = zero
	}
}

func (c *Column[T]) zeroAll(used int) { clear(c.Values[:used]) }

func (c *Column[T]) keep(slots []int32) { c.Values = gather(c.Values, slots) }

func (c *Column[T]) size() int { return sizeOf(c.Values) }

func (c *Column[T]) prepare() string {
	c.codec = newCodec[T]()
	return c.codec.String()
}

func (c *Column[T]) snapshot(s *snapshot) encoder {
	values, codec := gather(c.Values, s.slots), c.codec
	s.size += sizeOf(values)
	s.warmers = append(s.warmers, func(rows []int32) { warmValues(values, rows) })
	return func(record []byte, i int32) []byte { return codec.append(record, &values[i]) }
}

func (c *Column[T]) decode(slot int32, d *wire.Decoder) { c.codec.read(d, &c.Values[slot]) }
