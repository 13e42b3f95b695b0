package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) drop(ctx context.Context, d *sql.Drop) error {
	var named []*object
	for _, name := range d.Names {
		if d.IfExists && st.isMissing(name) {
			st.notice("%s %q does not exist, skipping", d.Kind, name.String())
			continue
		}
		o, err := st.lookup(name, d.Kind)
		if err != nil {
			return err
		}
		named = append(named, o)
	}
	return st.dropAll(ctx, named, d.Cascade, d.Pos)
}

func (st *statement) dropAll(ctx context.Context, named []*object, cascade bool, pos sql.Pos) error {
	readers := st.catalog.dependants(named...)
	if len(readers) > 0 && !cascade {
		return sql.Errorf(sql.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", readers[0].inputAmong(named)).
			At(pos).WithDetail("%s", describeDependants(readers, named...)).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	}
	for _, r := range readers {
		st.notice("drop cascades to %s", r)
	}
	gone := slices.DeleteFunc(slices.Clone(st.catalog.objects), func(o *object) bool {
		return !slices.Contains(named, o) && !slices.Contains(readers, o)
	})
	if err := st.mayChange(gone...); err != nil {
		return sql.ErrorAt(err, pos)
	}
	if gone = append(gone, st.catalog.commentsOn(gone)...); len(gone) == 0 {
		return nil
	}
	return st.apply(ctx, edit{gone: gone})
}

func partsOf(objects []*object) (parts []*exec.Object) {
	for _, o := range objects {
		parts = append(parts, o.entries()...)
	}
	return parts
}

// release stops the work of an object that is not in the catalog, and ends the
// subscriptions to it.
func (e *Engine) release(o *object) error {
	if o.Relation == nil {
		return nil // it was never made
	}
	cause := sql.Errorf(sql.UndefinedTable, "%s was dropped", o)
	e.pipeline.Release(o.Object, cause)
	err := o.stopWriters(cause)
	if o.sink != nil && o.sink.IsStaged() {
		err = nil // its Drop tries again, and tells what is left
	}
	if o.Source != nil {
		err = cmp.Or(err, o.Source.Close(cause))
	}
	return err
}

// dropOutside has the connectors of objects that are released remove what they keep in their
// outside systems, and returns why some could not.
func dropOutside(objects ...*object) []error {
	ctx, cancel := context.WithTimeout(context.Background(), closingTime)
	defer cancel()
	var calls sync.WaitGroup
	errs := make([]error, len(objects))
	for i, o := range objects {
		var drop func(context.Context) error
		switch {
		case o.Source != nil:
			drop = o.Source.Drop
		case o.sink != nil:
			drop = o.sink.Drop
		default:
			continue
		}
		calls.Go(func() {
			if err := drop(ctx); err != nil {
				errs[i] = sql.AsError(err, sql.IOError).Prefixed("%s has left something behind: ", o)
			}
		})
	}
	calls.Wait()
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// stopWriters waits for the goroutine that writes to or from the object to end.
func (o *object) stopWriters(cause error) error {
	if o.loader != nil {
		o.loader.stop(cause)
	}
	if o.sink != nil {
		return o.sink.Stop()
	}
	return nil
}

func describeDependants(readers []*object, of ...*object) string {
	lines := make([]string, len(readers))
	for i, r := range readers {
		lines[i] = r.String() + " depends on " + r.inputAmong(slices.Concat(of, readers)).String()
	}
	return strings.Join(lines, "\n")
}
