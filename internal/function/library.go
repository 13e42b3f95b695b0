package function

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Library holds, by name, the functions that a program adds to one database.
type Library map[string][]Custom

// CustomPrefix starts the name of a library's function, and so keeps it apart, in stored plans
// too, from a built-in one.
const CustomPrefix = "go."

// Custom is one overload in a Library.
type Custom struct {
	// Scalar is the function or, for an aggregate, makes the state of one row as a BYTEA.
	*Scalar
	// Folder is nil unless it is an aggregate.
	Folder Folder
}

// Folder is an aggregate function whose states are byte strings. An empty one has no rows.
type Folder interface {
	// Fold returns the states after adding each part, as often as its weight says, to the
	// state that is its target.
	Fold(states, parts vector.Bytes, targets []int32, weights []int64) vector.Bytes
	// Subtracts reports whether Fold takes negative weights.
	Subtracts() bool
	// Finish returns the result for each state, which is NULL for an empty one.
	Finish(states vector.Bytes) (*vector.Vector, []Failure)
	ResultType() sql.Type
}

// Add adds an overload, unless it could not be told from another.
func (l Library) Add(name string, c Custom) error {
	for _, other := range l[name] {
		if (other.Folder == nil) != (c.Folder == nil) {
			return sql.Errorf(sql.DuplicateFunction, "function %s is both an aggregate and not one", name)
		}
		if slices.Equal(other.Params, c.Params) {
			return sql.Errorf(sql.DuplicateFunction, "function %s is given twice with the same argument types", name)
		}
	}
	l[name] = append(l[name], c)
	return nil
}

// HasAggregate reports whether a name is that of an aggregate function.
func (l Library) HasAggregate(name string) bool { return len(l[name]) > 0 && l[name][0].Folder != nil }

// Resolve chooses among a name's overloads as for a built-in function.
func (l Library) Resolve(name string, args []Arg) (Custom, error) {
	var (
		overloads []overload
		forms     []string
	)
	for _, c := range l[name] {
		o := overload{required: len(c.Params)}
		for _, t := range c.Params {
			o.params, o.spellings = append(o.params, t.Kind), append(o.spellings, t.String())
		}
		o.signature = name + "(" + strings.Join(o.spellings, ", ") + ")"
		overloads, forms = append(overloads, o), append(forms, o.signature)
	}
	found := choose(overloads, kindsOfArgs(args), false)
	if len(found) != 1 {
		return Custom{}, unresolvedCall(name, args, len(found) > 1).
			WithHint("There is %s. You might need to add explicit type casts.", strings.Join(forms, ", "))
	}
	return l[name][slices.Index(forms, found[0].signature)], nil
}

// ResolveAggregate is the package's, but a function of the library goes first.
func (l Library) ResolveAggregate(name string, args []Arg, env Env) (*Aggregate, error) {
	if !l.HasAggregate(name) {
		return ResolveAggregate(name, args, env)
	}
	c, err := l.Resolve(name, args)
	if err != nil {
		return nil, err
	}
	return &Aggregate{
		Name: CustomPrefix + name, Params: slices.Clip(c.Params), Result: c.Folder.ResultType(), Strict: 1, Prepare: c.Scalar, Folder: c.Folder,
	}, nil
}
