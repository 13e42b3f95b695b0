package engine

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/engine/redact"
	"github.com/streamsql/streamsql/internal/engine/sink"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// object is a stream, table, view, sink, function, schema or comment. It does not change once it is made.
//
// A stream or table has a definition, and a Store, a Source or, if a loader fills the
// one from the other, both. A view or sink has a Flow, and inputs unless it reads only
// constants. A view also has a Store.
type object struct {
	*planner.Relation
	*exec.Object
	recipe

	// earlier is the version before the latest ALTER, if any, and entry is what stores that.
	earlier *object
	entry   *exec.Object

	// former has the views that it has replaced, as far as something is bound to them.
	former []*object
	// latest is shared by all versions.
	latest *atomic.Pointer[object]

	declared   *sql.CreateRelation
	definition *planner.Definition
	options    source.Options
	loader     *loader
	// hidden has the secrets that its source has been given.
	hidden redact.Redactor

	// inputs has the versions that it was planned on.
	inputs       []*object
	readsRejects bool
	tuning       queryOptions
	// replanned is the plan since an ALTER changed it.
	replanned *planner.Plan
	sink      *sink.Writer
	// recording is a sink's in a sandbox.
	recording *recording

	comment  *sql.Comment
	function *planner.Function
	// uses has the functions and relations that its statement names, and a restart needs.
	uses []*object
	// placed is zero outside a cluster.
	placed placed
}

func newObject(stored *exec.Object, r recipe) *object {
	return &object{Object: stored, recipe: r, latest: new(atomic.Pointer[object])}
}

// lineage returns some objects and the latest versions of all that they read, however
// indirectly, each once.
func lineage(objects ...*object) (all []*object) {
	for next := slices.Clone(objects); len(next) > 0; next = next[1:] {
		if o := next[0]; !slices.ContainsFunc(all, o.is) {
			all = append(all, o)
			for _, input := range o.inputs {
				next = append(next, input.latest.Load())
			}
		}
	}
	return all
}

// restsOn reports whether a test holds for the object, or for any in its lineage.
func (o *object) restsOn(test func(*object) bool) bool { return slices.ContainsFunc(lineage(o), test) }

func (o *object) hasSource() bool { return o.Source != nil }

func (o *object) isUnbounded() bool { return o.Source != nil && !o.Bounded }

func (o *object) String() string {
	if o.function != nil {
		return "function " + o.function.Signature()
	}
	return fmt.Sprintf("%s %q", o.whole().Kind, o.whole().Name)
}

// failed names the object in the error that stopped it. It passes nil through.
func (o *object) failed(cause error) error {
	if cause == nil {
		return nil
	}
	err := sql.AsError(o.redact(cause), sql.IOError).Prefixed("%s has failed: ", o).At(0)
	if o.followsRejects() {
		return err.WithCause(&followerFailure{o.String(), err})
	}
	return err
}

// inputAmong returns the first of some objects that o reads or uses, or nil.
func (o *object) inputAmong(objects []*object) *object {
	needed := slices.Concat(o.inputs, o.uses)
	if i := slices.IndexFunc(objects, func(other *object) bool { return slices.ContainsFunc(needed, other.is) }); i >= 0 {
		return objects[i]
	}
	return nil
}

// entries returns all that the pipeline keeps for the object.
func (o *object) entries() []*exec.Object {
	if o.earlier == nil {
		entries := []*exec.Object{o.Object}
		for _, view := range o.former {
			entries = append(entries, view.entry)
		}
		return entries
	}
	return append(o.earlier.entries(), o.entry)
}

// stored returns the entry that has the object's parts.
func (o *object) stored() *exec.Object { return o.entries()[0] }

func storedOf(objects []*object) []*exec.Object {
	stored := make([]*exec.Object, len(objects))
	for i, o := range objects {
		stored[i] = o.stored()
	}
	return stored
}

// is reports whether two are versions of one object.
func (o *object) is(other *object) bool { return o.latest == other.latest }

// isLocal reports whether the object is a stream or table that statements write to.
func (o *object) isLocal() bool { return o.definition != nil && o.Source == nil }

func (o *object) hasConnector() bool { return o.Source != nil || o.sink != nil }

func allColumns(o *object) []int { return vector.FirstColumns(len(o.Columns)) }

// redact takes the secrets of all the sources that an object rests on out of an error.
func (o *object) redact(err error) error {
	for _, input := range lineage(o) {
		err = input.hidden.Error(err)
	}
	return err
}
