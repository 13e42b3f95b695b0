package pgcatalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// DatabaseName is what the database calls itself, and also the role that owns all in it.
const DatabaseName = "streamsql"

// OIDs that are the same in every database.
const (
	DatabaseOID = 5
	OwnerOID    = 10
	// FirstSystemOID starts a range that is free for the tables of the schema streamsql.
	FirstSystemOID = 15001
	// FirstGuestOID starts one for users who are let in without being stored.
	FirstGuestOID = 16000
	// FirstLibraryOID starts one for functions that are written in Go.
	FirstLibraryOID = 2_000_000_000

	firstBuiltInFunctionOID = 7000
	firstUserOID            = 16384
)

// An object's OID is followed by those of its parts.
const (
	indexOffset      = 1 // of a table
	ruleOffset       = 1 // of a view
	serverOffset     = 1 // of a sink
	constraintOffset = 2
	oidsPerObject    = 4
)

// OID returns the OID of the user's object that has a number in the engine.
func OID(number uint64) uint32 { return uint32(firstUserOID + number*oidsPerObject) }

// Schema is a namespace.
type Schema struct {
	OID  uint32
	Name string
}

// The schemas that every database has.
var (
	PublicSchema      = Schema{2200, "public"}
	SystemSchema      = Schema{15000, "streamsql"}
	catalogSchema     = Schema{11, "pg_catalog"}
	informationSchema = Schema{13207, "information_schema"}
)

// Kind is a kind of relation.
type Kind uint8

// The kinds of relation. Each primary key is given an index.
const (
	Table Kind = iota
	Stream
	View
	Sink
	index
)

// Relation is a table, a stream, a view or a sink.
type Relation struct {
	OID     uint32
	Schema  Schema
	Name    string
	Kind    Kind
	Columns []Column
	// Key has the columns of a table's primary key, counted from 0.
	Key []int
	// Query is that of a view or a sink.
	Query string
	// Options are each name=value.
	Options []string
	// ReadOnly says that no statement writes to it.
	ReadOnly bool
	// Needs has the OIDs of the relations and functions that its definition names.
	Needs []uint32

	// indexed is the table of an index.
	indexed *Relation
}

// Column is one of a relation.
type Column struct {
	Name    string
	Type    sql.Type
	NotNull bool
	// Expr is the default or, if Computed, the value.
	Expr     string
	Computed bool

	// listed is PostgreSQL's type for a column of the catalog, where Type may only resemble it.
	listed *pgType
}

// Subject is what a comment is about: an object, or a column, counted from 1, of a relation.
type Subject struct {
	OID    uint32
	Column int
}

// Objects is some of a database's, at one moment. It must not change once it is in use.
type Objects struct {
	Schemas   []Schema
	Relations []*Relation
	Functions []*Function
	Comments  map[Subject]string

	builtIn bool
	// batches has a function that returns the objects' rows for each *declared that was read.
	batches sync.Map

	indexing sync.Once
	// classes has the Relations and their indexes.
	classes     []*Relation
	classByOID  map[uint32]*Relation
	classByName map[qualified]*Relation
	funcByOID   map[uint32]*Function
	funcsByName map[qualified][]*Function
	// structs has the types of STRUCT columns. All have the OID of record, so their modifier
	// is their place here.
	structs []sql.Type
}

type qualified struct{ schema, name string }

// builtIn is the objects that every database has.
var builtIn func() *Objects

// The tables are among the objects that they list, and Go refuses such a circle in a declaration.
func init() { builtIn = sync.OnceValue(listBuiltIn) }

func listBuiltIn() *Objects {
	o := &Objects{builtIn: true, Schemas: []Schema{catalogSchema, PublicSchema, informationSchema, SystemSchema}}
	for d := range maps.Values(declarations()) {
		o.Relations = append(o.Relations, d.described)
	}
	slices.SortFunc(o.Relations, func(a, b *Relation) int { return cmp.Compare(a.OID, b.OID) })
	o.Comments = map[Subject]string{
		{OID: catalogSchema.OID}: "system catalog schema",
		{OID: SystemSchema.OID}:  "the state of views, sources, sinks and storage",
	}
	o.addBuiltInFunctions()
	return o.indexed()
}

// indexed returns o, ready for looking things up.
func (o *Objects) indexed() *Objects {
	o.indexing.Do(func() {
		o.classByOID, o.classByName = map[uint32]*Relation{}, map[qualified]*Relation{}
		o.funcByOID, o.funcsByName = map[uint32]*Function{}, map[qualified][]*Function{}
		for _, r := range o.Relations {
			o.addClass(r)
		}
		for _, r := range o.Relations {
			if len(r.Key) > 0 {
				o.addClass(o.indexOf(r))
			}
		}
		for _, f := range o.Functions {
			name := qualified{f.Schema.Name, f.Name}
			o.funcByOID[f.OID], o.funcsByName[name] = f, append(o.funcsByName[name], f)
		}
	})
	return o
}

func (o *Objects) addClass(r *Relation) {
	o.classes = append(o.classes, r)
	o.classByOID[r.OID], o.classByName[qualified{r.Schema.Name, r.Name}] = r, r
	for _, c := range r.Columns {
		if t := innermost(c.Type); t.Kind == sql.StructKind && !slices.Contains(o.structs, t) {
			o.structs = append(o.structs, t)
		}
	}
}

// indexOf makes the index of a table's key, under a name that no relation has.
func (o *Objects) indexOf(t *Relation) *Relation {
	ix := &Relation{OID: t.OID + indexOffset, Schema: t.Schema, Name: t.Name + "_pkey", Kind: index, indexed: t}
	for n := 1; o.classByName[qualified{t.Schema.Name, ix.Name}] != nil; n++ {
		ix.Name = fmt.Sprintf("%s_pkey%d", t.Name, n)
	}
	for _, i := range t.Key {
		ix.Columns = append(ix.Columns, Column{Name: t.Columns[i].Name, Type: t.Columns[i].Type})
	}
	return ix
}

// ofKind returns the relations and indexes of some kinds.
func (o *Objects) ofKind(kinds ...Kind) []*Relation {
	return slices.DeleteFunc(slices.Clone(o.classes), func(r *Relation) bool { return !slices.Contains(kinds, r.Kind) })
}

// Role is a user.
type Role struct {
	OID  uint32
	Name string
	// Admin and Writes say what it may do besides reading.
	Admin, Writes bool

	cannotLogIn bool
}

// State is what one statement sees.
type State struct {
	Objects *Objects
	// Path has the schemas of search_path that exist.
	Path  []string
	Roles []Role
	// User names the session's role.
	User string
	Now  time.Time
	// SessionRows returns the rows of pg_settings or another of the sessionViews.
	SessionRows func(view string) []Row
	// Measure returns the bytes that each relation takes, by OID.
	Measure func() (map[uint32]int64, error)
}

// Database answers questions about a State. Several goroutines may use it at once.
type Database struct {
	load    func() *State
	loading sync.Once
	loaded  *State
}

// New returns a database that gets its state when it first needs it, as few statements do.
func New(load func() *State) *Database { return &Database{load: load} }

func (db *Database) state() *State {
	db.loading.Do(func() { db.loaded = db.load() })
	return db.loaded
}

func (db *Database) parts() [2]*Objects { return [2]*Objects{builtIn(), db.state().Objects.indexed()} }
