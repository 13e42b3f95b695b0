package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// recipe is all that it takes to make an object, or a change to one, again. Its fields are
// stored in their order.
type recipe struct {
	// early marks one from before format 3, which has no path, and whose view is not sorted by its
	// windows. Any other starts with an empty string, which no text is.
	early bool
	// path has the schemas in which its names were looked for.
	path []string
	// text is the statement that made it, in a time zone and at a time.
	text, zone string
	now        int64
	// uuid is a sink's or a source's. A view, function or comment may have its number here.
	uuid string
	// bounded and transient are what its connector said of its source.
	bounded, transient bool
	sourceNotes
	// outline is the name and shape of a view that has been replaced, and is otherwise empty.
	outline []byte
}

func (st *statement) newRecipe() recipe {
	return recipe{path: st.searchPath(), text: st.text, zone: st.Context.Zone.String(), now: st.Now}
}

func (r recipe) encode() []byte {
	var record []byte
	if !r.early {
		record = wire.AppendInt(wire.AppendBytes(record, ""), len(r.path))
		for _, schema := range r.path {
			record = wire.AppendBytes(record, schema)
		}
	}
	record = wire.AppendInt(wire.AppendBytes(wire.AppendBytes(record, r.text), r.zone), r.now)
	record = wire.AppendBool(wire.AppendBool(wire.AppendBytes(record, r.uuid), r.bounded), r.transient)
	return append(r.appendTo(record), r.outline...)
}

func decodeRecipe(record []byte) (r recipe, err error) {
	d := wire.NewDecoder(record)
	path, text := []string{userSchema}, d.Bytes()
	early := len(text) > 0
	if !early {
		path = make([]string, d.Count())
		for i := range path {
			path[i] = string(d.Bytes())
		}
		text = d.Bytes()
	}
	r = recipe{early, path, string(text), string(d.Bytes()), d.Int(), string(d.Bytes()), d.Bool(), d.Bool(), sourceNotes{}, nil}
	r.sourceNotes, r.outline, err = cutSourceNotes(d.Rest())
	return r, cmp.Or(d.End(), err)
}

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

// statement parses the text.
func (r recipe) statement() (sql.Statement, error) {
	for parsed, err := range sql.Statements(r.text) {
		return parsed.Statement, err
	}
	return nil, wire.ErrMalformed
}

// asOf returns a statement with a recipe's text, path, zone and time.
func (e *Engine) asOf(r recipe) (st *statement, err error) {
	st = e.NewSession().newStatement(r.text, nil)
	st.Now, st.path = r.now, r.path
	st.Context.Zone, err = value.LoadZone(r.zone)
	return st, err
}

func (e *Engine) remake(o *object) error {
	st, err := e.asOf(o.recipe)
	if err != nil {
		return err
	}
	if st.rebuilding = true; len(o.outline) > 0 {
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
		st.succeed(o)
	}
	return err
}

// absentSource stands for a source that could not be made after a restart, as when its
// files are gone. That must not keep the database from opening, so it is tried again
// whenever it is read.
type absentSource struct {
	bounded bool
	make    func() (connector.Source, error)

	mu    sync.Mutex
	found connector.Source
}

func (s *absentSource) Bounded() bool { return s.bounded }

func (s *absentSource) Open(ctx context.Context, r connector.Reading) (connector.Reader, error) {
	src, err := s.find()
	if err != nil {
		return nil, err
	}
	return src.Open(ctx, r)
}

// Unwrap and Screen implement source.Wrapper.
func (s *absentSource) Unwrap() connector.Source {
	src, err := s.find()
	if err != nil {
		return unmadeSource{s, err}
	}
	return src
}

// unmadeSource lets a query or a SEEK get far enough to tell why there is no source.
type unmadeSource struct {
	connector.Source
	err error
}

func (unmadeSource) Queryable() bool { return true }

func (s unmadeSource) PositionsAt(context.Context, string) (map[string]connector.Position, error) {
	return nil, s.err
}

func (*absentSource) Screen(err error) error { return err }

func (s *absentSource) find() (connector.Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found != nil {
		return s.found, nil
	}
	src, err := s.make()
	if err != nil {
		return nil, err
	}
	s.found = src
	return src, nil
}

func (s *absentSource) Close() error {
	if closer, ok := s.found.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// absentConnector stands for one that the program no longer passes to Open.
func absentConnector(name string) connector.Connector {
	err := sql.Errorf(sql.UndefinedObject, "connector %q does not exist", name).WithHint("Pass it to Open.")
	return connector.Connector{
		Name:      name,
		NewSource: func(connector.SourceConfig) (connector.Source, error) { return nil, err },
		NewSink:   func(connector.SinkConfig) (connector.Sink, error) { return nil, err },
	}
}

// connectorOf returns the connector that some options name, if they name one.
func (st *statement) connectorOf(opts options) (connector.Connector, bool, error) {
	conn, given, err := opts.connector(st.connectors)
	if st.config.Sandbox {
		return connector.Connector{}, false, nil
	}
	if name, _ := opts.Lookup("connector"); err != nil && st.rebuilding {
		return absentConnector(name), true, nil
	}
	return conn, given, err
}

// Unread returns a warning for each source that was read to its end before the restart,
// and has input that therefore goes nowhere. Piped says that standard input has some.
func (e *Engine) Unread(ctx context.Context, piped bool) (warnings []string) {
	for _, o := range e.catalog.Load().objects {
		wasRead := func(entry *exec.Object) bool { return e.pipeline.WasRead(ctx, entry) }
		if o.Source == nil || !slices.ContainsFunc(o.entries(), wasRead) {
			continue
		}
		if _, added := o.Source.Changes(ctx); added != "" {
			warnings = append(warnings, fmt.Sprintf("%s was read to its end in an earlier run, so what is new in %s is left out", o, o.hidden.text(added)))
		} else if o.transient && piped {
			warnings = append(warnings, fmt.Sprintf("%s has ended in an earlier run, and reads no more", o))
		}
	}
	return warnings
}
