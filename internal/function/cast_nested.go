package function

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

func cannotCast(from, to sql.Type) error {
	return sql.Errorf(sql.CannotCoerce, "cannot cast type %s to %s", typeName(from), typeName(to))
}

// typeName names a type in a message, without the modifiers of a scalar.
func typeName(t sql.Type) string {
	if t.Flavor != sql.Plain {
		return t.Flavor.String()
	} else if t.Kind.IsNested() {
		return t.String()
	}
	return t.Kind.String()
}

// explicitArray returns what an explicit cast to an array type gives. As in PostgreSQL,
// INT[] stands for any number of dimensions, and bare NUMERIC for the value's own scale.
func explicitArray(from Arg, to sql.Type) sql.Type {
	if to == sql.ArrayOf(sql.Numeric.Type()) && from.dimensions() == 1 {
		to = sql.ArrayOf(commonDecimal(from.elements()))
	}
	return deepened(to, from.dimensions())
}

// castNested completes a cast between arrays or between structs.
func castNested(s *Scalar, c Coercion, env Env) (err error) {
	from, to := s.Params[0], s.Result
	// A part's cast must give the very type that is asked for.
	castPart := func(from, to sql.Type) *Scalar {
		part, partErr := exactCast(from, to, c, env)
		err = cmp.Or(err, partErr)
		return part
	}
	switch {
	case storedAlike(from, to):
		s.Kernel, s.Cheap = relabel, true
	case from.Kind == sql.ArrayKind:
		s.Kernel = mapElements(castPart(from.Element(), to.Element()))
	default:
		sources := matchFields(from, to)
		if sources == nil {
			return cannotCast(from, to)
		}
		casts := make([]*Scalar, len(sources))
		for i, source := range sources {
			if source >= 0 {
				casts[i] = castPart(from.Fields()[source].Type, to.Fields()[i].Type)
			}
		}
		s.Kernel = mapFields(sources, casts)
	}
	if err != nil {
		return cannotCast(from, to)
	}
	return nil
}

// storedAlike reports whether each value of one type is, byte for byte, a value of another.
func storedAlike(from, to sql.Type) bool {
	switch {
	case from.Kind == sql.ArrayKind && to.Kind == sql.ArrayKind:
		return storedAlike(from.Element(), to.Element())
	case from.Kind.IsInteger() && to.Kind.IsInteger():
		return from.Kind <= to.Kind && (to.Flavor == sql.Plain || to.Flavor == from.Flavor)
	}
	return from == to || to == sql.Text.Type() && unknownAsText(from).Kind == sql.Text && from.Flavor != sql.Bpchar
}

// mapElements applies a function to each element of an array.
func mapElements(f *Scalar) Kernel {
	return func(c *Call) *vector.Vector {
		elements, offsets := c.Args[0].Elements()
		mapped, failures := f.Apply([]*vector.Vector{elements}, elements.Len(), c.Now)
		valid := c.failOwners(failures, offsets).And(c.Args[0].Valid)
		arrays := vector.ArrayOf(mapped, offsets, valid)
		arrays.Type.Flavor = c.Result.Flavor
		return arrays
	}
}

// failOwners fails the arrays whose elements failed, and returns the rows that are left.
func (c *Call) failOwners(failures []Failure, offsets []int64) vector.Bitmap {
	nulls := omitted{call: c}
	for _, f := range failures {
		after, _ := slices.BinarySearch(offsets, int64(f.Row)+1)
		nulls.add(after-1, f.Err)
	}
	return nulls.validity()
}

// mapFields makes each field of a struct by applying a function to a field of another,
// or NULL if the function is nil.
func mapFields(sources []int, functions []*Scalar) Kernel {
	return func(c *Call) *vector.Vector {
		given, fields, nulls := c.Args[0].Fields(), make([]*vector.Vector, len(sources)), omitted{call: c}
		for i, f := range functions {
			if f == nil {
				fields[i] = vector.Nulls(c.Result.Fields()[i].Type, c.Len)
				continue
			}
			var failures []Failure
			fields[i], failures = f.Apply(given[sources[i]:][:1], c.Len, c.Now)
			for _, failure := range failures {
				nulls.add(int(failure.Row), failure.Err)
			}
		}
		return vector.StructOf(c.Result, fields, c.Len, nulls.validity())
	}
}

// castJSON casts between JSON and JSONB, or from JSONB to a number, a boolean or a struct.
func castJSON(c *Call, zone *value.Zone) *vector.Vector {
	switch v := c.Args[0]; c.Result.Kind {
	case sql.JSON:
		return v.ToJSON(zone)
	case sql.JSONB:
		return v.ToJSONB(zone)
	}
	values, out := c.Args[0].Bytes(), vector.NewBuilder(c.Result, c.Len)
	var text []byte
	for i := range c.Len {
		if !c.Valid.Get(i) {
			out.AppendNull()
			continue
		}
		var err error
		if v := jsonb.Value(values.At(i)); c.Result.Kind == sql.StructKind {
			err = out.AppendJSONB(v, zone)
		} else {
			text = v.AppendJSON(text[:0])
			err = appendScalar(out, v.Kind(), text)
		}
		if err != nil {
			c.Fail(i, err)
			out.AppendNull()
		}
	}
	return out.Finish()
}

func appendScalar(out *vector.Builder, from jsonb.Kind, text []byte) error {
	to := out.Type.Kind
	switch {
	case from != jsonb.Boolean && to == sql.Boolean, from != jsonb.Number && to != sql.Boolean:
		return sql.Errorf(sql.InvalidParameterValue, "cannot cast jsonb %s to type %s", from, to)
	case to.IsInteger() && slices.Contains(text, '.'):
		rounded, err := value.ParseDecimal(text, sql.NumericType(sql.MaxPrecision, 0))
		if err != nil {
			return err
		}
		text = value.AppendDecimal(text[:0], rounded, 0)
	}
	return out.AppendText(text, nil)
}

// canonicalParts returns the kernel of Canonical for an array or a struct, or nil.
func canonicalParts(t sql.Type) Kernel {
	if t.Kind == sql.ArrayKind {
		if f := Canonical(t.Element()); f != nil {
			return mapElements(f)
		}
		return nil
	}
	var (
		sources   []int
		functions []*Scalar
		needed    bool
	)
	for i, field := range t.Fields() {
		f := Canonical(field.Type)
		needed = needed || f != nil
		sources, functions = append(sources, i), append(functions, cmp.Or(f, &Scalar{Result: field.Type, Kernel: relabel}))
	}
	if !needed {
		return nil
	}
	return mapFields(sources, functions)
}

// canonical applies Canonical to a vector.
func canonical(v *vector.Vector) *vector.Vector {
	if f := Canonical(v.Type); f != nil {
		v, _ = f.Apply([]*vector.Vector{v}, v.Len(), 0)
	}
	return v
}
