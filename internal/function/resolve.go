package function

import (
	"cmp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Resolve chooses the overload of a function or operator that fits the arguments,
// by PostgreSQL's rules. It also checks constant patterns, units and zones, so
// that a call that could never succeed fails before it sees a row.
func Resolve(name string, args []Arg, env Env) (*Scalar, error) {
	kinds := make([]sql.Kind, len(args))
	for i, a := range args {
		kinds[i] = a.Type.Kind
	}
	found := choose(registry[name], kinds, isOperator(name))
	if len(found) != 1 {
		return nil, unresolved(name, args, len(found) > 1)
	}
	b, err := newBinding(name, found[0], args, env)
	if err == nil {
		err = found[0].bind(b)
	}
	if err != nil {
		return nil, err
	}
	return b.Scalar, nil
}

// operatorSymbols holds the symbols of the operators that are named by words.
var operatorSymbols = map[string]string{"like": "~~", "ilike": "~~*", "is distinct from": "=", "nullif": "="}

func isOperator(name string) bool {
	return operatorSymbols[name] != "" || name != "" && strings.Trim(name, "+-*/<>=~!@#%^&|`?") == ""
}

// choose returns the overloads that fit best. It follows the steps of the chapter
// "Type Conversion" in PostgreSQL's manual.
func choose(overloads []overload, kinds []sql.Kind, operator bool) []overload {
	var fitting []overload
	for _, o := range overloads {
		if o.takes(len(kinds)) && countParams(o, kinds, accepts) == len(kinds) {
			fitting = append(fitting, o)
		}
	}
	exact := func(arg, param sql.Kind) bool { return arg == param }
	if operator && len(kinds) == 2 {
		assumed := []sql.Kind{cmp.Or(kinds[0], kinds[1]), cmp.Or(kinds[1], kinds[0])}
		for _, o := range fitting {
			if countParams(o, assumed, exact) == 2 {
				return []overload{o}
			}
		}
	}
	fitting = best(fitting, kinds, exact)
	fitting = best(fitting, kinds, func(arg, param sql.Kind) bool {
		return arg == param || isPreferred(param) && categoryOf(arg) == categoryOf(param)
	})
	if len(fitting) > 1 {
		fitting = guessCategories(fitting, kinds)
	}
	if len(fitting) > 1 {
		fitting = guessSameKind(fitting, kinds)
	}
	return fitting
}

func accepts(arg, param sql.Kind) bool {
	return param == anyKind || param == commonKind || param == nonArrayKind && arg != sql.ArrayKind || castsImplicitly(arg, param)
}

func countParams(o overload, kinds []sql.Kind, test func(arg, param sql.Kind) bool) int {
	n := 0
	for i, k := range kinds {
		if test(k, o.param(i)) {
			n++
		}
	}
	return n
}

// best keeps the overloads in which most params pass a test.
func best(overloads []overload, kinds []sql.Kind, test func(arg, param sql.Kind) bool) []overload {
	most := 0
	for _, o := range overloads {
		most = max(most, countParams(o, kinds, test))
	}
	return slices.DeleteFunc(overloads, func(o overload) bool { return countParams(o, kinds, test) < most })
}

// guessCategories takes each literal for text if some overload wants that, or else
// for the one category that all of them want.
func guessCategories(overloads []overload, kinds []sql.Kind) []overload {
	kept := slices.Clone(overloads)
	for i, k := range kinds {
		if k != sql.Unknown {
			continue
		}
		some := func(test func(sql.Kind) bool) bool {
			return slices.ContainsFunc(overloads, func(o overload) bool { return test(o.param(i)) })
		}
		category := categoryOf(overloads[0].param(i))
		if some(func(p sql.Kind) bool { return p == sql.Text }) {
			category = sql.Text
		} else if some(func(p sql.Kind) bool { return categoryOf(p) != category }) {
			return overloads
		}
		preferred := some(func(p sql.Kind) bool { return p == category })
		kept = slices.DeleteFunc(kept, func(o overload) bool {
			return categoryOf(o.param(i)) != category || preferred && o.param(i) != category
		})
	}
	if len(kept) == 0 {
		return overloads
	}
	return kept
}

// guessSameKind takes literals for the kind that all other arguments have.
func guessSameKind(overloads []overload, kinds []sql.Kind) []overload {
	known := cmp.Or(kinds...)
	if known == sql.Unknown || slices.ContainsFunc(kinds, func(k sql.Kind) bool { return k != sql.Unknown && k != known }) {
		return overloads
	}
	assumed := vector.Filled(len(kinds), known)
	kept := slices.DeleteFunc(slices.Clone(overloads), func(o overload) bool {
		return countParams(o, assumed, accepts) < len(kinds)
	})
	if len(kept) == 0 {
		return overloads
	}
	return kept
}

func typeNames(args []Arg) []string {
	names := make([]string, len(args))
	for i, a := range args {
		names[i] = typeName(a.Type)
	}
	return names
}

func unresolvedOperator(name string, args []Arg, ambiguous bool) *sql.Error {
	call := strings.Join(slices.Insert(typeNames(args), len(args)-1, cmp.Or(operatorSymbols[name], name)), " ")
	if ambiguous {
		return sql.Errorf(sql.AmbiguousFunction, "operator is not unique: %s", call).
			WithHint("Could not choose a best candidate operator. You might need to add explicit type casts.")
	}
	return sql.Errorf(sql.UndefinedFunction, "operator does not exist: %s", call).
		WithHint("No operator matches the given name and argument types. You might need to add explicit type casts.")
}

func unresolved(name string, args []Arg, ambiguous bool) error {
	if isOperator(name) && (len(args) == 1 || len(args) == 2) {
		return unresolvedOperator(name, args, ambiguous)
	}
	call := name + "(" + strings.Join(typeNames(args), ", ") + ")"
	if ambiguous {
		return sql.Errorf(sql.AmbiguousFunction, "function %s is not unique", call).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
	}
	err := sql.Errorf(sql.UndefinedFunction, "function %s does not exist", call)
	if registry[name] == nil {
		return err.Suggest(name, slices.DeleteFunc(Names(), func(n string) bool { return strings.Contains(n, " ") }))
	}
	var forms []string
	for _, o := range registry[name] {
		params, _, _ := strings.Cut(o.signature, "->")
		forms = append(forms, name+"("+strings.TrimSpace(params)+")")
	}
	return err.WithHint("There is %s. You might need to add explicit type casts.", strings.Join(forms, ", "))
}
