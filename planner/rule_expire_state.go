package planner

// expireState gives a time to live to the state that nothing else frees.
func expireState(root Node, ttl int64) {
	walk(root, func(n Node) {
		if n, ok := n.(interface{ expireAfter(ttl int64) }); ok {
			n.expireAfter(ttl)
		}
	})
}
