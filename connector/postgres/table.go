package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/streamsql/streamsql/sql"
)

// table is what PostgreSQL's catalog says of one.
type table struct {
	oid          uint32
	schema, name string
	// kind is pg_class.relkind.
	kind    string
	columns []tableColumn
}

type tableColumn struct {
	Name   string
	Number int16
	// Type and Modifier are as declared.
	Type     uint32
	Modifier int32
	// Spelling is the type that is left once domains are seen through, and Bare the same without a length or precision.
	Spelling, Bare string
	Category       string
	Generated      bool
	// InKey says that it is part of the primary key.
	InKey bool
}

const columnsQuery = `
	SELECT a.attname::text, a.attnum, a.atttypid, a.atttypmod, format_type(base.oid, base.modifier), format_type(base.oid, -1),
		base.typcategory::text, a.attgenerated <> '',
		EXISTS (SELECT FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'p' AND a.attnum = ANY (conkey))
	FROM pg_attribute a, LATERAL (
		WITH RECURSIVE chain AS (
			SELECT t.oid, t.typbasetype, t.typtypmod, t.typcategory, a.atttypmod AS modifier FROM pg_type t WHERE t.oid = a.atttypid
			UNION ALL
			SELECT t.oid, t.typbasetype, t.typtypmod, t.typcategory, chain.typtypmod FROM chain JOIN pg_type t ON t.oid = chain.typbasetype)
		SELECT * FROM chain WHERE typbasetype = 0) base
	WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

// describeTable takes a name as it would be written in SQL.
func describeTable(ctx context.Context, conn *pgx.Conn, name string) (*table, error) {
	t := new(table)
	err := conn.QueryRow(ctx, `
		SELECT c.oid, n.nspname::text, c.relname::text, c.relkind::text
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)`, name).Scan(&t.oid, &t.schema, &t.name, &t.kind)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, missingTable(ctx, conn, name)
	} else if err != nil {
		return nil, err
	}
	rows, _ := conn.Query(ctx, columnsQuery, t.oid) // the rows have the error too
	t.columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[tableColumn])
	return t, err
}

func missingTable(ctx context.Context, conn *pgx.Conn, name string) error {
	missing := sql.Errorf(sql.UndefinedTable, "PostgreSQL has no table %s", name)
	rows, _ := conn.Query(ctx, `SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= 16384 LIMIT 10000`)
	names, _ := pgx.CollectRows(rows, pgx.RowTo[string]) // they are only for the hint
	for _, other := range names {
		if bare := other[strings.LastIndexByte(other, '.')+1:]; strings.EqualFold(strings.Trim(bare, `"`), name) {
			return missing.WithHint("Did you mean table = %s?", sql.QuoteLiteral(other))
		}
	}
	return missing.Suggest(name, names)
}

func (t *table) String() string { return sql.QuoteIdent(t.schema) + "." + sql.QuoteIdent(t.name) }

func (t *table) quoted() string { return quoteName(t.schema, t.name) }

// column returns the one with a name or, failing that, the only one that differs in case.
func (t *table) column(name string) (tableColumn, error) {
	var names []string
	var alike []tableColumn
	for _, c := range t.columns {
		if c.Name == name {
			return c, nil
		}
		if names = append(names, c.Name); strings.EqualFold(c.Name, name) {
			alike = append(alike, c)
		}
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	return tableColumn{}, sql.Errorf(sql.UndefinedColumn, "table %s in PostgreSQL has no column %q", t, name).
		WithDetail("Its columns are: %s.", strings.Join(names, ", ")).Suggest(name, names)
}

// match returns the column for each of ours.
func (t *table) match(fields []sql.StructField) ([]tableColumn, error) {
	var columns []tableColumn
	for _, f := range fields {
		c, err := t.column(f.Name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(columns, c) {
			return nil, sql.Errorf(sql.DuplicateColumn, "two columns stand for %q of table %s in PostgreSQL", c.Name, t)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// ownType returns our type for a column's values. Text stands in for any that we lack.
func (c tableColumn) ownType() sql.Type {
	switch t, err := sql.ParseType(c.Spelling); {
	case err == nil && t.CheckStorable(0) == nil:
		return t
	case c.Category == "A":
		return sql.ArrayOf(sql.Text.Type())
	}
	return sql.Text.Type()
}

func namesOf(columns []tableColumn) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// listOf returns the columns' names for a statement.
func listOf(columns []tableColumn) string {
	names := namesOf(columns)
	for i, name := range names {
		names[i] = quoteName(name)
	}
	return strings.Join(names, ", ")
}
