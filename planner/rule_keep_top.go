package planner

import "math"

// keepTop tells a sort under a limit that it can forget all but its first rows.
func keepTop(n Node) Node {
	l, ok := n.(*Limit)
	if !ok || l.Count == Unlimited || l.Count > math.MaxInt64-l.Offset {
		return nil
	}
	s, ok := l.Input.(*Sort)
	if !ok || s.Keep != Unlimited {
		return nil
	}
	s.Keep = l.Offset + l.Count
	return l
}
