package function

import (
	"math"
	"strings"

	"github.com/streamsql/streamsql/internal/function/regex"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var nestedTables = []definition{
	define("unnest", "The elements of an array, through all dimensions. In `FROM` it takes several arrays, side by side, "+
		"and the fields of a struct become columns.", bound("array -> any", bindUnnest)),
	define("generate_subscripts", "`generate_subscripts(a, dimension, reverse)`: the positions in one dimension of an array.",
		bound("array, int, boolean? -> int", expanding(subscripts))),
	define("information_schema._pg_expandarray", "The elements of an array as `x`, with their positions from 1 as `n`.",
		bound("T[] -> record", bindNumberedElements)),
	define("string_to_table", "The elements of `string_to_array`.",
		bound("text, text, text? -> text", listing(always(stringToArray))).lenient()),
	define("regexp_split_to_table", "The elements of `regexp_split_to_array`.",
		bound("text, text, text? -> text", listing(bindRegexp(2, regexpSplit)))),
	define("regexp_matches", "`regexp_match` if there is a match or, with the flag `g`, for each match.",
		bound("text, text, text? -> text[]", listing(bindMatches))),
}

func expanding(x Expander) binder {
	return func(b *binding) error {
		b.Expand = x
		return nil
	}
}

// listed returns the expansion in which row i has values offsets[i] to offsets[i+1].
func listed(values *vector.Vector, offsets []int64) Expansion {
	counts := make([]int64, len(offsets)-1)
	for row := range counts {
		counts[row] = offsets[row+1] - offsets[row]
	}
	return Expansion{Counts: counts, Values: func(rows []int32, places []int64) *vector.Vector {
		picks := make([]int32, len(rows))
		for i, row := range rows {
			picks[i] = int32(offsets[row] + places[i])
		}
		return values.Take(picks)
	}}
}

// listing returns the elements of the arrays that a scalar kernel makes.
func listing(bind binder) binder {
	return func(b *binding) error {
		err := bind(b)
		kernel, arrays := b.Kernel, sql.ArrayOf(b.Result)
		b.Kernel, b.Expand = nil, func(c *Call) Expansion {
			c.Result = arrays
			return listed(kernel(c).Elements())
		}
		return err
	}
}

func bindUnnest(b *binding) error {
	for b.Result = b.Params[0]; b.Result.Kind == sql.ArrayKind; {
		b.Result = b.Result.Element()
	}
	b.Expand = func(c *Call) Expansion { return listed(flatten(c.Args[0])) }
	return nil
}

func bindNumberedElements(b *binding) error {
	b.Result = sql.StructOf([]sql.StructField{{Name: "x", Type: b.Params[0].Element()}, {Name: "n", Type: sql.Int.Type()}})
	b.Expand = func(c *Call) Expansion {
		elements, offsets := c.Args[0].Elements()
		positions := make([]int64, 0, elements.Len())
		for row := range c.Len {
			for n := range offsets[row+1] - offsets[row] {
				positions = append(positions, n+1)
			}
		}
		fields := []*vector.Vector{elements, vector.Of(sql.Int.Type(), positions, nil)}
		return listed(vector.StructOf(c.Result, fields, len(positions), nil), offsets)
	}
	return nil
}

func subscripts(c *Call) Expansion {
	byDimension, asked := lengths(c.Args[0]), c.Args[1].Ints()
	counts := count(c, func(row int) (int64, error) {
		if d := asked[row]; d >= 1 && d <= int64(len(byDimension)) {
			return byDimension[d-1][row], nil
		}
		return 0, nil
	})
	return Expansion{Counts: counts, Values: func(rows []int32, places []int64) *vector.Vector {
		out := make([]int64, len(rows))
		for i, row := range rows {
			if out[i] = places[i] + 1; len(c.Args) > 2 && c.Args[2].Bools()[row] {
				out[i] = counts[row] - places[i]
			}
			out[i] += firstSubscript(c.Args[0].Type) - 1
		}
		return vector.Of(c.Result, out, nil)
	}}
}

func bindMatches(b *binding) error {
	return b.specialize(func(texts []string) (Kernel, error) {
		flags, most := strings.ReplaceAll(texts[1], "g", ""), 1
		if flags != texts[1] {
			most = math.MaxInt
		}
		return regexpMatches(most).compile(texts[0], flags)
	}, 1, 2)
}

// regexpMatches makes for each row an array of its matches, each an array of groups.
func regexpMatches(most int) regexpKernel {
	return func(c *Call, re *regex.Regexp) *vector.Vector {
		texts, m, groups := c.Args[0].Bytes(), re.Matcher(), vector.NewBuilder(sql.Text.Type(), c.Len)
		matches, rows := []int64{0}, make([]int64, c.Len+1)
		for i := range c.Len {
			s := texts.At(i)
			for n, found := 1, c.Valid.Get(i) && m.Find(s, 0); found; n, found = n+1, n < most && m.Next() {
				appendGroups(groups, s, re, m)
				matches = append(matches, int64(groups.Len()))
			}
			rows[i+1] = int64(len(matches) - 1)
		}
		return vector.ArrayOf(vector.ArrayOf(groups.Finish(), matches, nil), rows, c.Valid)
	}
}
