package engine

import (
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) drop(d *sql.Drop) error {
	var named []*object
	for _, name := range d.Names {
		if d.IfExists && name.Schema != systemSchema && st.catalog.find(name.Name) == nil {
			st.notice("%s %q does not exist, skipping", d.Kind, name.String())
			continue
		}
		o, err := st.catalog.lookup(name, d.Kind)
		if err != nil {
			return err
		}
		named = append(named, o)
	}
	readers := st.catalog.dependants(named...)
	if len(readers) > 0 && !d.Cascade {
		return sql.Errorf(sql.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", readers[0].input).
			At(d.Pos).WithDetail("%s", describeDependants(readers)).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	}
	for _, r := range readers {
		st.notice("drop cascades to %s", r)
	}
	gone := slices.Concat(named, readers)
	st.Engine.catalog.Store(st.catalog.without(gone...))
	var err error
	for _, o := range slices.Backward(st.catalog.objects) {
		if !slices.Contains(gone, o) {
			continue
		}
		if releaseErr := st.release(o); err == nil {
			err = releaseErr
		}
	}
	return err
}

// release stops the work of an object that has left the catalog, and ends the
// subscriptions to it.
func (e *Engine) release(o *object) error {
	var cause error = sql.Errorf(sql.UndefinedTable, "%s was dropped", o)
	if e.life.Err() != nil {
		cause = exec.ErrClosed
	}
	if o.flow != nil {
		e.pipeline.Remove(o.flow, cause)
	}
	if o.loader != nil {
		o.loader.stop(cause)
	}
	e.pipeline.Disconnect(o.store, o.source, cause)
	if o.sink != nil {
		return o.sink.stop()
	}
	if o.source != nil {
		return o.source.Close(cause)
	}
	return nil
}
