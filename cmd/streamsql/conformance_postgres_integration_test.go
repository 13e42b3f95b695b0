//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/streamsql/streamsql/internal/pgtest"
)

// tableRig is a table in PostgreSQL.
type tableRig struct {
	*pgtest.Server
	t    *testing.T
	name string
}

var tablesMade int

func newTableRig(t *testing.T, server *pgtest.Server, constraints string) tableRig {
	server.Start(t)
	tablesMade++
	p := tableRig{server, t, fmt.Sprint("events_", tablesMade)}
	must(0, p.connected(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, fmt.Sprintf(`CREATE TABLE %s (id bigint, note text, qty int, %s)`, p.name, constraints))
		return err
	}))
	return p
}

func (p tableRig) connected(do func(context.Context, *pgx.Conn) error) error {
	conn, err := pgx.Connect(p.t.Context(), p.Connection)
	if err != nil {
		return err
	}
	defer conn.Close(p.t.Context())
	return do(p.t.Context(), conn)
}

func (p tableRig) options() string {
	return fmt.Sprintf("connector = 'postgres', url = '%s', table = '%s'", p.Connection, p.name)
}

func (p tableRig) up() { p.Start(p.t) }

func (p tableRig) add(events []event) error {
	return p.connected(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.CopyFrom(ctx, pgx.Identifier{p.name}, []string{"id", "note", "qty"},
			pgx.CopyFromSlice(len(events), func(i int) ([]any, error) { return []any{events[i].ID, events[i].Note, events[i].Qty}, nil }))
		return err
	})
}

func (p tableRig) read() (events []event, _ error) {
	err := p.connected(func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, `TABLE `+p.name)
		events, err = pgx.CollectRows(rows, pgx.RowToStructByPos[event])
		return err
	})
	return events, err
}

func TestIntegrationPostgreSQLConforms(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t, "wal_level=logical", "fsync=off")
	t.Run("table", func(t *testing.T) {
		conformSource(t, func(t *testing.T) sourceRig {
			p := newTableRig(t, server, "PRIMARY KEY (id)")
			return sourceRig{options: p.options(), table: true, add: p.add, down: p.Crash, up: p.up}
		})
	})
	for name, key := range map[string]string{"appends": "", "upserts": ", PRIMARY KEY (id)"} {
		t.Run(name, func(t *testing.T) {
			conformSink(t, func(t *testing.T) sinkRig {
				p := newTableRig(t, server, "CHECK (note <> 'poison')"+key)
				return sinkRig{options: p.options(), keyed: key != "", read: p.read, poison: "'poison'", down: p.Crash, up: p.up}
			})
		})
	}
}
