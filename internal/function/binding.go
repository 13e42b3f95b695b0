package function

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// binder completes a Scalar for one call. It sets the kernel, and may refine the
// types and flags.
type binder func(b *binding) error

// binding is a Scalar in the making, with the call that it is for.
type binding struct {
	*Scalar
	args []Arg
	env  Env
}

func newBinding(name string, o overload, args []Arg, env Env) (*binding, error) {
	s := o.traits
	s.Name, s.Params = name, make([]sql.Type, len(args))
	common, err := commonOf(o, args)
	if err != nil && isOperator(name) {
		err = unresolved(name, args, false)
	}
	if err != nil {
		return nil, err
	}
	for i, a := range args {
		switch k, spelling := o.param(i), o.spelling(i); {
		case k == commonKind:
			s.Params[i] = common
		case strings.HasSuffix(spelling, "[]"):
			s.Params[i] = spelledType(spelling, common)
			if _, err := Cast(a, s.Params[i], Implicit, env); err != nil {
				return nil, unresolved(name, args, false)
			}
		case sql.FlavorNamed(spelling) != sql.Plain:
			s.Params[i] = spelledType(spelling, common)
		case k == sql.Text && a.Type.Flavor == sql.Bpchar:
			s.Params[i] = k.Type() // which drops the padding
		case k == anyKind || k == nonArrayKind || k == a.Type.Kind:
			s.Params[i] = a.Type.Map(unknownAsText) // no kernel minds modifiers, so spare the cast
		case k.IsNested() && !slices.ContainsFunc(args, func(a Arg) bool { return a.Type.Kind == k }):
			return nil, errUntypedLiteral
		case k == sql.Numeric:
			s.Params[i] = a.decimalType()
		default:
			s.Params[i] = k.Type()
		}
	}
	s.Result = spelledType(o.spellings[len(o.params)], common)
	return &binding{Scalar: &s, args: args, env: env}, nil
}

func always(k Kernel) binder {
	return func(b *binding) error {
		b.Kernel = k
		return nil
	}
}

// zonedKernel is a kernel that depends on the time zone of the call.
type zonedKernel func(c *Call, zone *value.Zone) *vector.Vector

func (k zonedKernel) in(location *time.Location) Kernel {
	return func(c *Call) *vector.Vector { return k(c, value.NewZone(location)) }
}

func zoned(k zonedKernel) binder {
	return func(b *binding) error {
		b.Kernel = k.in(b.env.Zone)
		return nil
	}
}

// constant returns argument i as the kernel will see it, or nil if it varies, is
// NULL or cannot be cast.
func (b *binding) constant(i int) *vector.Vector {
	a := b.args[i]
	if a.Const == nil || a.isNull() {
		return nil
	}
	cast, err := Cast(a, b.Params[i], Implicit, b.env)
	if err != nil {
		return nil
	}
	v, failures := cast.Apply([]*vector.Vector{a.Const}, 1, 0)
	if len(failures) > 0 {
		return nil
	}
	return v
}

// compiler makes a kernel for given values of a call's patterns, units or zones.
type compiler func(texts []string) (Kernel, error)

// specialize lets a kernel be written as if the text arguments at some positions
// were constants. Mostly they are, and it is compiled once. Otherwise each vector
// is split into groups of rows that agree in them. An argument that was left out
// is the empty string.
func (b *binding) specialize(compile compiler, positions ...int) (err error) {
	texts := make([]string, len(positions))
	for j, i := range positions {
		if i >= len(b.args) {
			continue
		}
		v := b.constant(i)
		if v == nil {
			b.Kernel = func(c *Call) *vector.Vector { return runGrouped(c, compile, positions) }
			return nil
		}
		texts[j] = textAt(v, 0)
	}
	b.Kernel, err = compile(texts)
	return err
}

func textAt(v *vector.Vector, row int) string {
	texts := v.Bytes()
	return string(texts.At(row))
}

func runGrouped(c *Call, compile compiler, positions []int) *vector.Vector {
	// Row 0 of the parts stands for every row that is NULL or fails to compile.
	parts, places, next := []*vector.Vector{vector.Nulls(c.Result, 1)}, make([]int32, c.Len), int32(1)
	for _, rows := range groupRows(c, positions) {
		texts := make([]string, len(positions))
		for j, i := range positions {
			if i < len(c.Args) {
				texts[j] = textAt(c.Args[i], int(rows[0]))
			}
		}
		kernel, err := compile(texts)
		if err != nil {
			for _, row := range rows {
				c.Fail(int(row), err)
			}
			continue
		}
		group := &Call{Len: len(rows), Result: c.Result, Now: c.Now, divisible: c.divisible}
		for _, a := range c.Args {
			group.Args = append(group.Args, a.Take(rows))
		}
		parts = append(parts, kernel(group))
		for _, f := range group.failures {
			c.Fail(int(rows[f.Row]), f.Err)
		}
		for _, row := range rows {
			places[row] = next
			next++
		}
	}
	slices.SortFunc(c.failures, func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
	return vector.Concat(parts).Take(places)
}

// groupRows partitions the valid rows by the arguments at some positions.
func groupRows(c *Call, positions []int) [][]int32 {
	var columns []*vector.Vector
	for _, i := range positions {
		if i < len(c.Args) {
			columns = append(columns, c.Args[i])
		}
	}
	keys := vector.EncodeKeys(columns, c.Len)
	var groups [][]int32
	index := map[string]int{}
	for row := range c.Len {
		if !c.Valid.Get(row) {
			continue
		}
		g, ok := index[string(keys.At(row))]
		if !ok {
			g, groups = len(groups), append(groups, nil)
			index[string(keys.At(row))] = g
		}
		groups[g] = append(groups[g], int32(row))
	}
	return groups
}
