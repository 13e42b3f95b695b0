package planner

import "slices"

// dependents returns the nodes under root that pass a test or read one that does, however
// indirectly. The previous round of a recursion is among them if the recursion is.
func dependents(root Node, test func(Node) bool) map[Node]bool {
	found, rounds := map[Node]bool{}, map[*recursive]bool{}
	for known := -1; known < len(rounds); {
		known = len(rounds)
		walk(root, func(n Node) {
			found[n] = test(n) || slices.ContainsFunc(n.inputs(), func(input *Node) bool { return found[*input] })
			switch n := n.(type) {
			case *Use:
				found[n] = found[n.Shared.Root]
			case *Previous:
				found[n] = found[n] || rounds[n.recursive]
			case *Recursion:
				if found[n] {
					rounds[n.recursive] = true
				}
			}
		})
	}
	return found
}

// overRecursion carries the outer row through the rounds, as further columns.
func (d *domain) overRecursion(n *Recursion) (Node, error) {
	own := len(n.columns)
	for _, c := range d.rows.shape.Columns {
		n.columns = append(n.columns, Column{Name: c.Name, Type: c.Type})
	}
	for _, term := range n.inputs() {
		var err error
		if *term, err = d.over(*term); err != nil {
			return nil, err
		}
	}
	all := sequence(len(n.Shape().Columns))
	return picked(n, slices.Concat(all[:own], all[len(n.columns):], all[own:len(n.columns)])), nil
}

func (d *domain) overPrevious(n *Previous) Node {
	outer := sequence(len(n.columns))[len(n.columns)-len(d.rows.shape.Columns):]
	return &Previous{Columns: slices.Concat(n.Columns, outer), recursive: n.recursive}
}
