package pgformat

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Format is the protocol's code for how a value is written.
type Format = int16

// The formats.
const (
	Text   Format = 0
	Binary Format = 1
)

// Parameter reads the value of a parameter into a vector of one row. Nil data is NULL.
func Parameter(t sql.Type, _ Format, data []byte, zone *value.Zone) (*vector.Vector, error) {
	if data == nil {
		return vector.Nulls(t, 1), nil
	}
	b := vector.NewBuilder(t, 1)
	err := b.AppendText(data, zone)
	return b.Finish(), err
}

// Encoder appends the value in a row that is not NULL.
type Encoder func(dst []byte, v *vector.Vector, row int) []byte

// NewEncoder returns the encoder for a type in a format.
func NewEncoder(_ sql.Type, _ Format, zone *value.Zone) Encoder {
	return func(dst []byte, v *vector.Vector, row int) []byte { return v.AppendText(dst, row, zone) }
}
