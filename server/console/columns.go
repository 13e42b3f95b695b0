package console

import (
	"strings"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Relation is an entry of the editor's list of objects.
type Relation struct {
	Name string `json:"name"`
	// SQL is its name as a statement needs it.
	SQL string `json:"sql"`
	// Kind is "system" for a system table.
	Kind       string   `json:"kind"`
	Columns    []column `json:"columns"`
	Definition string   `json:"definition"`
}

type column struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
	Type string `json:"type"`
	// Class says how its text is aligned, sorted and plotted.
	Class  string `json:"class"`
	Traits string `json:"traits,omitempty"`
}

func columnOf(c planner.Column) column {
	out := column{Name: c.Name, SQL: sql.QuoteIdent(c.Name), Type: c.Type.String(), Class: "text"}
	switch kind := c.Type.Kind; {
	case kind.IsNumber():
		out.Class = "number"
	case kind.IsTimestamp(), kind == sql.Date:
		out.Class = "time"
	case kind == sql.Interval:
		out.Class = "interval"
	}
	return out
}

// Relations returns the entries for some descriptions.
func Relations(descriptions []engine.Description) []Relation {
	return mapped(descriptions, func(o engine.Description) Relation {
		r := Relation{o.Name, sql.QuoteIdent(o.LocalName()), o.Kind.String(), mapped(o.Columns, columnOf), o.Definition}
		if o.Schema != "" {
			r.SQL = sql.QuoteIdent(o.Schema) + "." + r.SQL
		}
		if o.Definition == "" {
			r.Kind = "system"
		}
		for i, traits := range o.Traits {
			r.Columns[i].Traits = strings.Join(traits, ", ")
		}
		return r
	})
}

// Heading comes before the rows of a result.
type Heading struct {
	Columns []column  `json:"columns"`
	Order   []sortKey `json:"order"`
	// Live says that steps of changes follow, and AppendOnly that none of them deletes.
	Live       bool `json:"live"`
	AppendOnly bool `json:"appendOnly"`
	// Preformatted says that its last column is lines of text.
	Preformatted bool `json:"preformatted"`
}

type sortKey struct {
	Column     int  `json:"column"`
	Descending bool `json:"descending"`
	NullsFirst bool `json:"nullsFirst"`
}

// HeadingOf returns that of a statement's result.
func HeadingOf(s sql.Statement, r *engine.Result) Heading {
	h, columns := Heading{Order: []sortKey{}}, r.Columns
	if sub := r.Changes; sub != nil {
		h.Live, h.AppendOnly, columns = true, sub.AppendOnly, sub.Columns
	}
	switch h.Columns = mapped(columns, columnOf); s := s.(type) {
	case *sql.Explain, *sql.ShowCreate:
		h.Preformatted = true
	case *sql.Query:
		names := mapped(columns, func(c planner.Column) string { return c.Name })
		types := mapped(columns, func(c planner.Column) sql.Type { return c.Type })
		h.Order = mapped(s.SortKeys(names, types), func(k sql.SortKey) sortKey { return sortKey{k.Column, k.Descending, k.NullsFirst} })
	}
	return h
}

// mapped never returns nil, which JSON would write as null.
func mapped[A, B any](all []A, f func(A) B) []B {
	out := make([]B, len(all))
	for i, a := range all {
		out[i] = f(a)
	}
	return out
}
