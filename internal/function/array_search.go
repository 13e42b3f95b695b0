package function

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Quantify returns x op ANY (array), or x op ALL (array), given the comparison of x with
// one of the array's innermost elements.
func Quantify(op *Scalar, all bool, array sql.Type) *Scalar {
	s := &Scalar{
		Name: op.Name + " any", Result: op.Result, Lenient: true,
		Params: []sql.Type{op.Params[0], deepened(sql.ArrayOf(op.Params[1]), dimensions(array))},
	}
	if all {
		s.Name = op.Name + " all"
	}
	s.Kernel = func(c *Call) *vector.Vector {
		c.Valid = c.Args[1].Valid
		elements, offsets := flatten(c.Args[1])
		tests, failures := op.Apply([]*vector.Vector{spread(c.Args[0], offsets), elements}, elements.Len(), c.Now)
		c.Valid = c.failOwners(failures, offsets)
		passed := tests.Bools()
		return fill(c, func(i int) (_ bool, err error) {
			for j := int(offsets[i]); j < int(offsets[i+1]); j++ {
				if tests.IsNull(j) {
					err = errNull
				} else if passed[j] != all {
					return !all, nil
				}
			}
			return all, err
		})
	}
	return s
}

// search takes apart the arrays in a call's first argument, and tells which elements are
// distinct from its second.
func search(c *Call) (elements *vector.Vector, offsets []int64, differs []bool) {
	c.Valid = c.Args[0].Valid
	elements, offsets = c.Args[0].Elements()
	return elements, offsets, distinct(elements, spread(c.Args[1], offsets))
}

// subscripted tells a kernel the first subscript of an array, which a cast of that would lose.
func subscripted(k func(c *Call, first int64) *vector.Vector) binder {
	return func(b *binding) error {
		first := firstSubscript(b.args[0].Type)
		b.Kernel = func(c *Call) *vector.Vector { return k(c, first) }
		return nil
	}
}

func arrayPosition(c *Call, first int64) *vector.Vector {
	_, offsets, differs := search(c)
	return fill(c, func(i int) (int64, error) {
		if len(c.Args) > 2 && c.Args[2].IsNull(i) {
			if own := differs[offsets[i]:offsets[i+1]]; len(own) == 0 || c.Args[1].IsNull(i) && !slices.Contains(own, false) {
				return 0, errNull
			}
			return 0, sql.Errorf(sql.NullValueNotAllowed, "initial position must not be null")
		}
		for j := offsets[i] + max(optionalInt(c, 2, i, first), first) - first; j < offsets[i+1]; j++ {
			if !differs[j] {
				return j - offsets[i] + first, nil
			}
		}
		return 0, errNull
	})
}

func arrayPositions(c *Call, first int64) *vector.Vector {
	_, offsets, differs := search(c)
	return build(c, 0, func(dst []byte, i int) ([]byte, error) {
		for j, different := range differs[offsets[i]:offsets[i+1]] {
			if !different {
				dst = vector.AppendIntKey(dst, int64(j)+first)
			}
		}
		return dst, nil
	})
}

// replaceElements puts a third argument, or without one nothing, in place of the second.
func replaceElements(c *Call) *vector.Vector {
	elements, offsets, differs := search(c)
	keys, replacements := keysOf(elements), vector.EncodeKeys(c.Args[2:], c.Len)
	return build(c, keys.Total(), func(dst []byte, i int) ([]byte, error) {
		for j, limit := int(offsets[i]), len(dst)+maxValueSize; j < int(offsets[i+1]) && len(dst) <= limit; j++ {
			if differs[j] {
				dst = append(dst, keys.At(j)...)
			} else {
				dst = append(dst, replacements.At(i)...)
			}
		}
		return dst, nil
	})
}

// hasElements tests whether the first array has all elements of the second, or else any.
func hasElements(all bool) Kernel {
	return func(c *Call) *vector.Vector {
		held, heldOffsets := flatten(c.Args[0])
		wanted, wantedOffsets := flatten(c.Args[1])
		heldKeys, wantedKeys := keysOf(canonical(held)), keysOf(canonical(wanted))
		var set keySet
		return fill(c, func(i int) (bool, error) {
			from, to := int(wantedOffsets[i]), int(wantedOffsets[i+1])
			set.reset(&heldKeys, int(heldOffsets[i]), int(heldOffsets[i+1]), to-from)
			for j := from; j < to; j++ {
				if found := !wanted.IsNull(j) && set.has(wantedKeys.At(j)); found != all {
					return found, nil
				}
			}
			return all, nil
		})
	}
}

// keySet is some rows of a column, which are sorted if they will be searched often.
type keySet struct {
	keys   [][]byte
	sorted bool
}

func (s *keySet) reset(column *vector.Bytes, from, to, searches int) {
	s.keys = s.keys[:0]
	for i := from; i < to; i++ {
		s.keys = append(s.keys, column.At(i))
	}
	if s.sorted = searches > smallSet; s.sorted {
		slices.SortFunc(s.keys, bytes.Compare)
	}
}

func (s *keySet) has(key []byte) bool {
	if s.sorted {
		_, found := slices.BinarySearchFunc(s.keys, key, bytes.Compare)
		return found
	}
	return slices.ContainsFunc(s.keys, func(k []byte) bool { return bytes.Equal(k, key) })
}
