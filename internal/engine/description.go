package engine

import (
	"context"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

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
		for _, o := range st.catalog.ofKind(sql.StreamObject, sql.TableObject, sql.ViewObject, sql.SinkObject) {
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
