package sql

import (
	"fmt"
	"strings"
)

// SQL returns the statement as text. It must have no Likes.
func (r *CreateRelation) SQL() string {
	var elements, key, options []string
	for _, c := range r.Columns {
		elements = append(elements, c.sql())
	}
	for _, column := range r.PrimaryKey {
		key = append(key, QuoteIdent(column.Name))
	}
	if key != nil {
		elements = append(elements, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	if w := r.Watermark; w != nil {
		elements = append(elements, "WATERMARK FOR "+QuoteIdent(w.Column.Name)+" AS "+w.Text)
	}
	text := fmt.Sprintf("CREATE %s %s (%s)", strings.ToUpper(r.Kind.String()), QuoteIdent(r.Name.Name), strings.Join(elements, ", "))
	for _, o := range r.Options {
		options = append(options, QuoteIdent(o.Name.Name)+" = "+QuoteLiteral(o.Value))
	}
	if options != nil {
		text += " WITH (" + strings.Join(options, ", ") + ")"
	}
	return text
}

func (c ColumnDef) sql() string {
	words := []string{QuoteIdent(c.Name.Name)}
	if c.Type.Kind != Unknown {
		words = append(words, c.Type.String())
	}
	if c.Text != "" {
		words = append(words, c.Text)
	}
	if c.NotNull {
		words = append(words, "NOT NULL")
	}
	return strings.Join(words, " ")
}
