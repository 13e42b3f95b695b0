// Package planner turns syntax trees into plans. It resolves names and types,
// refuses what cannot run, and rewrites the rest by the rules in the rule_ files.
//
// It is a stage of the engine, not a supported API.
package planner

import (
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Relation is a stream, table or view as queries see it.
type Relation struct {
	// Name starts with Schema and a dot, unless that is empty, as it is for the default one.
	Name, Schema string
	Kind         sql.ObjectKind
	Shape
	// TableOID, unless it is 0, is the value of the system column tableoid.
	TableOID uint32
	// Unlisted is how many of its last columns a star leaves out.
	Unlisted int
	// Span is nil unless it is known of a view.
	Span *Span
	// HasRecords says that its rows are records for a Receive, and no input of the user's.
	HasRecords bool
}

// LocalName returns the relation's name within its schema.
func (r *Relation) LocalName() string {
	if r.Schema == "" {
		return r.Name
	}
	return r.Name[len(r.Schema)+1:]
}

// KeyConstraint returns the name of a table's primary key.
func (r *Relation) KeyConstraint() string { return r.LocalName() + "_pkey" }

// Catalog finds relations.
type Catalog interface {
	Relation(name sql.Name) (*Relation, error)
}

// OIDCatalog is a Catalog that also knows the numbers by which clients know its relations.
type OIDCatalog interface {
	Catalog
	// OIDOf returns 0 if the relation has none.
	OIDOf(*Relation) uint32
}

// FileCatalog is a Catalog that also makes relations of files, for queries that run once.
type FileCatalog interface {
	Catalog
	File(*sql.File) (*Relation, error)
}

// Context is what a statement's meaning depends on besides its text.
type Context struct {
	Catalog Catalog
	Zone    *time.Location
	// Now is the statement's time, as a TIMESTAMPTZ.
	Now int64
	// Params holds each $n in a vector of one row.
	Params []*vector.Vector
	// Library has the functions that were written in Go.
	Library function.Library
	// Client and Objects are what functions may ask about. They are nil for a definition.
	Client  function.Session
	Objects function.Catalog
	// Rebuilding says that the statement has run before, perhaps in a release with fewer limits, and only its object is needed.
	Rebuilding bool
	// Called collects the functions from CREATE FUNCTION that are bound.
	Called []*Function
	// Named collects the relations that are bound, whether or not the plan goes on to read them.
	Named []*Relation

	inlining  inlining
	inference *inference
	// open, if not nil, has what stands for each $n in a plan for all of their values.
	open []*expr.Expr
}

func (c *Context) env() function.Env {
	return function.Env{Zone: c.Zone, Session: c.Client, Catalog: c.Objects}
}

// Options are the options of a view that shape its plan.
type Options struct {
	// EmitUpdates shows windows as they fill instead of when they close.
	EmitUpdates bool
	// Lateness is how long after its end a window still takes rows.
	Lateness  int64
	NoSalting bool
	// StateTTL, if not zero, is how long a group that no window frees outlives its latest
	// row, in microseconds.
	StateTTL int64
}

// Plan is a query that is ready to run.
type Plan struct {
	Root Node
	Shape
	// Limit is the LIMIT of EMIT CHANGES, or Unlimited.
	Limit int64

	options  Options
	identity string
}

// Query plans a query that runs once, over the relations as they are.
func (c *Context) Query(q *sql.Query, options Options) (*Plan, error) {
	b := &binder{Context: c, options: options}
	root, err := b.query(q)
	if err != nil {
		return nil, err
	}
	return b.finish(root, Unlimited)
}

// Continuous plans a query whose answer is kept current: a view, a sink or EMIT
// CHANGES.
func (c *Context) Continuous(q *sql.Query, options Options) (*Plan, error) {
	b := &binder{Context: c, options: options, continuous: true}
	limit := int64(Unlimited)
	if q.EmitChanges && q.Limit != nil {
		var err error
		if limit, err = b.rowCount(q.Limit, "LIMIT", Unlimited); err != nil {
			return nil, err
		}
		unlimited := *q
		unlimited.Limit, q = nil, &unlimited
	}
	root, err := b.query(q)
	if err != nil {
		return nil, err
	}
	return b.finish(root, limit)
}

func (b *binder) finish(root Node, limit int64) (*Plan, error) {
	// What the query promises its readers is settled before it is rewritten.
	shape := root.Shape()
	if err := checkFilled(root); err != nil {
		return nil, err
	}
	shape.Shuffled = !arrivesInOrder(root)
	root = inlineSingleUses(root)
	// Joins are ordered while the topmost still has all of their conditions.
	root = rewriteAll(root, pushFilter, mergeProjects, sharePanes, keepTop, orderJoins, pushJoinCondition, limitRanks)
	if err := checkSessions(root); err != nil {
		return nil, err
	}
	root = rewriteAll(root, narrowScan)
	root = pruneColumns(root)
	root = rewriteAll(root, mergeProjects, dropIdentity, dropIdleOver, limitEffects)
	if !b.options.NoSalting {
		root = rewriteAll(root, salt)
	}
	if b.continuous {
		expireState(root, b.options.StateTTL)
	} else {
		root = settleOrder(root)
		planRounds(root)
	}
	p := &Plan{Root: root, Shape: shape, Limit: limit, options: b.options}
	if !b.continuous {
		return p, nil
	}
	var err error
	p.identity = p.identify()
	p.Root, err = drawChance(root)
	return p, err
}

// Leaves returns the plan's Scans, Values and the like, in the order in which a query that runs
// once had best read them.
func (p *Plan) Leaves() []Node {
	var leaves []Node
	(&walker{asRead: true, visit: func(n Node) {
		switch n.(type) {
		case *Scan, *Values, *Ticks, *Recursion, *Previous, *Invariant:
			leaves = append(leaves, n)
		}
	}}).walk(p.Root)
	return leaves
}

// Scans returns the plan's reads of relations.
func (p *Plan) Scans() []*Scan { return nodesOf[*Scan](p.Root) }

// Windows returns the plan's uses of window functions.
func (p *Plan) Windows() []*Window { return nodesOf[*Window](p.Root) }

// Aggregates returns the plan's groupings.
func (p *Plan) Aggregates() []*Aggregate { return nodesOf[*Aggregate](p.Root) }

func nodesOf[T Node](root Node) []T {
	var found []T
	walk(root, func(n Node) {
		if t, ok := n.(T); ok {
			found = append(found, t)
		}
	})
	return found
}

// rule returns what to put in a node's place, or nil if it does not apply.
type rule func(Node) Node

// rewrite applies rules from the leaves up, until none applies.
func rewrite(n Node, rules ...rule) Node {
	for _, input := range n.inputs() {
		*input = rewrite(*input, rules...)
	}
	for _, apply := range rules {
		if replacement := apply(n); replacement != nil {
			return rewrite(replacement, rules...)
		}
	}
	return n
}
