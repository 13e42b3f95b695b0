//go:build integration && linux

package streamsql

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/pgtest"
)

// postgres is a real server that a test has to itself.
type postgres struct {
	connection string
	schemas    atomic.Int64
}

func startPostgres(t *testing.T) *postgres {
	t.Helper()
	return &postgres{connection: pgtest.Start(t, "fsync=off", "jit=off")}
}

func (p *postgres) dial(t *testing.T) (*pgconn.PgConn, error) {
	return pgconn.Connect(t.Context(), p.connection)
}

// postgresSession is a connection with an empty schema of its own.
type postgresSession struct {
	t    *testing.T
	conn *pgconn.PgConn
}

func (p *postgres) connect(t *testing.T) postgresSession {
	t.Helper()
	conn, err := p.dial(t)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	s := postgresSession{t, conn}
	s.mustQuery(fmt.Sprintf("CREATE SCHEMA s%[1]d; SET search_path = s%[1]d", p.schemas.Add(1)))
	return s
}

// query returns the last statement's rows as queryText does.
func (s postgresSession) query(statements string) (lines []string, err error) {
	results, err := s.conn.Exec(s.t.Context(), statements).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		words := make([]string, len(row))
		for i, value := range row {
			if words[i] = cmp.Or(string(value), "(empty)"); value == nil {
				words[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines, nil
}

func (s postgresSession) mustQuery(statements string) []string {
	s.t.Helper()
	lines, err := s.query(statements)
	if err != nil {
		s.t.Fatalf("PostgreSQL: %s: %v", statements, err)
	}
	return lines
}
