package engine

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// catalog is the objects at one moment, each after those that it reads.
type catalog struct{ objects []*object }

func (c *catalog) with(o *object) *catalog { return &catalog{append(slices.Clip(c.objects), o)} }

func (c *catalog) without(gone ...*object) *catalog {
	return &catalog{slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return slices.Contains(gone, o) })}
}

// named returns the stream, table, view or sink that has a Name, or nil.
func (c *catalog) named(name string) *object {
	if i := slices.IndexFunc(c.objects, func(o *object) bool { return o.Name == name && o.Kind.IsRelation() }); i >= 0 {
		return c.objects[i]
	}
	return nil
}

// inputsOf returns the user's objects that a plan reads, each once.
func (c *catalog) inputsOf(plan *planner.Plan) (inputs []*object) {
	for _, scan := range plan.Scans() {
		if o := c.objectOf(scan.Relation); o != nil && !slices.Contains(inputs, o) {
			inputs = append(inputs, o)
		}
	}
	return inputs
}

// objectOf returns the version of an object that has a relation, or nil for a system table.
func (c *catalog) objectOf(r *planner.Relation) *object {
	o := c.named(r.Name)
	for o != nil && o.Relation != r {
		o = o.earlier
	}
	return o
}

// dependants returns the objects that read or use any of the given ones, however
// indirectly, and are not among them.
func (c *catalog) dependants(of ...*object) []*object {
	var found []*object
	// It takes another round if a column that was added uses what came after its table.
	for n := -1; n < len(found); {
		n = len(found)
		for _, o := range c.objects {
			if !slices.Contains(of, o) && !slices.Contains(found, o) && (o.inputAmong(of) != nil || o.inputAmong(found) != nil) {
				found = append(found, o)
			}
		}
	}
	return found
}

// ofKind returns the objects of some kinds, by name.
func (c *catalog) ofKind(kinds ...sql.ObjectKind) []*object {
	objects := slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return !slices.Contains(kinds, o.Kind) })
	slices.SortStableFunc(objects, func(a, b *object) int { return strings.Compare(a.Name, b.Name) })
	return objects
}

// isCommitted reports whether others can see an object.
func (e *Engine) isCommitted(o *object) bool {
	return slices.ContainsFunc(e.catalog.Load().objects, o.is)
}

// relations returns the streams, tables, views and sinks, by name.
func (c *catalog) relations() []*object {
	return c.ofKind(sql.StreamObject, sql.TableObject, sql.ViewObject, sql.SinkObject)
}
