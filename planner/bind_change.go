package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// Change is a bound UPDATE or DELETE.
type Change struct {
	// Rows has each row that is changed. The columns of what an UPDATE makes of it follow,
	// and then those of other tables if Returning can read them.
	Rows *Plan
	// Joined says that a row comes once for each match that it has in other tables.
	Joined    bool
	Returning *Returning
}

// Returning is the result of a write. Its expressions read a row as it was written or
// deleted, and then the row of other tables that it matched. Without RETURNING it is nil.
type Returning struct {
	Columns []Column
	Exprs   []*expr.Expr
}

// Update binds an UPDATE of d.
func (c *Context) Update(update *sql.Update, d *Definition, options Options) (*Change, error) {
	b := &binder{Context: c, options: options}
	rows, s, err := b.changedRows(d, &sql.Delete{Pos: update.Pos, Table: update.Table, Alias: update.Alias, Using: update.From, Where: update.Where})
	if err != nil {
		return nil, err
	}
	after, err := s.in("UPDATE").assignments(update.Set, d)
	if err != nil {
		return nil, err
	}
	if rows, after, err = b.withSubqueries(rows, after); err != nil {
		return nil, err
	}
	return s.change(d, rows, after, update.From != nil, update.Returning)
}

// Delete binds a DELETE from d.
func (c *Context) Delete(del *sql.Delete, d *Definition, options Options) (*Change, error) {
	rows, s, err := (&binder{Context: c, options: options}).changedRows(d, del)
	if err != nil {
		return nil, err
	}
	return s.change(d, rows, nil, del.Using != nil, del.Returning)
}

// changedRows returns the rows that a DELETE would take, each before those that it matches.
func (b *binder) changedRows(d *Definition, del *sql.Delete) (rows Node, s *scope, err error) {
	if del.Using == nil {
		rows, s = &Scan{Relation: &d.Relation, Columns: sequence(len(d.Columns)), Snapshot: true}, b.rowScope(d, del.Alias)
	} else {
		target := &sql.Table{Name: del.Table, Alias: sql.Alias{Name: del.Alias}}
		rows, s, err = b.from(&sql.Join{Pos: del.Using.Position(), Kind: sql.CrossJoin, Left: target, Right: del.Using})
	}
	if err != nil || del.Where == nil {
		return rows, s, err
	}
	condition, err := s.in("WHERE").condition(del.Where, "WHERE")
	if err != nil {
		return nil, nil, err
	}
	rows, err = b.filter(rows, condition, del.Where.Position())
	return rows, s, err
}

func (s *scope) change(d *Definition, rows Node, after []*expr.Expr, joined bool, items []sql.SelectItem) (_ *Change, err error) {
	change, exprs := &Change{Joined: joined}, slices.Concat(d.references(), after)
	if change.Returning, err = s.returning(items); err != nil {
		return nil, err
	}
	if items != nil {
		exprs = append(exprs, rows.Shape().references()[len(d.Columns):len(s.columns)]...)
	}
	change.Rows, err = s.finish(&Project{Input: rows, Exprs: exprs, Names: make([]string, len(exprs))}, Unlimited)
	return change, err
}

func (s *scope) returning(items []sql.SelectItem) (*Returning, error) {
	if items == nil {
		return nil, nil
	}
	list := &selection{scope: s.in("RETURNING"), pos: items[0].Expr.Position()}
	if err := list.items(items, nil); err != nil {
		return nil, err
	}
	r := &Returning{Exprs: list.exprs}
	for i, e := range list.exprs {
		r.Columns = append(r.Columns, Column{Name: list.names[i], Type: e.Type})
	}
	return r, checkAllScalar(r.Exprs, "RETURNING")
}
