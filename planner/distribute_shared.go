package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// cutShared makes a stage of each shared part that several stages use, since it is computed once.
func (d *distributor) cutShared() {
	for _, part := range slices.Backward(d.parts) {
		isUse := func(use *Use) bool { return use.Shared == part }
		users := slices.DeleteFunc(append(slices.Clone(d.Stages), d.Last), func(s *Stage) bool {
			return !slices.ContainsFunc(nodesOf[*Use](s.Root), isUse)
		})
		if len(users) < 2 {
			continue
		}
		own := d.stage(part.Root, d.shared[part])
		for _, s := range users {
			if use, ok := s.Root.(*Use); ok && isUse(use) && s != d.Last {
				own.takeOver(s, use)
				d.Stages = slices.DeleteFunc(d.Stages, func(other *Stage) bool { return other == s })
				continue
			}
			s.Root = rewriteAll(s.Root, func(n Node) Node {
				use, ok := n.(*Use)
				if !ok || !isUse(use) {
					return nil
				}
				x := d.open(&Exchange{To: destinationOf(own.Placement)}, use.Shape())
				own.send(d, x, Route{Exprs: columnsOf(own.Root, use.Columns)})
				return x.receive
			})
		}
	}
}

// takeOver sends what a stage did that was nothing but a use of this one.
func (s *Stage) takeOver(from *Stage, use *Use) {
	columns := columnsOf(s.Root, use.Columns)
	for _, send := range from.Sends {
		for i, r := range send.Routes {
			if send.Routes[i].Exprs = expr.SubstituteAll(r.Exprs, columns); r.Where != nil {
				send.Routes[i].Where = r.Where.Substitute(columns)
			}
		}
		s.Sends = append(s.Sends, send)
	}
}

// forward puts an exchange in some place that leaves each row on its task.
func (d *distributor) forward(at *Node, from Placement) {
	d.exchange(at, from, &Exchange{To: destinationOf(from)})
}

func destinationOf(same Placement) Destination {
	if same.Spread {
		return ToSame
	}
	return ToHome
}

// isStored reports whether a scan starts with the rows that its task holds.
func (d *distributor) isStored(scan *Scan) bool {
	r := scan.Relation
	return !r.HasRecords && (r.Kind != sql.StreamObject || !d.Placement(r).Spread)
}
