package function

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Aggregate is one overload of an aggregate function, bound to its argument types. Its
// accumulator is in package exec/accumulate.
type Aggregate struct {
	Name string
	// Params are the types of what each row brings: the arguments, and then a sort key
	// for each of Orders.
	Params []sql.Type
	Orders []vector.Order
	// Direct holds, in one row each, the arguments after those, which are constants.
	Direct []*vector.Vector
	// Descending is the direction of WITHIN GROUP.
	Descending bool
	Result     sql.Type
	// Strict is how many of the first arguments leave a row out by being NULL.
	Strict int
	// Extreme says that the result is the same however often a row is repeated.
	Extreme bool
	// Ordered says that the result depends on ORDER BY.
	Ordered bool
	// WithinGroup says whether a call has its first argument in WITHIN GROUP.
	WithinGroup Need
	// Prepare, if set, takes the place of the first arguments with its result, which is
	// what Params then has. It is where a row can fail.
	Prepare *Scalar
	// Folder is set for a function of a Library.
	Folder Folder
	Env    Env
}

// Need is whether a call has some clause.
type Need uint8

// The needs for a clause.
const (
	Never Need = iota
	Optional
	Always
)

// Arguments returns the Params that are not sort keys.
func (a *Aggregate) Arguments() []sql.Type { return a.Params[:len(a.Params)-len(a.Orders)] }

// family is aggregate functions that take their rows alike.
type family struct {
	traits Aggregate
	// finish, if set, completes a call's Aggregate.
	finish      func(a *Aggregate, b *binding) error
	definitions []definition
}

// aggregateTopics lists every aggregate function. The binder of an overload only refines
// the types.
var aggregateTopics = []struct {
	title    string
	families []family
}{
	{"General aggregates", generalAggregates},
	{"Statistical aggregates", statisticalAggregates},
	{"Aggregates that collect", collectingAggregates},
	{"Percentiles and sketches", orderedSetAggregates},
}

// aggregateEntry is what a name stands for.
type aggregateEntry struct {
	*family
	overloads []overload
}

var aggregateRegistry = func() map[string]aggregateEntry {
	byName := map[string]aggregateEntry{}
	for _, t := range aggregateTopics {
		for i, f := range t.families {
			for _, d := range f.definitions {
				for name := range strings.SplitSeq(d.names, ", ") {
					byName[name] = aggregateEntry{&t.families[i], append(byName[name].overloads, d.overloads...)}
				}
			}
		}
	}
	return byName
}()

// AggregateNames lists the aggregate functions.
var AggregateNames = slices.Sorted(maps.Keys(aggregateRegistry))

// ResolveAggregate chooses the overload of an aggregate function that fits the arguments.
// What a call has in WITHIN GROUP comes first among them, and count(*) has none.
func ResolveAggregate(name string, args []Arg, env Env) (*Aggregate, error) {
	entry := aggregateRegistry[name]
	found := choose(entry.overloads, kindsOfArgs(args), false)
	if len(found) != 1 {
		return nil, unresolvedCall(name, args, len(found) > 1)
	}
	b, err := newBinding(name, found[0], args, env)
	if err == nil {
		err = found[0].bind(b)
	}
	if err != nil {
		return nil, err
	}
	a := entry.traits
	a.Name, a.Params, a.Result, a.Strict = name, b.Params, b.Result, min(a.Strict, len(args))
	if a.Env = env; entry.finish != nil {
		err = entry.finish(&a, b)
	}
	return &a, err
}

// AggregateOf is ResolveAggregate for arguments that are known to fit as they are.
func AggregateOf(name string, types ...sql.Type) *Aggregate {
	args := make([]Arg, len(types))
	for i, t := range types {
		args[i].Type = t
	}
	a, err := ResolveAggregate(name, args, Env{})
	if err != nil {
		panic(err)
	}
	return a
}

func kindsOfArgs(args []Arg) []sql.Kind {
	kinds := make([]sql.Kind, len(args))
	for i, a := range args {
		kinds[i] = a.Type.Kind
	}
	return kinds
}

func unresolvedCall(name string, args []Arg, ambiguous bool) *sql.Error {
	call := name + "(" + strings.Join(typeNames(args), ", ") + ")"
	if ambiguous {
		return sql.Errorf(sql.AmbiguousFunction, "function %s is not unique", call).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
	}
	return sql.Errorf(sql.UndefinedFunction, "function %s does not exist", call).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

// signatures returns overloads whose types are refined by one binder, which may be nil.
func signatures(bind binder, all ...string) []overload {
	if bind == nil {
		bind = always(nil)
	}
	overloads := make([]overload, len(all))
	for i, signature := range all {
		overloads[i] = bound(signature, bind)
	}
	return overloads
}

// resultFrom returns a binder that derives the result's type from the first argument's.
func resultFrom(derive func(sql.Type) sql.Type) binder {
	return func(b *binding) error {
		b.Result = derive(b.Params[0])
		return nil
	}
}

var likeFirst = resultFrom(func(t sql.Type) sql.Type { return t })

// Grouping returns the function that gives GROUPING's mask for the number of a set.
func Grouping(masks []int64) *Scalar {
	return &Scalar{
		Name: fmt.Sprint("grouping", masks), Params: []sql.Type{sql.Int.Type()}, Result: sql.Int.Type(), Cheap: true,
		// What lies under a NULL is arbitrary.
		Kernel: total(func(set int64) int64 { return masks[uint64(set)%uint64(len(masks))] }),
	}
}
