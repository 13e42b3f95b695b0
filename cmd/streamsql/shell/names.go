package shell

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/sql"
)

const (
	// namesLast bounds how long the definitions of other sessions go unnoticed.
	namesLast = 10 * time.Second
	// namesPatience bounds how long a key waits for the server.
	namesPatience = 5 * time.Second
)

// names is what can be completed, written as SQL.
type names struct {
	// columns has those of each relation and sink, under each name that reaches it.
	columns   map[string][]string
	functions []string
	expires   time.Time
}

func (n *names) expire() { n.expires = time.Time{} }

// currentNames asks the server if it has to. An open transaction is left alone: a query would
// fix its snapshot, and a failure abort it.
func (s *shell) currentNames(ctx context.Context) *names {
	if time.Now().Before(s.names.expires) {
		return &s.names
	}
	ctx, cancel := context.WithTimeout(ctx, namesPatience)
	defer cancel()
	conn, err := s.conn, error(nil)
	if conn.IsClosed() || s.inTransaction() {
		if conn, err = s.dial(ctx); err == nil {
			defer hangUp(conn)
		}
	}
	if err == nil {
		// Old names are better than none, and a key is no occasion for an error.
		if fresh, err := loadNames(ctx, conn); err == nil {
			s.names = fresh
		}
	}
	s.names.expires = time.Now().Add(namesLast)
	return &s.names
}

func loadNames(ctx context.Context, conn *pgconn.PgConn) (names, error) {
	// Some functions are syntax, which the catalog does not list.
	n := names{columns: map[string][]string{}, functions: strings.Fields("coalesce extract greatest least nullif")}
	// each passes over names that the editor could not show.
	each := func(query string, take func(row []string)) error {
		rows, err := fetch(ctx, conn, query)
		for _, row := range rows {
			if all := strings.Join(row, ""); render.Printable(all) == all {
				take(row)
			}
		}
		return err
	}
	err := each(`SELECT table_schema, table_name, column_name, table_schema = ANY (current_schemas(true))
		FROM information_schema.columns`, func(row []string) {
		name, column := sql.QuoteIdent(row[1]), sql.QuoteIdent(row[2])
		qualified := sql.QuoteIdent(row[0]) + "." + name
		if n.columns[qualified] = append(n.columns[qualified], column); row[3] == "t" {
			n.columns[name] = append(n.columns[name], column)
		}
	})
	if err == nil {
		err = each("SHOW SINKS", func(row []string) {
			parts := strings.SplitN(row[0], ".", 2)
			for i, part := range parts {
				parts[i] = sql.QuoteIdent(part)
			}
			n.columns[strings.Join(parts, ".")] = nil
		})
	}
	if err == nil {
		err = each("SELECT DISTINCT proname FROM pg_catalog.pg_proc", func(row []string) {
			n.functions = append(n.functions, row[0])
		})
	}
	return n, err
}
