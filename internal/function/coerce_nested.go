package function

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var errUntypedLiteral = sql.Errorf(sql.DatatypeMismatch, "could not determine polymorphic type because input has type unknown").
	WithHint("Give the literal a type, as in '{1,2}'::int[].")

// unknownAsText gives a literal that nothing has typed the type TEXT.
func unknownAsText(t sql.Type) sql.Type {
	if t.Kind == sql.Unknown {
		return sql.Text.Type()
	}
	return t
}

// dimensions returns how many arrays lie around the innermost elements of a type.
func dimensions(t sql.Type) (n int) {
	for ; t.Kind == sql.ArrayKind; t = t.Element() {
		n++
	}
	return n
}

// dimensions is that of the argument's type, or of the array that a literal spells.
func (a Arg) dimensions() int {
	if a.Type.Kind != sql.Unknown || a.Const == nil || a.isNull() {
		return dimensions(a.Type)
	}
	const most = 6 // as in PostgreSQL
	text := []byte(textAt(a.Const, 0))
	return min(bytes.Count(text[:len(text)-len(bytes.TrimLeft(text, "{ \t\n"))], []byte("{")), most)
}

// Literals returns the type of an array with the dimensions of a, and at least one,
// whose innermost elements are literals of unknown type.
func (a Arg) Literals() sql.Type { return deepened(sql.ArrayOf(sql.Type{}), a.dimensions()) }

func deepened(array sql.Type, atLeast int) sql.Type {
	for dimensions(array) < atLeast {
		array = sql.ArrayOf(array)
	}
	return array
}

// elements describes an array's elements: all at once by their type, or one by one if
// they are literals, so that none loses its digits to the type of another argument.
func (a Arg) elements() []Arg {
	array := a.Const
	if a.Type.Kind == sql.Unknown {
		if array == nil || a.isNull() {
			return nil
		}
		b := vector.NewBuilder(a.Literals(), 1)
		if b.AppendText([]byte(textAt(array, 0)), value.NewZone(nil)) != nil {
			return nil // the cast will tell
		}
		array = b.Finish()
	} else if array == nil || !a.Type.Contains(isUnknown) {
		return []Arg{{Type: a.Type.Element()}}
	}
	elements, _ := array.Elements()
	args := []Arg{{Type: elements.Type, Const: vector.Nulls(elements.Type, 1)}}
	for i := range elements.Len() {
		args = append(args, Arg{Type: elements.Type, Const: elements.Slice(i, i+1)})
	}
	return args
}

func isUnknown(k sql.Kind) bool { return k == sql.Unknown }

// field describes a field of a struct.
func (a Arg) field(i int) Arg {
	if a.Const == nil {
		return Arg{Type: a.Type.Fields()[i].Type}
	}
	return Arg{Type: a.Type.Fields()[i].Type, Const: a.Const.Field(i)}
}

func commonArray(args []Arg) (sql.Type, error) {
	var elements []Arg
	for _, a := range args {
		elements = append(elements, a.elements()...)
	}
	element, err := CommonType(elements)
	return sql.ArrayOf(element), err
}

// commonStruct returns a struct with the names of the first's fields. A field that is a
// literal in all of them stays one, to get its type from where the struct is stored.
func commonStruct(first sql.Type, args []Arg) (_ sql.Type, err error) {
	fields := slices.Clone(first.Fields())
	candidates := make([][]Arg, len(fields))
	for _, a := range args {
		if a.Type.Kind == sql.Unknown {
			continue
		}
		sources := matchFields(a.Type, first)
		if len(sources) != len(a.Type.Fields()) {
			return first, sql.Errorf(sql.DatatypeMismatch, "types %s and %s cannot be matched", first, a.Type)
		}
		for i, source := range sources {
			candidates[i] = append(candidates[i], a.field(source))
		}
	}
	for i, c := range candidates {
		if slices.ContainsFunc(c, func(a Arg) bool { return a.Type.Kind != sql.Unknown }) {
			if fields[i].Type, err = CommonType(c); err != nil {
				return first, err
			}
		}
	}
	return sql.StructOf(fields), nil
}

// matchFields returns the field of one struct that fills each of another's, or -1. They
// go by name if the target has all of the names, and else by position. The result is nil
// if they go neither way.
func matchFields(from, to sql.Type) []int {
	sources, targets := vector.Filled(len(to.Fields()), -1), to.Fields()
	for i, f := range from.Fields() {
		switch target := to.FieldIndex(f.Name); {
		case target >= 0 && sources[target] < 0:
			sources[target] = i
		case len(from.Fields()) != len(targets):
			return nil
		default:
			for i := range sources {
				sources[i] = i
			}
			return sources
		}
	}
	return sources
}

// commonOf returns the type that T stands for in a call.
func commonOf(o overload, args []Arg) (sql.Type, error) {
	var candidates []Arg
	for i, a := range args {
		switch o.spelling(i) {
		case "T":
			candidates = append(candidates, a)
		case "T[]":
			candidates = append(candidates, a.elements()...)
		}
	}
	return CommonType(candidates)
}
