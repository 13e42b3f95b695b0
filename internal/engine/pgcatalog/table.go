// Package pgcatalog presents a database as PostgreSQL 15 would: it computes the rows of
// pg_catalog and information_schema, and the answers of the functions that describe objects,
// from a plain description.
package pgcatalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Row has values by the names of their columns, as vector.Builder.AppendValue takes them, or a
// *Function for a regproc. A column that it leaves out has its default, or is NULL.
type Row map[string]any

func (r Row) with(more Row) Row {
	maps.Copy(r, more)
	return r
}

// table declares a relation of the catalog. Without a way to get rows, it is empty.
type table struct {
	oid  uint32
	name string
	// columns reads "name type = default, ...". A type is spelled as in pg_type, and is name
	// if it is left out.
	columns string

	// fixed returns rows that never change.
	fixed func() []Row
	// of returns the rows that describe some objects. It is called once for those that are
	// built in, and once for each version of the users'.
	of func(*Objects) []Row
	// live returns rows that can differ from one statement to the next.
	live func(*Database) []Row
}

// declared is a table that is ready to be read.
type declared struct {
	table
	planned   *planner.Relation
	described *Relation
	// defaults has the text of each column's default, or nil.
	defaults []any
}

// declarations has every table, by schema.name.
var declarations = sync.OnceValue(func() map[string]*declared {
	all := map[string]*declared{}
	add := func(schema Schema, kind Kind, tables ...[]table) {
		for _, t := range slices.Concat(tables...) {
			d := declare(t, schema, kind)
			all[d.planned.Name] = d
		}
	}
	add(catalogSchema, Table, relationTables, functionTables, typeTables, clusterTables, emptyTables)
	add(catalogSchema, View, relationViews, clusterViews, sessionViews, zoneViews, emptyViews)
	add(informationSchema, View, standardRelationViews, standardRoutineViews, emptyStandardViews)
	return all
})

func declare(t table, schema Schema, kind Kind) *declared {
	d := &declared{
		table:     t,
		planned:   &planner.Relation{Schema: schema.Name, Name: schema.Name + "." + t.name, Kind: sql.TableObject},
		described: &Relation{OID: t.oid, Schema: schema, Name: t.name, Kind: kind, ReadOnly: true},
	}
	if kind == Table {
		d.planned.TableOID = t.oid
	}
	for column := range strings.SplitSeq(t.columns, ",") {
		column, text, hasDefault := strings.Cut(strings.TrimSpace(column), " = ")
		name, typeName, _ := strings.Cut(column, " ")
		listed := typesByName[cmp.Or(typeName, "name")]
		if listed == nil {
			panic(fmt.Sprintf("pgcatalog: column %s of %s has no known type", name, t.name))
		}
		var byDefault any
		if hasDefault {
			byDefault = strings.Trim(text, "'")
		}
		d.defaults = append(d.defaults, byDefault)
		d.planned.Columns = append(d.planned.Columns, planner.Column{Name: name, Type: listed.sqlType()})
		d.described.Columns = append(d.described.Columns, Column{Name: name, Type: listed.sqlType(), listed: listed})
	}
	return d
}

// Find returns a relation of pg_catalog or information_schema, or nil. Its Name is schema.name.
func Find(schema, name string) *planner.Relation {
	if schema != catalogSchema.Name && schema != informationSchema.Name {
		return nil
	}
	if d := declarations()[schema+"."+name]; d != nil {
		return d.planned
	}
	return nil
}

// Rows returns the rows of a relation from Find. The caller must not change them.
func (db *Database) Rows(r *planner.Relation) ([]*vector.Batch, error) {
	d := declarations()[r.Name]
	if d.live != nil {
		b, err := d.batch(d.live(db))
		return []*vector.Batch{b}, err
	}
	var batches []*vector.Batch
	for _, o := range db.parts() {
		b, err := o.rows(d)
		if err != nil {
			return nil, err
		}
		batches = append(batches, b)
	}
	return batches, nil
}

// rows returns the objects' share of a table, and keeps it for the next reader.
func (o *Objects) rows(d *declared) (*vector.Batch, error) {
	once, _ := o.batches.LoadOrStore(d, sync.OnceValues(func() (*vector.Batch, error) {
		var rows []Row
		if d.fixed != nil && o.builtIn {
			rows = d.fixed()
		}
		if d.of != nil {
			rows = append(rows, d.of(o)...)
		}
		return d.batch(rows)
	}))
	return once.(func() (*vector.Batch, error))()
}

func (d *declared) batch(rows []Row) (*vector.Batch, error) {
	b, zone, unused := vector.NewBatch(nil, len(rows)), value.NewZone(time.UTC), 0
	for _, row := range rows {
		unused += len(row)
	}
	for i, column := range d.planned.Columns {
		values := vector.NewBuilder(column.Type, len(rows))
		for _, row := range rows {
			v, given := row[column.Name]
			if given {
				unused--
			} else {
				v = d.defaults[i]
			}
			if f, ok := v.(*Function); ok {
				values.AppendReg(f.OID, f.Name)
			} else if err := values.AppendValue(v, zone); err != nil {
				return nil, sql.AsError(err, sql.InternalError).Prefixed("column %s of %s: ", column.Name, d.name)
			}
		}
		b.Columns = append(b.Columns, values.Finish())
	}
	if unused > 0 {
		return nil, sql.Errorf(sql.InternalError, "a row of %s has a value for no column", d.name)
	}
	return b, nil
}

// these is a table's fixed rows.
func these(rows ...Row) func() []Row { return func() []Row { return rows } }

// each returns a row for every item, but for those of which it is nil.
func each[T any](items []T, row func(T) Row) (rows []Row) {
	for _, item := range items {
		if r := row(item); r != nil {
			rows = append(rows, r)
		}
	}
	return rows
}

// nonZero returns NULL for the zero value.
func nonZero[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

// nonEmpty returns NULL for an empty list.
func nonEmpty[T any](list []T) any {
	if len(list) == 0 {
		return nil
	}
	return list
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
