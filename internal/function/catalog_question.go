package function

import (
	"errors"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// arguments is one row of a call.
type arguments struct {
	columns []*vector.Vector
	row     int
}

func (a arguments) given(i int) bool  { return i < len(a.columns) && !a.columns[i].IsNull(a.row) }
func (a arguments) isText(i int) bool { return a.columns[i].Type.Kind == sql.Text }
func (a arguments) int(i int) int     { return int(a.columns[i].Ints()[a.row]) }
func (a arguments) text(i int) string { return textAt(a.columns[i], a.row) }

// oid returns the first argument.
func (a arguments) oid() uint32 { return a.columns[0].OID(a.row) }

// question computes a row's result as a Go value. That is slow, but the catalog is small.
type question func(Catalog, arguments) (any, error)

func asking(signature string, q question) overload {
	return bound(signature, func(b *binding) error { return b.ask(q) })
}

func (b *binding) catalog() (Catalog, error) {
	if b.env.Catalog == nil {
		return nil, sql.Unsupported(0, b.Name+" in a definition").WithDetail("Its result depends on the catalog, which can change.")
	}
	return b.env.Catalog, nil
}

func (b *binding) ask(q question) error {
	catalog, err := b.catalog()
	b.Kernel = func(c *Call) *vector.Vector {
		return answers(c, func(a arguments) (any, error) { return q(catalog, a) })
	}
	return err
}

func answers(c *Call, f func(arguments) (any, error)) *vector.Vector {
	out := vector.NewBuilder(c.Result, c.Len)
	for row := range c.Len {
		if !c.Valid.Get(row) {
			out.AppendNull()
			continue
		}
		answer, err := f(arguments{c.Args, row})
		if err == nil {
			err = out.AppendValue(answer, nil)
		}
		if err != nil {
			if out.AppendNull(); !errors.Is(err, errNull) {
				c.Fail(row, err)
			}
		}
	}
	return out.Finish()
}

// ifFound makes NULL of what was not found.
func ifFound[T any](answer T, found bool) (any, error) {
	if !found {
		return nil, errNull
	}
	return answer, nil
}
