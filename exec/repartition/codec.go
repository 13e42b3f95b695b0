package repartition

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// A message is its form, and a record batch of Arrow's IPC format as a byte string. Both ends know
// the schema. The columns have Arrow's type for their layout, not for their SQL type, which would
// cost a conversion and could change a value. Weights and watermarks follow them, as the form says.
type form int

const (
	hasWeights form = 1 << iota
	hasWatermarks
	// isPartial has two columns of bytes: the keys of partial groups, and their states.
	isPartial
)

var (
	bigInt       = sql.BigInt.Type()
	partialTypes = []sql.Type{sql.Bytea.Type(), sql.Bytea.Type()}
)

// Codec turns batches that have some types into messages and back. It is for one goroutine.
type Codec struct {
	types   []sql.Type
	schemas [isPartial + 1]*schema
}

type schema struct {
	*arrow.Schema
	types []sql.Type
}

// NewCodec returns one for batches with the given types.
func NewCodec(types []sql.Type) *Codec { return &Codec{types: types} }

func (c *Codec) schemaOf(f form) *schema {
	if c.schemas[f] != nil {
		return c.schemas[f]
	}
	s := &schema{types: slices.Clone(c.types)}
	for _, extra := range []form{hasWeights, hasWatermarks} {
		if f&extra != 0 {
			s.types = append(s.types, bigInt)
		}
	}
	if f == isPartial {
		s.types = partialTypes
	}
	fields := make([]arrow.Field, len(s.types))
	for i, t := range s.types {
		fields[i] = arrow.Field{Type: vector.Nulls(t, 0).LayoutArray().DataType(), Nullable: true}
	}
	s.Schema, c.schemas[f] = arrow.NewSchema(fields, nil), s
	return s
}

func written(p ipc.Payload) []byte {
	defer p.Release()
	var buffer bytes.Buffer
	_, _ = p.WritePayload(&buffer) // a buffer takes everything
	return buffer.Bytes()
}

// Append adds a message with the rows of a dense batch.
func (c *Codec) Append(messages []byte, b *vector.Batch) []byte {
	f, columns := form(0), slices.Clip(b.Columns)
	if b.Weights != nil {
		f, columns = f|hasWeights, append(columns, vector.Of(bigInt, b.Weights, nil))
	}
	if b.Watermarks != nil {
		f, columns = f|hasWatermarks, append(columns, vector.Of(bigInt, b.Watermarks, nil))
	}
	return c.append(messages, f, columns, b.Len)
}

func (c *Codec) append(messages []byte, f form, columns []*vector.Vector, rows int) []byte {
	arrays := make([]arrow.Array, len(columns))
	for i, v := range columns {
		arrays[i] = v.LayoutArray()
	}
	payload, err := ipc.GetRecordBatchPayload(array.NewRecordBatch(c.schemaOf(f).Schema, arrays, int64(rows)))
	if err != nil {
		panic(fmt.Sprintf("repartition: %v", err)) // flat columns have no cause for one
	}
	return wire.AppendBytes(wire.AppendInt(messages, f), written(payload))
}

// Read returns the batches of some messages, apart from those of partial groups.
func (c *Codec) Read(messages []byte) (rows, partials []*vector.Batch, err error) {
	for d := wire.NewDecoder(messages); d.Len() > 0; {
		f, message := form(d.Int()), d.Bytes()
		if d.Err() != nil || f < 0 || f > isPartial {
			return nil, nil, wire.ErrMalformed
		}
		b, err := c.read(f, message)
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", wire.ErrMalformed, err)
		}
		if f == isPartial {
			partials = append(partials, b)
		} else {
			rows = append(rows, b)
		}
	}
	return rows, partials, nil
}

func (c *Codec) read(f form, message []byte) (*vector.Batch, error) {
	rows, buffers, ok := splitRecordBatch(message)
	if !ok {
		return nil, errors.New("a message is no record batch")
	}
	types := c.schemaOf(f).types
	b := vector.NewBatch(make([]*vector.Vector, len(types)), rows)
	for i, t := range types {
		if b.Columns[i], buffers = vector.FromLayoutBuffers(t, rows, buffers); b.Columns[i] == nil {
			return nil, fmt.Errorf("column %d of a batch does not have %d values of type %s", i+1, rows, t)
		}
	}
	if len(buffers) > 0 {
		return nil, fmt.Errorf("a batch has more than %d columns", len(types))
	}
	last := func() (values []int64) {
		values, b.Columns = b.Columns[len(b.Columns)-1].Ints(), b.Columns[:len(b.Columns)-1]
		return values
	}
	if f&hasWatermarks != 0 {
		b.Watermarks = last()
	}
	if f&hasWeights != 0 {
		b.Weights = last()
	}
	return b, nil
}
