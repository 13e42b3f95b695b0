package engine

import (
	"context"
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Prepared is a statement whose types are known. Its Statement is nil if it is empty.
type Prepared struct {
	sql.Parsed
	// Params has the type of each parameter.
	Params []sql.Type
	// Columns is nil unless it returns rows.
	Columns []planner.Column
	// Source and OIDs are what a client sent, if one did: the text in which positions count,
	// and the types that it declared, with 0 for none.
	Source string
	OIDs   []uint32

	// catalog is the one in which those were found.
	catalog   *catalog
	pointRead pointRead
}

// maxParams is as many as the protocol can bind.
const maxParams = math.MaxUint16

// Prepare finds the types of a statement without running it. Those of its first parameters
// may be declared; the others, and those that are unknown, follow from their places.
func (s *Session) Prepare(ctx context.Context, parsed sql.Parsed, declared []sql.Type) (p *Prepared, err error) {
	err = s.run(ctx, parsed.Text, nil, func(st *statement) error {
		if p, err = st.prepareStatement(ctx, parsed, declared); err != nil {
			if p = st.prepareDeeper(ctx, parsed, declared); p != nil {
				return nil
			}
		}
		return err
	})
	return p, err
}

// prepareDeeper prepares a statement whose declared arrays stand where arrays of arrays belong,
// since a client has one OID for any number of dimensions. It returns nil if that does not help.
func (st *statement) prepareDeeper(ctx context.Context, parsed sql.Parsed, declared []sql.Type) *Prepared {
	types := slices.Clone(declared)
	for i, t := range declared {
		if t.Kind == sql.ArrayKind {
			types[i] = sql.Type{}
		}
	}
	if slices.Equal(types, declared) {
		return nil
	}
	inferred, err := st.prepareStatement(ctx, parsed, types)
	if err != nil {
		return nil
	}
	for i, t := range declared {
		for place := inferred.Params[i]; t.Kind == sql.ArrayKind && place.Kind == sql.ArrayKind && place.Element().Kind == sql.ArrayKind; {
			t, place = sql.ArrayOf(t), place.Element()
		}
		types[i] = t
	}
	p, _ := st.prepareStatement(ctx, parsed, types) // the first error is the one to tell
	return p
}

func (st *statement) prepareStatement(ctx context.Context, parsed sql.Parsed, declared []sql.Type) (_ *Prepared, err error) {
	if parsed.Params > maxParams {
		return nil, sql.Errorf(sql.ProgramLimitExceeded, "a statement can have at most %d parameters", maxParams)
	}
	if st.isPeer() {
		return &Prepared{Parsed: parsed, Params: peerParams, Columns: peerColumns, catalog: st.catalog}, nil
	}
	if st.block != nil && st.block.failed.Load() && !endsFailure(parsed.Statement) {
		return nil, errFailedBlock
	}
	p := &Prepared{Parsed: parsed, Params: make([]sql.Type, max(len(declared), parsed.Params)), catalog: st.catalog}
	copy(p.Params, declared)
	if st.exposeSession(ctx, p.Statement); st.work == nil {
		st.work = ctx
	}
	p.Params, err = st.InferParams(p.Params, func() (err error) {
		p.Columns, err = st.columnsOf(p.Statement)
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// columnsOf binds what can have parameters in a statement, and returns the columns of its result.
func (st *statement) columnsOf(s sql.Statement) ([]planner.Column, error) {
	switch s := s.(type) {
	case *sql.Query:
		return st.columnsOfQuery(s)
	case *sql.Insert:
		o, err := st.writable(s.Table)
		if err != nil {
			return nil, err
		}
		bound, err := st.Insert(s, o.definition, st.plainOptions())
		if err != nil {
			return nil, err
		}
		return resultOf(bound.Returning).Columns, nil
	case *sql.Update:
		return st.columnsOfChange(s.Table, func(d *planner.Definition) (*planner.Change, error) { return st.Update(s, d, st.plainOptions()) })
	case *sql.Delete:
		return st.columnsOfChange(s.Table, func(d *planner.Definition) (*planner.Change, error) { return st.Delete(s, d, st.plainOptions()) })
	case *sql.CopyTo:
		_, err := st.columnsOf(st.sourceOf(s))
		return nil, err
	case *sql.AdvanceWatermark:
		_, _, err := st.watermarkOf(s)
		return nil, err
	case *sql.Declare:
		_, err := st.columnsOfQuery(s.Query)
		return nil, err
	case *sql.Fetch:
		return st.columnsOfFetch(s), nil
	case *sql.Execute:
		return st.columnsOfExecute(s)
	case *sql.Explain:
		_, err := st.columnsOf(s.Statement)
		return textTable([]string{explainHeading}, nil).Columns, err
	case *sql.ShowObjects, *sql.ShowUsers, *sql.ShowSecrets, *sql.ShowCreate, *sql.Describe, *sql.Show:
		return st.columnsOfListing(s)
	}
	return nil, nil
}

func (st *statement) columnsOfQuery(q *sql.Query) ([]planner.Column, error) {
	bind := st.Query
	if q.EmitChanges {
		bind = st.Continuous
	}
	switch plan, err := bind(q, st.plainOptions()); {
	case err != nil:
		return nil, err
	case q.EmitChanges:
		return withOp(plan.Columns), nil
	default:
		return append([]planner.Column{}, plan.Columns...), nil
	}
}

func (st *statement) columnsOfChange(table sql.Name, bind func(*planner.Definition) (*planner.Change, error)) ([]planner.Column, error) {
	o, err := st.changeable(table)
	if err != nil {
		return nil, err
	}
	bound, err := bind(o.definition)
	if err != nil {
		return nil, err
	}
	return resultOf(bound.Returning).Columns, nil
}

// columnsOfListing runs a statement that neither changes anything nor waits.
func (st *statement) columnsOfListing(s sql.Statement) ([]planner.Column, error) {
	r, err := st.execute(st.life, s)
	if err != nil {
		return nil, err
	}
	r.Rows.Close()
	return r.Columns, nil
}

// Run is Execute for a statement that is prepared. Its result has the columns that it promised.
func (s *Session) Run(ctx context.Context, p *Prepared, params []*vector.Vector) (*Result, error) {
	if p.Statement == nil {
		return &Result{}, nil
	}
	return s.timed(ctx, func(ctx context.Context) (*Result, error) {
		return s.perform(ctx, p.Parsed, params, func(st *statement) (*Result, error) { return st.runPrepared(ctx, p) })
	})
}

func (st *statement) runPrepared(ctx context.Context, p *Prepared) (*Result, error) {
	// A write cannot be taken back once its result has turned out to be another.
	if _, reads := p.Statement.(*sql.Query); !reads && len(p.Columns) > 0 && st.catalog != p.catalog {
		now, err := st.prepareStatement(ctx, p.Parsed, p.Params)
		if err == nil && !p.promises(now.Columns) {
			return nil, errOtherColumns
		}
	}
	st.prepared = p
	r, err := st.execute(ctx, p.Statement)
	if err == nil && r != nil && r.Rows != nil && !p.promises(r.Columns) {
		r.Rows.Close()
		return nil, errOtherColumns
	}
	return r, err
}

// Drivers know this error by its words or its routine, and prepare the statement again.
var errOtherColumns = &sql.Error{
	Code: sql.FeatureNotSupported, Message: "cached plan must not change result type", Routine: "RevalidateCachedQuery",
}

// promises reports whether a client that expects the statement's columns can read others.
func (p *Prepared) promises(columns []planner.Column) bool {
	return slices.EqualFunc(p.Columns, columns, func(a, b planner.Column) bool {
		return a.Name == b.Name && (a.Type == b.Type || pgformat.Describe(a.Type).OID == pgformat.Describe(b.Type).OID)
	})
}
