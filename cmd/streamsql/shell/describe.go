package shell

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/sql"
)

const schemasQuery = `SELECT schema_name FROM information_schema.schemata
	WHERE schema_name NOT IN ('pg_catalog', 'information_schema') ORDER BY 1`

var (
	objectKinds   = []string{"stream", "table", "view", "sink"}
	systemSchemas = []string{"information_schema", "pg_catalog", "streamsql"}
)

// fetch is for a command's queries, which are part of the session and of its transaction.
func (s *shell) fetch(ctx context.Context, query string) ([][]string, error) {
	if err := s.reconnect(ctx); err != nil {
		return nil, err
	}
	rows, err := fetch(ctx, s.conn, query)
	if err != nil && s.conn.IsClosed() {
		return nil, s.lost(err)
	}
	return rows, inOwnText(err)
}

// list returns the command that shows those rows of a query whose first column matches.
func list(query string, columns ...string) func(*shell, context.Context, *source, string) error {
	return func(s *shell, ctx context.Context, _ *source, pattern string) error {
		rows, err := s.fetch(ctx, query)
		if err != nil {
			return err
		}
		return s.print(matching(rows, pattern), columns...)
	}
}

func listObjects(kinds ...string) func(*shell, context.Context, *source, string) error {
	return func(s *shell, ctx context.Context, _ *source, pattern string) error {
		rows, err := s.objects(ctx, kinds)
		if err != nil {
			return err
		}
		return s.print(matching(rows, pattern), "name", "kind")
	}
}

// objects returns names and kinds, by name.
func (s *shell) objects(ctx context.Context, kinds []string) (objects [][]string, _ error) {
	for _, kind := range kinds {
		rows, err := s.fetch(ctx, "SHOW "+kind+"s")
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			objects = append(objects, []string{row[0], kind})
		}
	}
	slices.SortFunc(objects, slices.Compare)
	return objects, nil
}

// matching keeps the rows whose name matches a pattern of psql's: * and ? are wildcards,
// and letters are made small, except in double quotes. The schema may be left out.
func matching(rows [][]string, pattern string) [][]string {
	if pattern == "" {
		return rows
	}
	expression, wildcards := "", strings.NewReplacer(`\*`, `.*`, `\?`, `.`)
	for i, part := range strings.Split(strings.ToValidUTF8(pattern, "?"), `"`) {
		if part = regexp.QuoteMeta(part); i%2 == 0 {
			part = wildcards.Replace(strings.ToLower(part))
		}
		expression += part
	}
	if !strings.Contains(pattern, ".") {
		expression = `([^.]*\.)?` + expression
	}
	name, err := regexp.Compile(`(?s)^` + strings.TrimPrefix(expression, `public\.`) + `$`)
	inPublic := strings.HasPrefix(expression, `public\.`)
	return slices.DeleteFunc(rows, func(row []string) bool {
		return err != nil || !name.MatchString(row[0]) || inPublic && strings.Contains(row[0], ".")
	})
}

// describe is \d.
func (s *shell) describe(ctx context.Context, from *source, argument string) error {
	all, _ := tokens(argument)
	if len(all) == 0 || slices.ContainsFunc(all, func(t token) bool { return t.is("*") || t.is("?") }) {
		return listObjects(objectKinds...)(s, ctx, from, argument)
	}
	var parts []string
	for i, t := range all {
		switch {
		case i%2 == 0 && t.kind == word:
			parts = append(parts, sql.QuoteIdent(foldCase(t.text)))
		case i%2 == 0 && t.text[0] == '"':
			parts = append(parts, sql.QuoteIdent(unquoted(t.text)))
		case i%2 == 0 || !t.is("."):
			return fmt.Errorf(`\d takes one name or pattern, not %s`, argument)
		}
	}
	name := strings.Join(parts, ".")
	columns, err := s.fetch(ctx, "DESCRIBE "+name)
	if err != nil {
		return err
	}
	if err := s.print(columns, "name", "type", "details"); err != nil || s.Format != render.Table {
		return err
	}
	if len(parts) > 1 && slices.Contains(systemSchemas, parts[len(parts)-2]) || strings.HasPrefix(name, "pg_") {
		return nil // what is built in has no definition
	}
	return s.printDefinition(ctx, name)
}

func (s *shell) printDefinition(ctx context.Context, name string) error {
	rows, err := s.fetch(ctx, "SHOW CREATE "+name)
	if err != nil || len(rows) == 0 {
		return err
	}
	var text strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(rows[0][1], "\t", "    ")) {
		text.WriteString(render.Printable(strings.TrimRight(line, "\r\n")) + "\n")
	}
	_, err = fmt.Fprintln(s.Out, text.String())
	return err
}

// foldCase lowers ASCII letters only, as SQL does.
func foldCase(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

// print prints the first columns of some rows of text.
func (s *shell) print(rows [][]string, names ...string) error {
	columns, types := make([]render.Column, len(names)), make([]sql.Type, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	p := s.newPrinted(s.layout(columns), types)
	for _, row := range rows {
		cells := make([][]byte, len(names))
		for i := range min(len(cells), len(row)) {
			if row[i] != "" {
				cells[i] = []byte(row[i])
			}
		}
		if err := p.row(cells); err != nil {
			return err
		}
	}
	return p.end(true)
}
