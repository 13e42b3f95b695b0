package engine

import (
	"cmp"
	"slices"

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

// statement parses the text.
func (r recipe) statement() (sql.Statement, error) {
	for parsed, err := range sql.Statements(r.text) {
		if create, ok := parsed.Statement.(*sql.CreateRelation); ok && (r.inferred < 0 || r.inferred > len(create.Columns)) {
			return nil, wire.ErrMalformed
		}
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

// asWhenMade returns a statement in which the names in an object's query mean what they did.
func (st *statement) asWhenMade(o *object) (*statement, error) {
	then, err := st.asOf(o.recipe)
	then.catalog = &catalog{slices.Concat(o.uses, st.catalog.schemas())}
	return then, err
}
