package function

import (
	"strconv"

	"github.com/streamsql/streamsql/sql"
)

// Choose returns which of some lists of parameters fit arguments best, by the rules of
// Resolve. It is for functions that are not in the registry.
func Choose(candidates [][]sql.Type, args []sql.Type) (best []int) {
	overloads := make([]overload, len(candidates))
	for i, params := range candidates {
		overloads[i] = overload{signature: strconv.Itoa(i), params: kindsOfTypes(params), required: len(params)}
	}
	for _, o := range choose(overloads, kindsOfTypes(args), false) {
		i, _ := strconv.Atoi(o.signature) // as written above
		best = append(best, i)
	}
	return best
}

func kindsOfTypes(types []sql.Type) []sql.Kind {
	kinds := make([]sql.Kind, len(types))
	for i, t := range types {
		kinds[i] = t.Kind
	}
	return kinds
}
