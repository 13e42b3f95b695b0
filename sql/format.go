package sql

import (
	"fmt"
	"strings"
)

// SQL returns the statement as text. It must have no Likes.
func (r *CreateRelation) SQL() string {
	var elements, key []string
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
	text := fmt.Sprintf("CREATE %s %s (%s)", strings.ToUpper(r.Kind.String()), r.Name.SQL(), strings.Join(elements, ", "))
	return text + withClause(r.Options)
}

// SQL returns the name as text, quoted where it has to be.
func (n Name) SQL() string {
	if n.Schema == "" {
		return QuoteIdent(n.Name)
	}
	return QuoteIdent(n.Schema) + "." + QuoteIdent(n.Name)
}

// withClause starts with a space, unless it is empty.
func withClause(options []Option) string {
	if len(options) == 0 {
		return ""
	}
	written := make([]string, len(options))
	for i, o := range options {
		value := QuoteLiteral(o.Value)
		if o.Secret != "" {
			value = "SECRET " + QuoteIdent(o.Secret)
		}
		written[i] = QuoteIdent(o.Name.Name) + " = " + value
	}
	return " WITH (" + strings.Join(written, ", ") + ")"
}

// WithOptions returns the text of a valid CREATE statement with other options in it.
func WithOptions(text string, options []Option) string {
	l, end, depth := &lexer{script: text}, 0, 0
	for t := l.next(); t.kind != endToken && (depth > 0 || !t.is("as")); t = l.next() {
		if depth == 0 && t.is("with") {
			for !t.is(")") {
				t = l.next()
			}
			return text[:end] + withClause(options) + text[t.end:]
		}
		if end = t.end; t.is("(") {
			depth++
		} else if t.is(")") {
			depth--
		}
	}
	return text[:end] + withClause(options) + text[end:]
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
