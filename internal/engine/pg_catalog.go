package engine

import (
	"context"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/engine/pgcatalog"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// catalogRelation returns a relation of pg_catalog or information_schema, or nil. Its Name
// is schema.name.
func catalogRelation(schema, name string) *planner.Relation { return pgcatalog.Find(schema, name) }

// catalogRows returns the rows of a relation from catalogRelation.
func (st *statement) catalogRows(ctx context.Context, r *planner.Relation) (result.Rows, error) {
	batches, err := st.pgCatalog(ctx).Rows(r)
	if err != nil {
		return result.Rows{}, err
	}
	return result.Rows{Version: result.Empty(result.Layout{Types: r.Types()}).With(batches, 0)}, nil
}

// pgCatalog returns the catalog as the statement sees it.
func (st *statement) pgCatalog(ctx context.Context) *pgcatalog.Database {
	return pgcatalog.New(func() *pgcatalog.State { return st.catalogState(ctx) })
}

func (st *statement) catalogState(ctx context.Context) *pgcatalog.State {
	state := &pgcatalog.State{
		Objects: st.describeCatalog(st.catalog), Path: st.searchPath(), User: st.User(), Now: time.UnixMicro(st.Now),
		SessionRows: st.sessionRows, Measure: sync.OnceValues(func() (map[uint32]int64, error) { return st.sizes(ctx) }),
	}
	for i, a := range st.accounts() {
		state.Roles = append(state.Roles, pgcatalog.Role{OID: a.oid(i), Name: a.name, Admin: a.role == sql.AdminRole, Writes: a.role != sql.ReadOnlyRole})
	}
	return state
}

// oid returns the OID of the account at a place in the list. One that is not stored has no number.
func (a account) oid(place int) uint32 {
	switch {
	case a.name == pgcatalog.DatabaseName:
		return pgcatalog.OwnerOID
	case a.id == 0:
		return pgcatalog.FirstGuestOID + uint32(place)
	}
	return pgcatalog.OID(a.id)
}

// sizes returns the bytes that each relation takes, by OID. It may wait a second for a step.
func (st *statement) sizes(ctx context.Context) (map[uint32]int64, error) {
	if st.front != nil {
		return st.sizesInCluster(ctx)
	}
	objects := st.catalog.relations()
	measured, err := st.pipeline.Footprints(ctx, storedOf(objects)...)
	if err != nil {
		return nil, err
	}
	sizes := make(map[uint32]int64, len(objects))
	for i, f := range measured.Objects {
		sizes[objects[i].oid()] = f.Memory + f.Disk
	}
	return sizes, nil
}
