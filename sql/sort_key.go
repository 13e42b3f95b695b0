package sql

import (
	"reflect"
	"slices"
	"strconv"
)

// SortKey is a key of ORDER BY that is a column of the result.
type SortKey struct {
	OrderItem
	Column int
}

// SortKeys returns the keys of ORDER BY up to the first that is not a scalar column of the result, which
// has the given names and types. Changes come in no order, so whoever shows them has to sort.
func (q *Query) SortKeys(names []string, types []Type) (keys []SortKey) {
	if inner, ok := q.Body.(*Query); ok && q.OrderBy == nil { // as with a LIMIT
		return inner.SortKeys(names, types)
	}
	for _, item := range q.OrderBy {
		column := columnOf(item.Expr, q, names)
		if column < 0 || column >= len(names) || types[column].Kind.IsNested() || types[column].Kind.IsJSON() {
			break
		}
		keys = append(keys, SortKey{item, column})
	}
	return keys
}

// columnOf returns the column of a query's result that a key of its ORDER BY is, or -1.
func columnOf(key Expr, q *Query, names []string) int {
	named := func(name string) int { return slices.Index(names, name) }
	if literal, ok := key.(*Literal); ok {
		position, _ := strconv.Atoi(literal.Text)
		return position - 1
	}
	ref, isRef := key.(*ColumnRef)
	if isRef && len(ref.Parts) == 1 && named(ref.Parts[0]) >= 0 {
		return named(ref.Parts[0])
	}
	s, ok := q.Body.(*Select)
	if !ok {
		return -1
	}
	_, joins := s.From.(*Join)
	// Without a join, a column is the same whatever its qualifier.
	byName := isRef && !joins
	if len(s.Items) == len(names) { // no * has moved them
		return slices.IndexFunc(s.Items, func(item SelectItem) bool {
			if other, ok := item.Expr.(*ColumnRef); ok && byName {
				return lastPart(other) == lastPart(ref)
			}
			return alike(reflect.ValueOf(item.Expr), reflect.ValueOf(key))
		})
	} else if byName {
		return named(lastPart(ref))
	}
	return -1
}

func lastPart(ref *ColumnRef) string { return ref.Parts[len(ref.Parts)-1] }

// alike reports whether two syntax trees differ only in where they are written.
func alike(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	part, parts := reflect.Value.Index, reflect.Value.Len
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return alike(a.Elem(), b.Elem())
	case reflect.Struct:
		part, parts = reflect.Value.Field, reflect.Value.NumField
	case reflect.Slice:
	default:
		return a.Type() == reflect.TypeFor[Pos]() || a.Comparable() && a.Equal(b)
	}
	same := parts(a) == parts(b)
	for i := 0; same && i < parts(a); i++ {
		same = alike(part(a, i), part(b, i))
	}
	return same
}
