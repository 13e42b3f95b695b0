package engine

import (
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// rebuild puts a stored object, or a change to one, back in the catalog.
func (e *Engine) rebuild(id uint64, definition []byte) (*exec.Object, error) {
	r, err := decodeRecipe(definition)
	if err != nil {
		return nil, err
	}
	stored := &exec.Object{ID: id, Definition: definition}
	o := newObject(stored, r)
	if err := e.remake(o); err != nil {
		failure := sql.AsError(err, sql.InternalError).Prefixed("cannot restore %q: ", o.shownText()).At(0)
		if failure.Code == sql.UndefinedFunction {
			failure = failure.WithHint("If it is written in Go, pass it to Open in Options.Functions. Nothing has been lost.")
		}
		return nil, failure
	}
	return stored, nil
}

func (e *Engine) remake(o *object) error {
	st, err := e.asOf(o.recipe)
	if err != nil {
		return err
	}
	if st.Rebuilding = true; len(o.outline) > 0 {
		return st.remakeStandIn(o)
	}
	made, err := o.statement()
	if err != nil {
		return err
	}
	switch s := made.(type) {
	case *sql.AddColumns:
		return st.addColumnsAgain(s, o)
	case *sql.CreateUser:
		return e.restoreUser(o, s)
	case *sql.CreateSecret:
		e.restoreSecret(o, s)
		return nil
	}
	if err = st.build(o, made); err == nil {
		st.publishRebuilt(o)
	}
	return err
}
