package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// sink is a table to write to.
//
// Its marker is a row with the step of its last commit, and a token of the one writer that may
// make the next. A new writer's token waits for a commit that is under way, and fences any later one.
type sink struct {
	*database
	tableName, markerName string
	id, name              string
	fields                []sql.StructField
	// key is nil if rows are only appended.
	key    []int
	zone   *time.Location
	reject func(context.Context, []connector.Reject) error

	// latest is the step of the latest commit that this process has seen succeed.
	latest uint64
}

func (p *pools) newSink(config connector.SinkConfig) (_ connector.Sink, err error) {
	o := config.Options
	s := &sink{
		database: p.readDatabase(o), tableName: o.Required("table"), markerName: o.String("marker_table", "streamsql_markers"),
		id: config.ID, name: config.Name, reject: config.Reject,
	}
	if _, named := o.Lookup("key"); column.ReadUpserts(config, named) {
		s.key = config.Key
	}
	if err := o.Err(); err != nil {
		return nil, err
	}
	if s.fields, err = column.Fields(config.Schema); err != nil {
		return nil, err
	}
	s.zone, err = value.LoadZone(config.TimeZone)
	return s, err
}

// Verify implements connector.Verifier.
func (s *sink) Verify(ctx context.Context) (string, error) {
	return "", s.ask(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := s.describe(ctx, conn)
		return err
	})
}

// Open implements connector.Sink.
func (s *sink) Open(ctx context.Context) (connector.Writer, error) {
	pool, release, err := s.share()
	if err != nil {
		return nil, err
	}
	w := &writer{sink: s, pool: pool, release: release, token: uuid.NewString(), values: value.NewZone(s.zone)}
	err = s.ask(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		if w.target, err = s.describe(ctx, conn); err != nil {
			return err
		}
		return conn.QueryRow(ctx, `INSERT INTO `+w.markers+` (sink, name, writer, step) VALUES ($1, $2, $3, 0)
			ON CONFLICT (sink) DO UPDATE SET writer = excluded.writer RETURNING step`, s.id, s.name, w.token).Scan(&w.committed)
	})
	if err != nil {
		release()
		return nil, err
	}
	return w, nil
}

// Drop implements connector.Dropper.
func (s *sink) Drop(ctx context.Context) error {
	err := s.ask(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		t, err := describeTable(ctx, conn, s.tableName)
		if err != nil {
			return err
		}
		markers, exists, err := s.findMarkers(ctx, conn, t)
		if exists {
			_, err = conn.Exec(ctx, `DELETE FROM `+markers+` WHERE sink = $1`, s.id)
		}
		return err
	})
	if failure := sql.AsError(err, sql.IOError); err != nil && failure.Code != sql.UndefinedTable {
		return failure.Prefixed("its row in %s, which does no harm: ", s.markerName)
	}
	return nil
}

// findMarkers returns the quoted name of the table of markers. Without a schema it lies beside the sink's table.
func (s *sink) findMarkers(ctx context.Context, conn *pgx.Conn, t *table) (name string, exists bool, err error) {
	var parts []string
	if err := conn.QueryRow(ctx, `SELECT parse_ident($1)`, s.markerName).Scan(&parts); err != nil {
		return "", false, err
	}
	if len(parts) == 1 {
		parts = []string{t.schema, parts[0]}
	}
	name = quoteName(parts...)
	err = conn.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, name).Scan(&exists)
	return name, exists, err
}

// openMarkers is findMarkers, and makes the table if need be.
func (s *sink) openMarkers(ctx context.Context, conn *pgx.Conn, t *table) (string, error) {
	name, exists, err := s.findMarkers(ctx, conn, t)
	if exists || err != nil {
		return name, err
	}
	create := `CREATE TABLE IF NOT EXISTS ` + name + ` (sink uuid PRIMARY KEY, name text NOT NULL, writer uuid NOT NULL, step bigint NOT NULL)`
	switch _, err = conn.Exec(ctx, create); {
	case hasCode(err, string(sql.UniqueViolation), string(sql.DuplicateTable), string(sql.DuplicateObject)): // another sink was faster
		return name, nil
	case hasCode(err, string(sql.InsufficientPrivilege)):
		return "", sql.AsError(explain(err), sql.IOError).Prefixed("cannot create the table of markers: ").
			WithHint("Have it made and grant all on it, or name another in marker_table: %s.", create)
	}
	return name, err
}

// definition returns a statement that makes a table for the sink.
func (s *sink) definition() string {
	var parts, key []string
	for _, f := range s.fields {
		t := f.Type
		if t.Contains(func(k sql.Kind) bool { return k == sql.StructKind }) {
			t = sql.JSONB.Type()
		}
		parts = append(parts, sql.QuoteIdent(f.Name)+" "+t.String())
	}
	for _, f := range vector.Pick(s.fields, s.key) {
		key = append(key, sql.QuoteIdent(f.Name))
	}
	if key != nil {
		parts = append(parts, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", s.tableName, strings.Join(parts, ", "))
}
