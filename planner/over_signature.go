package planner

import "github.com/streamsql/streamsql/internal/function"

// Signatures returns those of the functions that need OVER, which are in no registry.
func Signatures() (all []function.Signature) {
	for _, name := range overFunctions {
		s := function.Signature{Name: name, Window: true, Result: "T", Required: 1}
		switch name {
		case "row_number", "rank", "dense_rank":
			s.Result, s.Required = "bigint", 0
		case "percent_rank", "cume_dist":
			s.Result, s.Required = "double", 0
		case "ntile":
			s.Params, s.Result = []string{"int"}, "int"
		case "lag", "lead":
			s.Params = []string{"T", "int", "T"}
		case "first_value", "last_value":
			s.Params = []string{"T"}
		case "nth_value":
			s.Params, s.Required = []string{"T", "int"}, 2
		default:
			continue
		}
		all = append(all, s)
	}
	return all
}
