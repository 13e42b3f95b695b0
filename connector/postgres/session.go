package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

const (
	// reportInterval is the longest silence toward the server, which is asked to answer each time.
	reportInterval = time.Second
	// watchInterval is how often the table's definition is looked at.
	watchInterval = 5 * time.Second
)

// session is a replication connection. It may first send a snapshot, and then sends changes.
type session struct {
	// life ends, with a cause, when the connection has to go.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	conn     *pgconn.PgConn
	frontend *pgproto3.Frontend
	origin   *origin
	system   string
	// start is where its changes begin. The slot must not be told of anything earlier: that
	// would move it back, and make it seem to have changes that it never had.
	start position
	// needsSnapshot is true until that is asked for, and snapshot is nil again once it has been read.
	needsSnapshot bool
	snapshot      *pgconn.MultiResultReader
	// places has the place of each of the source's columns in a change's rows.
	places []int
}

// valueSettings make the server write values as we read them, and let a snapshot take its time.
var valueSettings = map[string]string{
	"replication": "database", "DateStyle": "ISO", "IntervalStyle": "postgres", "TimeZone": "UTC", "extra_float_digits": "3", "bytea_output": "hex",
	"standard_conforming_strings": "on", "row_security": "off", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0",
}

func (s *source) connectForReplication(ctx context.Context) (conn *pgconn.PgConn, system pglogrepl.IdentifySystemResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	config := s.config.ConnConfig.Config.Copy()
	maps.Copy(config.RuntimeParams, valueSettings)
	config.RuntimeParams["application_name"] = s.slot
	if conn, err = pgconn.ConnectConfig(ctx, config); hasCode(err, string(sql.InsufficientPrivilege)) {
		refusal := sql.AsError(explain(err), sql.IOError).WithHint("Run ALTER ROLE %s REPLICATION there.", sql.QuoteIdent(config.User))
		return nil, system, &connector.Outage{Err: refusal}
	} else if err != nil {
		return nil, system, explain(err)
	}
	if system, err = pglogrepl.IdentifySystem(ctx, conn); err != nil {
		_ = conn.Close(ctx) // the first error is the one to tell
	}
	return conn, system, explain(err)
}

// connect gives the reader a session, even if there is an error.
func (r *reader) connect(ctx context.Context) error {
	conn, system, err := r.connectForReplication(ctx)
	if err != nil {
		return err
	}
	s := &session{conn: conn, frontend: conn.Frontend(), system: system.SystemID}
	s.life, s.end = context.WithCancelCause(ctx)
	socket := conn.Conn()
	context.AfterFunc(s.life, func() { _ = socket.Close() })
	r.session = s
	var resumes bool
	err = r.ask(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		if s.origin, err = r.describe(ctx, conn); err != nil {
			return err
		}
		if !s.origin.published {
			if s.origin, err = r.publish(ctx, conn, s.origin); err != nil {
				return err
			}
		}
		s.start = position{r.at.lsn, s.origin.fingerprint(s.system)}
		if resumes, err = r.canResume(ctx, conn); resumes || err != nil {
			return err
		}
		return r.dropSlot(ctx, conn)
	})
	if err != nil {
		return err
	}
	if s.needsSnapshot = !resumes; s.needsSnapshot {
		return nil
	}
	r.untold, r.open.repeated = true, r.open.taken
	return r.replicate()
}

// publish makes the source's own publication. Its new edition keeps an older slot from being used.
func (r *reader) publish(ctx context.Context, conn *pgx.Conn, o *origin) (*origin, error) {
	if _, err := conn.Exec(ctx, r.publishing(o)); err != nil {
		return nil, err
	}
	return r.describe(ctx, conn)
}

// canResume reports whether the slot has all changes since the reader's position.
func (r *reader) canResume(ctx context.Context, conn *pgx.Conn) (resumes bool, err error) {
	if r.at.lsn == 0 || r.at != r.session.start || !r.durable {
		return false, nil
	}
	err = conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()
			AND wal_status <> 'lost' AND $2::pg_lsn BETWEEN confirmed_flush_lsn AND pg_current_wal_flush_lsn())`, r.slot, r.at.lsn.String()).Scan(&resumes)
	return resumes, err
}

// replicate asks for the changes from the session's start.
func (r *reader) replicate() error {
	s := r.session
	ctx, cancel := context.WithTimeout(s.life, r.timeout)
	defer cancel()
	err := pglogrepl.StartReplication(ctx, s.conn, r.slot, s.start.lsn, pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names " + quoteText(quoteName(r.publication))},
	})
	if err != nil {
		return err
	}
	r.reach(s.start.lsn)
	s.running.Go(func() { s.end(sql.Guard(func() error { return r.report(s) })) })
	s.running.Go(func() { s.end(sql.Guard(func() error { return r.watch(s) })) })
	return nil
}

// report tells the server how far the slot may advance, also while nobody is reading.
func (r *reader) report(s *session) error {
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for wantsAnswer := byte(1); ; {
		received, durable := r.received.Load(), r.acknowledged.Load()
		if durable < uint64(s.start.lsn) || durable > received {
			durable = 0
		}
		// The library would write through the connection's buffer, which belongs to the reader.
		status := []byte{pglogrepl.StandbyStatusUpdateByteID}
		for _, field := range []uint64{received, durable, durable, uint64(time.Since(postgresEpoch).Microseconds())} {
			status = binary.BigEndian.AppendUint64(status, field)
		}
		message, err := (&pgproto3.CopyData{Data: append(status, wantsAnswer)}).Encode(nil)
		if err == nil {
			_, err = s.conn.Conn().Write(message)
		}
		if err != nil {
			<-s.life.Done() // the reader may yet find the server's reason
			return err
		}
		select {
		case <-r.news:
			wantsAnswer = 0
		case <-ticker.C:
			wantsAnswer = 1
		case <-s.life.Done():
			return nil
		}
	}
}

var postgresEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// watch returns once the table is not what the session took it for. Nothing in the replication
// tells that a table has been dropped or rewritten.
func (r *reader) watch(s *session) error {
	for {
		if !park.For(s.life, watchInterval) {
			return nil
		}
		var o *origin
		err := r.ask(s.life, func(ctx context.Context, conn *pgx.Conn) (err error) {
			o, err = r.describe(ctx, conn)
			return err
		})
		switch {
		case errors.As(err, new(*connector.Outage)):
		case err != nil:
			return err
		case o.fingerprint(s.system) != s.start.fingerprint:
			return errStale
		}
	}
}

func (s *session) close() {
	s.end(nil)
	_ = s.conn.Conn().Close() // at once, so that a new session finds the slot free
	s.running.Wait()
}
