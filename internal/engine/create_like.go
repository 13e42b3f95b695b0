package engine

import (
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// expandLikes returns the statement with a copy of what each LIKE stands for. That is the
// one to be stored, since the other relation may go.
func (st *statement) expandLikes(create *sql.CreateRelation) (*sql.CreateRelation, error) {
	whole := *create
	whole.Likes, whole.Columns = nil, slices.Clone(create.Columns)
	connected := namesConnector(create.Options)
	for _, like := range create.Likes {
		other, err := st.describable(like.Name, sql.AnyObject)
		if err != nil {
			return nil, err
		}
		like.Metadata = like.Metadata && connected
		at := like.After + len(whole.Columns) - len(create.Columns)
		for i := range other.Columns {
			whole.Columns = slices.Insert(whole.Columns, at+i, other.copyColumn(i, like))
		}
		// What the statement says itself comes first.
		if declared := other.declared; declared != nil {
			if like.Key && whole.Kind == sql.TableObject && whole.PrimaryKey == nil {
				for _, column := range declared.PrimaryKey {
					whole.PrimaryKey = append(whole.PrimaryKey, sql.Ident{Pos: like.Name.Pos, Name: column.Name})
				}
			}
			if like.Watermark && whole.Kind == sql.StreamObject && whole.Watermark == nil {
				whole.Watermark = declared.Watermark
			}
		}
	}
	return &whole, nil
}

func (o *object) copyColumn(i int, like sql.Like) sql.ColumnDef {
	column := sql.ColumnDef{Type: declarable(o.Columns[i].Type), Varchar: o.Columns[i].Varchar}
	if o.declared != nil {
		own := o.declared.Columns[i]
		if like.Defaults && own.Default != nil || like.Computed && own.Computed != nil || like.Metadata && own.Metadata != "" {
			column = own
		}
		column.NotNull = o.definition.Rules[i].NotNull
	}
	column.Name = sql.Ident{Pos: like.Name.Pos, Name: o.Columns[i].Name}
	return column
}

// declarable returns a type that has a name, for one that a query may have computed.
func declarable(t sql.Type) sql.Type {
	return t.Map(func(t sql.Type) sql.Type {
		if t.Kind == sql.Numeric && t.Precision == 0 && t != sql.Numeric.Type() {
			return sql.NumericType(sql.MaxPrecision, t.Scale)
		}
		return t
	})
}
