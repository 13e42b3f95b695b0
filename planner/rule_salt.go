package planner

// salt puts a salted pre-aggregation before a GROUP BY. Every accumulator merges
// exactly, so it always may. Which keys are worth it is decided as the query runs,
// from a sketch of them.
func salt(n Node) Node {
	a, ok := n.(*Aggregate)
	if !ok || a.Salted {
		return nil
	}
	a.Salted = true
	return a
}
