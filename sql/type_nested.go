package sql

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"
)

// StructField is a part of a STRUCT.
type StructField struct {
	Name string
	Type Type
}

// parts is a struct's fields, or an array's element type as a field without a name.
type parts struct {
	fields []StructField
	// depth counts the levels of nesting, and size the types at all of them.
	depth, size int
}

// interned holds one *parts for each list of fields, so that types compare with ==. It holds them
// weakly, since every statement can make up new ones.
var interned sync.Map // of string to weak.Pointer[parts]

func intern(fields []StructField) *parts {
	var key []byte
	for _, f := range fields {
		t := f.Type
		key = fmt.Appendf(key, "%q %d %d %d %d %d %d %p,", f.Name, t.Kind, t.Flavor, t.Precision, t.Scale, t.Length, t.DroppedDigits, t.parts)
	}
	for name := string(key); ; {
		if held, ok := interned.Load(name); ok {
			if p := held.(weak.Pointer[parts]).Value(); p != nil {
				return p
			}
			interned.CompareAndDelete(name, held)
		}
		made := newParts(fields)
		held := weak.Make(made)
		if _, lost := interned.LoadOrStore(name, held); !lost {
			runtime.AddCleanup(made, func(name string) { interned.CompareAndDelete(name, held) }, name)
			return made
		}
	}
}

func newParts(fields []StructField) *parts {
	p := &parts{fields: slices.Clone(fields), depth: 1, size: len(fields)}
	for _, f := range fields {
		if inner := f.Type.parts; inner != nil {
			p.depth, p.size = max(p.depth, 1+inner.depth), p.size+inner.size
		}
	}
	return p
}

// maxTypeSize bounds a type's fields at all levels, which ROW(x, x) doubles.
const maxTypeSize = 100_000

// CheckSize returns an error if a type is nested too deeply, or has too many fields.
func (t Type) CheckSize() error {
	switch {
	case t.parts == nil:
	case t.parts.depth > maxTypeDepth:
		return errDeepType
	case t.parts.size > maxTypeSize:
		return Errorf(StatementTooComplex, "type has more than %d fields", maxTypeSize)
	}
	return nil
}

// ArrayOf returns the type of arrays with the given elements.
func ArrayOf(element Type) Type {
	return Type{Kind: ArrayKind, parts: intern([]StructField{{Type: element}})}
}

// StructOf returns the type of structs with the given fields.
func StructOf(fields []StructField) Type { return Type{Kind: StructKind, parts: intern(fields)} }

// Element returns the type of an array's elements.
func (t Type) Element() Type { return t.parts.fields[0].Type }

// Fields returns a struct's fields, which the caller must not change.
func (t Type) Fields() []StructField { return t.parts.fields }

// FieldIndex returns which field of a struct has a name, or failing that the first whose
// name differs only in case, or -1.
func (t Type) FieldIndex(name string) int {
	if i := slices.IndexFunc(t.Fields(), func(f StructField) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Fields(), func(f StructField) bool { return strings.EqualFold(f.Name, name) })
}

// IsNested reports whether k is an array or a struct.
func (k Kind) IsNested() bool { return k == ArrayKind || k == StructKind }

// IsJSON reports whether k is JSON or JSONB.
func (k Kind) IsJSON() bool { return k == JSON || k == JSONB }

// Contains reports whether t, or a type at any depth within it, has a kind that
// passes the test.
func (t Type) Contains(test func(Kind) bool) bool {
	return test(t.Kind) || t.parts != nil && slices.ContainsFunc(t.parts.fields, func(f StructField) bool { return f.Type.Contains(test) })
}

// Map returns t with f applied to each type within it that is not nested.
func (t Type) Map(f func(Type) Type) Type {
	if t.parts == nil {
		return f(t)
	}
	fields := slices.Clone(t.parts.fields)
	for i := range fields {
		fields[i].Type = fields[i].Type.Map(f)
	}
	return Type{Kind: t.Kind, Flavor: t.Flavor, parts: intern(fields)}
}

func (t Type) nestedName() string {
	// A literal within is text to all but a cast.
	t = t.Map(func(t Type) Type {
		t.Kind = cmp.Or(t.Kind, Text)
		return t
	})
	if t.Kind == ArrayKind {
		return t.Element().String() + "[]"
	}
	var fields []string
	for _, f := range t.Fields() {
		fields = append(fields, QuoteIdent(f.Name)+" "+f.Type.String())
	}
	return "struct(" + strings.Join(fields, ", ") + ")"
}
