package engine

import (
	"context"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/planner"
)

// catalogRelation returns a relation of pg_catalog or information_schema, or nil. Its Name
// is schema.name.
func catalogRelation(_, _ string) *planner.Relation { return nil }

// catalogRows returns the rows of a relation from catalogRelation.
func (*statement) catalogRows(context.Context, *planner.Relation) (result.Rows, error) {
	return result.Rows{}, nil
}

// describer returns what functions know of the catalog.
func (*statement) describer() function.Catalog { return nil }
