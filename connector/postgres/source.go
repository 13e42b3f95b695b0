package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// source is a table to follow. Its one partition is named after its slot.
type source struct {
	*database
	tableName string
	// slot also names the replication's session, and the publication unless the user has one.
	slot, publication string
	// durable says that the slot is to outlast its connection.
	durable  bool
	timeline string
	schema   *arrow.Schema
	fields   []sql.StructField
	key      []int
	zone     *time.Location

	// acknowledged is the LSN up to which all is durable here, and news tells a reader of that.
	acknowledged atomic.Uint64
	news         chan struct{}
}

var errNeedsKey = sql.Errorf(sql.InvalidTableDefinition, "the changes of a PostgreSQL table need a table with a primary key").
	WithHint("Write CREATE TABLE, with the PRIMARY KEY that the table has in PostgreSQL.")

func (p *pools) newSource(config connector.SourceConfig) (connector.Source, error) {
	o := config.Options
	s := &source{
		database: p.readDatabase(o), tableName: o.Required("table"), slot: "streamsql_" + strings.ReplaceAll(config.ID, "-", ""),
		durable: config.Durable, timeline: config.Memo, schema: config.Schema, key: config.Key, news: make(chan struct{}, 1),
	}
	s.publication = o.String("publication", s.slot)
	err := o.Err()
	switch {
	case err != nil:
		return nil, err
	case len(config.Key) == 0:
		return nil, errNeedsKey
	case len(config.Metadata) > 0:
		return nil, sql.Errorf(sql.InvalidParameterValue, "a PostgreSQL table has no metadata")
	}
	if s.fields, err = column.Fields(config.Schema); err != nil {
		return nil, err
	}
	s.zone, err = value.LoadZone(config.TimeZone)
	return s, err
}

// infer leaves out generated columns, which are not replicated.
func (p *pools) infer(ctx context.Context, config connector.SourceConfig) (*arrow.Schema, error) {
	d, name := p.readDatabase(config.Options), config.Options.Required("table")
	if err := config.Options.Err(); err != nil {
		return nil, err
	}
	var fields []arrow.Field
	err := d.ask(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		t, err := describeTable(ctx, conn, name)
		if err != nil {
			return err
		}
		for _, c := range slices.DeleteFunc(t.columns, func(c tableColumn) bool { return c.Generated }) {
			f := vector.ArrowField(c.Name, c.ownType())
			if c.InKey {
				f.Metadata = arrow.NewMetadata(append(slices.Clone(f.Metadata.Keys()), connector.InferredKey), append(slices.Clone(f.Metadata.Values()), ""))
			}
			fields = append(fields, f)
		}
		return nil
	})
	return arrow.NewSchema(fields, nil), err
}

// Bounded implements connector.Source.
func (*source) Bounded() bool { return false }

// Timeline implements connector.Transactional.
func (s *source) Timeline() string { return s.timeline }

// Verify implements connector.Verifier. The memo is the timeline.
func (s *source) Verify(ctx context.Context) (string, error) {
	if err := s.ask(ctx, s.checkServer); err != nil {
		return "", err
	}
	conn, system, err := s.connectForReplication(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	return fmt.Sprintf("postgres %s %s", system.SystemID, system.DBName), s.ask(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		o, err := s.describe(ctx, conn)
		if err != nil {
			return err
		}
		return s.checkPrivileges(ctx, conn, o)
	})
}

// Ends implements connector.Log. Only what is flushed is replicated.
func (s *source) Ends(ctx context.Context) (map[string]int64, error) {
	var end int64
	err := s.ask(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint`).Scan(&end)
	})
	return map[string]int64{s.slot: end}, err
}

// Gauges implements connector.Gauged. The lag is in bytes of WAL.
func (s *source) Gauges(ctx context.Context, at map[string]connector.Position) (map[string]connector.Gauge, error) {
	var g connector.Gauge
	p := parsePosition(at[s.slot])
	err := s.ask(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `
			SELECT coalesce(pg_current_wal_flush_lsn() - coalesce(nullif($2::pg_lsn, '0/0'), max(confirmed_flush_lsn)), 0)::bigint,
				coalesce(pg_current_wal_lsn() - max(restart_lsn), 0)::bigint
			FROM pg_replication_slots WHERE slot_name = $1`, s.slot, p.lsn.String()).Scan(&g.Lag, &g.RetainedBytes)
	})
	if err != nil {
		return nil, err
	}
	if g.Position = p.lsn.String(); p.lsn == 0 {
		g.Position = "snapshot"
	}
	return map[string]connector.Gauge{s.slot: g}, nil
}

// PositionsAt implements connector.Seekable. Any place but that of the slot needs a new snapshot.
func (s *source) PositionsAt(_ context.Context, place string) (map[string]connector.Position, error) {
	if place = strings.ToLower(place); place != "earliest" && place != "latest" {
		return nil, sql.Errorf(sql.InvalidParameterValue, "cannot seek to %q in a PostgreSQL table", place).WithHint("SEEK 'earliest' loads it again.")
	}
	return map[string]connector.Position{s.slot: position{}.encode()}, nil
}

// Acknowledge implements connector.Acknowledger.
func (s *source) Acknowledge(_ context.Context, positions map[string]connector.Position) error {
	s.acknowledged.Store(uint64(parsePosition(positions[s.slot]).lsn))
	s.tell()
	return nil
}

func (s *source) tell() { park.Wake(s.news) }

// Drop implements connector.Dropper.
func (s *source) Drop(ctx context.Context) error {
	err := s.ask(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		// The server may not have noticed yet that the reader has gone.
		for busy := true; busy; time.Sleep(5 * time.Millisecond) {
			err := conn.QueryRow(ctx, `SELECT count(pg_terminate_backend(pid)) > 0 FROM pg_stat_activity WHERE application_name = $1`, s.slot).Scan(&busy)
			if err != nil {
				return err
			}
		}
		if err := s.dropSlot(ctx, conn); err != nil {
			return err
		}
		_, err := conn.Exec(ctx, `DROP PUBLICATION IF EXISTS `+quoteName(s.slot))
		return err
	})
	if err != nil {
		return sql.AsError(err, sql.IOError).Prefixed("run SELECT pg_drop_replication_slot('%[1]s') and DROP PUBLICATION %[1]s in PostgreSQL, or its WAL piles up: ", s.slot)
	}
	return nil
}

func (s *source) dropSlot(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1`, s.slot)
	return err
}

// position is the end of a transaction. As a connector.Position it is a stored format: the LSN as
// PostgreSQL writes it, a space, and the fingerprint in hexadecimal.
type position struct {
	lsn pglogrepl.LSN
	// fingerprint is that of the origin from which the rows up to there came.
	fingerprint uint64
}

func (p position) encode() connector.Position {
	return connector.Position(fmt.Sprintf("%s %x", p.lsn, p.fingerprint))
}

// parsePosition returns the zero position, which calls for a snapshot, for what it cannot read.
func parsePosition(text connector.Position) (p position) {
	var high, low uint64
	if _, err := fmt.Sscanf(string(text), "%X/%X %x", &high, &low, &p.fingerprint); err != nil {
		return position{}
	}
	p.lsn = pglogrepl.LSN(high<<32 | low)
	return p
}
