package function

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var recordPredicates = []definition{
	define("is all null", "`IS NULL` of a row or a struct: whether it is NULL, or all of its fields are.",
		on("record -> boolean", everyField(true)).lenient()),
	define("is nowhere null", "`IS NOT NULL` of one: whether neither it nor any of its fields is NULL.",
		on("record -> boolean", everyField(false)).lenient()),
}

func everyField(null bool) Kernel {
	return func(c *Call) *vector.Vector {
		out := vector.Filled(c.Len, true)
		for _, field := range c.Args[0].Fields() {
			for i := range out {
				out[i] = out[i] && field.IsNull(i) == null
			}
		}
		return vector.Of(c.Result, out, nil)
	}
}

// Row returns the function that makes a struct of its arguments, one for each field.
func Row(fields []sql.StructField) *Scalar {
	s := &Scalar{Name: "row", Result: sql.StructOf(fields), Lenient: true}
	for _, f := range fields {
		s.Params = append(s.Params, f.Type)
	}
	s.Kernel = func(c *Call) *vector.Vector {
		return composed(c, func() *vector.Vector { return vector.StructOf(c.Result, c.Args, c.Len, nil) })
	}
	return s
}

// composed bounds the values that are made of all of a call's arguments.
func composed(c *Call, compose func() *vector.Vector) *vector.Vector {
	size := 0
	for _, a := range c.Args {
		size += a.Size()
	}
	if size <= maxValueSize {
		return compose()
	}
	c.claim(size)
	v := compose()
	for row, values := 0, v.Bytes(); row < c.Len; row++ {
		if len(values.At(row)) > maxValueSize {
			c.Fail(row, errTooLong)
		}
	}
	return v
}

// Field returns the function that takes a field from a struct. Its name is the field's,
// after a dot.
func Field(t sql.Type, index int) *Scalar {
	field := t.Fields()[index]
	return &Scalar{
		Name: "." + sql.QuoteIdent(field.Name), Params: []sql.Type{t}, Result: unknownAsText(field.Type),
		Kernel: func(c *Call) *vector.Vector {
			v := c.Args[0].Field(index)
			return v.With(c.Result, v.Valid)
		},
	}
}
