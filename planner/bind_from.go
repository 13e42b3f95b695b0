package planner

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// from binds a FROM clause, which may be absent.
func (b *binder) from(t sql.TableExpr) (Node, *scope, error) {
	switch t := t.(type) {
	case *sql.Table:
		if t.AsOf != nil {
			return nil, nil, sql.Unsupported(t.AsOf.Position(), "FOR SYSTEM_TIME AS OF anywhere but on the right side of a JOIN")
		}
		if t.File != nil {
			return b.file(t)
		}
		n, err := b.relation(t.Name)
		if err != nil {
			return nil, nil, err
		}
		return aliased(n, b.scopeOf(n, t.Name.Name).withPrimaryKey(n).withTableOID(n).withSchema(n, t.Name), t.Alias)
	case *sql.Derived:
		if t.Lateral {
			b = b.lateral()
		}
		n, err := b.query(t.Query)
		if err != nil {
			return nil, nil, err
		}
		return aliased(n, b.scopeOf(n, ""), t.Alias)
	case *sql.TableFunction:
		return b.lateral().tableFunction(t)
	case *sql.Join:
		n, s, err := b.joined(t)
		if err != nil || t.Alias.Name == "" {
			return n, s, err
		}
		return aliased(picked(n, s.visible()), s.asOneTable(), t.Alias)
	case nil:
		return oneRow(), b.newScope(), nil
	}
	return b.pattern(t)
}

// withSchema lets the columns of a relation be qualified by its schema.
func (s *scope) withSchema(n Node, name sql.Name) *scope {
	if scan, ok := n.(*Scan); ok {
		for i := range s.columns {
			s.columns[i].schema = cmp.Or(name.Schema, scan.Relation.Schema, "public")
		}
	}
	return s
}

// asOneTable returns the scope of a join's visible columns, without the names of its tables.
func (s *scope) asOneTable() *scope {
	return s.newScope().add("", mapped(s.visible(), func(i int) Column { return s.columns[i].Column }), false)
}

func aliased(n Node, s *scope, alias sql.Alias) (Node, *scope, error) {
	if len(alias.Columns) > len(s.columns) {
		return nil, nil, sql.Errorf(sql.InvalidColumnReference, "table %q has %d columns available but %d columns specified",
			alias.Name, len(s.columns), len(alias.Columns)).At(alias.Pos)
	}
	for i := range s.columns {
		c := &s.columns[i]
		if alias.Name != "" && !c.hidden {
			c.schema, c.table = "", alias.Name
		}
		if i < len(alias.Columns) {
			c.Name = alias.Columns[i]
		}
	}
	return n, s, nil
}

// file binds a file that is named in place of a relation.
func (b *binder) file(t *sql.Table) (Node, *scope, error) {
	files, ok := b.Catalog.(FileCatalog)
	if !ok || b.continuous {
		return nil, nil, t.File.NeedsStream()
	}
	r, err := files.File(t.File)
	if err != nil {
		return nil, nil, sql.ErrorAt(err, t.File.Pos)
	}
	scan := &Scan{Relation: r, Columns: sequence(len(r.Columns)), Snapshot: true}
	return aliased(scan, b.scopeOf(scan, t.Name.Name), t.Alias)
}

// relation binds the name of a CTE or of something in the catalog.
func (b *binder) relation(name sql.Name) (Node, error) {
	for _, c := range slices.Backward(b.with) {
		if name.Schema == "" && c.Name.Name == name.Name {
			if c.self != nil {
				return c.self.bind(b, name)
			}
			return c.use()
		}
	}
	r, err := b.Catalog.Relation(name)
	if err != nil {
		return nil, sql.ErrorAt(err, name.Pos)
	}
	if !slices.Contains(b.Named, r) {
		b.Named = append(b.Named, r)
	}
	scan := &Scan{Relation: r, Columns: sequence(len(r.Columns)), Snapshot: !b.continuous}
	if c, ok := b.Catalog.(OIDCatalog); ok && !b.continuous {
		scan.oid = c.OIDOf(r)
	}
	return scan, nil
}
