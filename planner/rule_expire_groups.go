package planner

import "slices"

// expireGroups gives a time to live to the groups that nothing else frees.
func expireGroups(ttl int64) rule {
	return func(n Node) Node {
		a, ok := n.(*Aggregate)
		if !ok || a.TTL == ttl || !a.canExpire() {
			return nil
		}
		a.TTL = ttl
		return a
	}
}

// canExpire needs append-only input, because a group that has been forgotten could not
// take a row back. The one group of an aggregate without keys always has to be there.
func (n *Aggregate) canExpire() bool {
	return len(n.Keys) > 0 && n.Bounds == 0 && n.Input.Shape().AppendOnly
}

// UsesTTL reports whether some of the plan's state expires by the clock.
func (p *Plan) UsesTTL() bool {
	return slices.ContainsFunc(p.Aggregates(), func(a *Aggregate) bool { return a.TTL > 0 })
}
