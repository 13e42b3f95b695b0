package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) showObjects(s *sql.ShowObjects) *Result {
	if s.Kind == sql.FunctionObject {
		return st.showFunctions()
	}
	var rows [][]any
	if s.Kind == sql.SchemaObject {
		for _, name := range st.catalog.schemaNames() {
			rows = append(rows, []any{name})
		}
		return textTable([]string{"name"}, rows)
	}
	for _, o := range st.catalog.ofKind(s.Kind) {
		rows = append(rows, []any{o.Name})
	}
	return textTable([]string{"name"}, rows)
}

func (st *statement) showCreate(s *sql.ShowCreate) (*Result, error) {
	signature := sql.FunctionSignature{Name: s.Name}
	objects, err := st.functionsLike(signature)
	if s.Kind == sql.FunctionObject && len(objects) == 0 {
		err = st.catalog.undefinedFunction(signature)
	} else if s.Kind != sql.FunctionObject && (s.Kind != sql.AnyObject || len(objects) == 0 || st.find(s.Name) != nil) {
		objects = make([]*object, 1)
		objects[0], err = st.lookup(s.Name, s.Kind)
	}
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, o := range objects {
		rows = append(rows, []any{o.Name, o.shownText()})
	}
	return textTable([]string{"name", "statement"}, rows), nil
}

func (st *statement) describe(s *sql.Describe) (*Result, error) {
	if s.Kind == sql.FunctionObject {
		return nil, sql.Unsupported(s.Pos, "DESCRIBE FUNCTION").WithHint("Use SHOW CREATE FUNCTION.")
	}
	o, err := st.described(s)
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(o.Columns))
	for i, c := range o.Columns {
		rows[i] = []any{c.Name, c.Type.String(), nullIfEmpty(strings.Join(o.traits(i), ", "))}
	}
	return textTable([]string{"name", "type", "details"}, rows), nil
}

func (st *statement) described(s *sql.Describe) (*object, error) {
	if s.File == nil {
		return st.describable(s.Name, s.Kind)
	}
	r, err := st.File(s.File)
	return st.fileOf(r), err
}

// traits returns what there is to say of a column besides its type.
func (o *object) traits(column int) []string {
	var traits []string
	if slices.Contains(o.Key, column) {
		traits = append(traits, "key")
	}
	if o.definition == nil {
		return traits
	}
	rules := o.definition.Rules[column]
	if rules.NotNull {
		traits = append(traits, "not null")
	}
	if rules.Default != nil {
		traits = append(traits, "default "+rules.Default.Format(nil))
	}
	if rules.Computed != nil {
		traits = append(traits, "as "+rules.Computed.Format(o.Names()))
	}
	if rules.Metadata != "" {
		traits = append(traits, "metadata "+sql.QuoteLiteral(rules.Metadata))
	}
	if column == o.definition.EventTime {
		traits = append(traits, "watermark delay "+planner.FormatDuration(o.Columns[column].Time.Delay))
	}
	return traits
}

func nullIfEmpty(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// Description is what DESCRIBE and SHOW CREATE tell of a relation.
type Description struct {
	*planner.Relation
	// Traits has what there is to say of each column besides its type.
	Traits [][]string
	// Definition is empty for a system table.
	Definition string
}

// Descriptions returns those of all streams, tables, views and sinks by name, and then of the system tables.
func (s *Session) Descriptions(ctx context.Context) (all []Description, err error) {
	err = s.run(ctx, "", nil, func(st *statement) error {
		for _, o := range st.catalog.relations() {
			all = append(all, descriptionOf(o, o.shownText()))
		}
		for _, name := range systemTableNames() {
			all = append(all, descriptionOf(&object{Relation: systemRelation(systemSchema, name)}, ""))
		}
		return nil
	})
	return all, err
}

func descriptionOf(o *object, definition string) Description {
	traits := make([][]string, len(o.Columns))
	for i := range traits {
		traits[i] = o.traits(i)
	}
	return Description{o.Relation, traits, definition}
}
