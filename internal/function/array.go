package function

import (
	"fmt"
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var arrayFunctions = []definition{
	define("array", "`ARRAY[a, b, ...]`, of which any may be NULL.", on("T... -> T[]", makeArray).lenient()),
	define("[]", "`a[i]`: the element at a position from 1, or NULL if there is none.", on("T[], int -> T", subscript)),
	define("[:]", "`a[from:to]`: the elements in that range. Either bound may be left out.", on("T[], int, int -> T[]", sliceArray)),
	define("cardinality", "The number of elements, in all dimensions.", on("array -> int", cardinality)),
	define("array_length", "The length of a dimension, counted from 1; NULL for an empty array.",
		on("array, int -> int", bounds(func(_, length int64) int64 { return length }))),
	define("array_lower", "The first subscript, where `array_length` is not NULL: 1, or 0 for `int2vector` and `oidvector`.",
		on("array, int -> int", bounds(func(first, _ int64) int64 { return first }))),
	define("array_upper", "The last subscript.", on("array, int -> int", bounds(func(first, length int64) int64 { return first + length - 1 }))),
	define("array_ndims", "The number of dimensions; NULL for an empty array.", on("array -> int", countDimensions)),
	define("array_dims", "The dimensions as text, such as `[1:3]`.", on("array -> text", describeDimensions)),
	define("||", "Joins arrays, or adds an element at one end. A NULL array counts as empty.",
		bound("array, array -> array", bindArrayCat).lenient(),
		on("T[], T -> T[]", joinArrays).lenient(), on("T, T[] -> T[]", joinArrays).lenient()),
	define("array_cat", "`||` of two arrays.", bound("array, array -> array", bindArrayCat).lenient()),
	define("array_append", "`||` of an array and an element.", on("T[], T -> T[]", joinArrays).lenient()),
	define("array_prepend", "`||` of an element and an array.", on("T, T[] -> T[]", joinArrays).lenient()),
	define("trim_array", "Without the last n elements.", on("T[], int -> T[]", trimArray)),
	define("array_fill", "`array_fill(x, ARRAY[n])` has x, which may be NULL, n times.", on("T, int[] -> T[]", fillArray).lenient()),
	define("array_position", "`array_position(a, x, start)`: where x, which may be NULL, first occurs; NULL if nowhere.",
		bound("T[], T, int? -> int", subscripted(arrayPosition)).lenient().compares()),
	define("array_positions", "All such positions.", bound("T[], T -> int[]", subscripted(arrayPositions)).lenient().compares()),
	define("array_remove", "Without the elements that equal a value, which may be NULL.", on("T[], T -> T[]", replaceElements).lenient().compares()),
	define("array_replace", "With another value in their place.", on("T[], T, T -> T[]", replaceElements).lenient().compares()),
	define("@>", "Whether the first has every element of the second.", on("T[], T[] -> boolean", hasElements(true)).compares()),
	define("<@", "Whether the second has every element of the first.", on("T[], T[] -> boolean", swapped(hasElements(true))).compares()),
	define("&&", "Whether they have an element in common.", on("T[], T[] -> boolean", hasElements(false)).compares()),
	define("array_to_string", "`array_to_string(a, delimiter, null)` joins the elements' text. Without the third, NULLs are left out.",
		bound("array, text, text? -> text", zoned(arrayToString)).lenient()),
	define("string_to_array", "`string_to_array(s, delimiter, null)` splits at a delimiter, or if that is NULL into characters. "+
		"Parts that equal the third become NULL.", on("text, text, text? -> text[]", stringToArray).lenient()),
	define("regexp_split_to_array", "`regexp_split_to_array(s, pattern, flags)` splits at the matches.",
		bound("text, text, text? -> text[]", bindRegexp(2, regexpSplit))),
	define("regexp_match", "`regexp_match(s, pattern, flags)`: the groups of the first match, or without groups the whole; NULL if there is none.",
		bound("text, text, text? -> text[]", bindRegexp(2, regexpMatch))),
}

// keysOf returns each row of v as the bytes of an array that has it as its only element.
func keysOf(v *vector.Vector) vector.Bytes { return vector.EncodeKeys([]*vector.Vector{v}, v.Len()) }

// flatten is Elements through every dimension.
func flatten(v *vector.Vector) (elements *vector.Vector, offsets []int64) {
	elements, offsets = v.Elements()
	for elements.Type.Kind == sql.ArrayKind {
		var inner []int64
		elements, inner = elements.Elements()
		for i, at := range offsets {
			offsets[i] = inner[at]
		}
	}
	return elements, offsets
}

// spread repeats each row of v for each element of an array that has the given offsets.
func spread(v *vector.Vector, offsets []int64) *vector.Vector {
	owners := make([]int32, offsets[v.Len()])
	for i := range v.Len() {
		for j := offsets[i]; j < offsets[i+1]; j++ {
			owners[j] = int32(i)
		}
	}
	return v.Take(owners)
}

// skipElements returns where an array's element n, from 0, starts, or else its end.
func skipElements(array []byte, width vector.KeyWidth, n int64) (at int) {
	for ; n > 0 && at < len(array); n-- {
		at += width.Of(array[at:])
	}
	return at
}

func countElements(array []byte, width vector.KeyWidth) (n int64) {
	if width > 0 {
		return int64(len(array) / int(width))
	}
	for ; len(array) > 0; n++ {
		array = array[width.Of(array):]
	}
	return n
}

func elementWidth(array *vector.Vector) vector.KeyWidth {
	return vector.KeyWidthOf(array.Type.Element())
}

func makeArray(c *Call) *vector.Vector {
	return composed(c, func() *vector.Vector { return vector.OfBytes(c.Result, vector.EncodeKeys(c.Args, c.Len), nil) })
}

func subscript(c *Call) *vector.Vector {
	arrays, positions, width := c.Args[0].Bytes(), c.Args[1].Ints(), elementWidth(c.Args[0])
	starts := vector.Filled[int64](c.Len, vector.Absent)
	for i, position := range positions {
		if !c.Valid.Get(i) || position < 1 {
			continue
		}
		if at := skipElements(arrays.At(i), width, position-1); at < len(arrays.At(i)) {
			starts[i] = arrays.Offsets[i] + int64(at)
		}
	}
	return vector.DecodeAt(arrays.Data, starts, c.Result)
}

func sliceArray(c *Call) *vector.Vector {
	arrays, from, to, width := c.Args[0].Bytes(), c.Args[1].Ints(), c.Args[2].Ints(), elementWidth(c.Args[0])
	return build(c, arrays.Total(), func(dst []byte, i int) ([]byte, error) {
		array := arrays.At(i)
		array = array[:skipElements(array, width, to[i])]
		return append(dst, array[skipElements(array, width, from[i]-1):]...), nil
	})
}

func trimArray(c *Call) *vector.Vector {
	arrays, counts, width := c.Args[0].Bytes(), c.Args[1].Ints(), elementWidth(c.Args[0])
	return build(c, arrays.Total(), func(dst []byte, i int) ([]byte, error) {
		array := arrays.At(i)
		length := countElements(array, width)
		if counts[i] < 0 || counts[i] > length {
			return nil, sql.Errorf(sql.ArraySubscriptError, "number of elements to trim must be between 0 and %d", length)
		}
		return append(dst, array[:skipElements(array, width, length-counts[i])]...), nil
	})
}

func cardinality(c *Call) *vector.Vector {
	if dimensions(c.Args[0].Type) > 1 {
		_, offsets := flatten(c.Args[0])
		return fill(c, func(i int) (int64, error) { return offsets[i+1] - offsets[i], nil })
	}
	return vector.Of(c.Result, lengths(c.Args[0])[0], c.Valid)
}

// lengths returns the length of each row in each dimension, which for an inner one is that
// of the first array in it. A NULL's is 0.
func lengths(v *vector.Vector) (byDimension [][]int64) {
	for {
		arrays, width := v.Bytes(), elementWidth(v)
		counts, firsts := make([]int64, v.Len()), vector.Filled[int64](v.Len(), vector.Absent)
		for i := range counts {
			if !v.IsNull(i) && len(arrays.At(i)) > 0 {
				counts[i], firsts[i] = countElements(arrays.At(i), width), arrays.Offsets[i]
			}
		}
		if byDimension = append(byDimension, counts); dimensions(v.Type) == 1 {
			return byDimension
		}
		v = vector.DecodeAt(arrays.Data, firsts, v.Type.Element())
	}
}

// firstSubscript returns the subscript of an array's first element.
func firstSubscript(array sql.Type) int64 {
	if array.IsVector() {
		return 0
	}
	return 1
}

func bounds(of func(first, length int64) int64) Kernel {
	return func(c *Call) *vector.Vector {
		byDimension, asked := lengths(c.Args[0]), c.Args[1].Ints()
		return fill(c, func(i int) (int64, error) {
			if d := asked[i]; d >= 1 && d <= int64(len(byDimension)) && byDimension[d-1][i] > 0 {
				return of(firstSubscript(c.Args[0].Type), byDimension[d-1][i]), nil
			}
			return 0, errNull
		})
	}
}

func countDimensions(c *Call) *vector.Vector {
	byDimension := lengths(c.Args[0])
	return fill(c, func(i int) (int64, error) {
		if byDimension[len(byDimension)-1][i] == 0 {
			return 0, errNull
		}
		return int64(len(byDimension)), nil
	})
}

func describeDimensions(c *Call) *vector.Vector {
	byDimension := lengths(c.Args[0])
	return build(c, 8*c.Len, func(dst []byte, i int) ([]byte, error) {
		for _, counts := range byDimension {
			if counts[i] == 0 {
				return nil, errNull
			}
			first := firstSubscript(c.Args[0].Type)
			dst = fmt.Appendf(dst, "[%d:%d]", first, first+counts[i]-1)
		}
		return dst, nil
	})
}

// bindArrayCat takes an array that has a dimension less than the other for an element of it.
func bindArrayCat(b *binding) (err error) {
	var elements []Arg
	deepest := max(b.args[0].dimensions(), b.args[1].dimensions())
	isElement := func(a Arg) bool { return a.Type.Kind == sql.ArrayKind && a.dimensions() < deepest }
	for _, a := range b.args {
		if isElement(a) {
			elements = append(elements, a)
		} else {
			elements = append(elements, a.elements()...)
		}
	}
	element, err := CommonType(elements)
	if err != nil {
		return sql.Errorf(sql.UndefinedFunction, "cannot join arrays of types %s and %s", b.args[0].Type, b.args[1].Type)
	}
	b.Result, b.Kernel = sql.ArrayOf(element), joinArrays
	for i, a := range b.args {
		if b.Params[i] = b.Result; isElement(a) {
			b.Params[i] = element
		}
	}
	return nil
}

// joinArrays joins two arguments, each an array of the result's type or an element of one.
func joinArrays(c *Call) *vector.Vector {
	var sides [2]*vector.Vector
	for i, a := range c.Args {
		if sides[i] = a; a.Type != c.Result {
			sides[i] = vector.OfBytes(c.Result, keysOf(a), nil)
		}
	}
	x, y := sides[0].Bytes(), sides[1].Bytes()
	return build(c, x.Total()+y.Total(), func(dst []byte, i int) ([]byte, error) {
		if sides[0].IsNull(i) && sides[1].IsNull(i) {
			return nil, errNull
		}
		if !sides[0].IsNull(i) {
			dst = append(dst, x.At(i)...)
		}
		if !sides[1].IsNull(i) {
			dst = append(dst, y.At(i)...)
		}
		return dst, nil
	})
}

func fillArray(c *Call) *vector.Vector {
	keys := keysOf(c.Args[0])
	counts, offsets := c.Args[1].Elements()
	return build(c, keys.Total(), func(dst []byte, i int) ([]byte, error) {
		at := int(offsets[i])
		switch given := offsets[i+1] - offsets[i]; {
		case c.Args[1].IsNull(i) || given == 1 && counts.IsNull(at):
			return nil, sql.Errorf(sql.NullValueNotAllowed, "dimension values cannot be null")
		case given == 0:
			return dst, nil
		case given > 1:
			return nil, sql.Errorf(sql.ArraySubscriptError, "array_fill takes one dimension").WithHint("Nest its calls for more.")
		}
		n := counts.Ints()[at]
		if n < 0 || n > math.MaxInt32 || n*int64(len(keys.At(i))) > maxValueSize {
			return nil, errTooLong
		}
		for range n {
			dst = append(dst, keys.At(i)...)
		}
		return dst, nil
	})
}
