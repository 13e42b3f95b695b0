package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// maxIdle is how many connections to one node are kept for later requests.
const maxIdle = 64

// peers is a node's connections to the others.
type peers struct {
	password string
	mu       sync.Mutex
	// idle is nil once they are closed.
	idle map[string][]idleConn
}

type idleConn struct {
	*pgconn.PgConn
	since time.Time
}

// brokenError says that a request may have reached its node, but the answer is lost.
type brokenError struct{ error }

func newPeers(password string) *peers {
	return &peers{password: password, idle: map[string][]idleConn{}}
}

func (p *peers) ask(ctx context.Context, address string, task int, request []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		conn, err := p.take(ctx, address)
		if dialing, ok := errors.AsType[*net.OpError](err); ok {
			err = dialing // without a line for each try
		}
		if err != nil {
			yield(nil, absent(task, "is on node %s, which cannot be reached: %v", address, err))
			return
		}
		asking, cancel := context.WithCancel(ctx)
		defer cancel()
		binaryFormat, params := []int16{pgtype.BinaryFormatCode}, [][]byte{binary.BigEndian.AppendUint32(nil, uint32(task)), request}
		rows := conn.ExecParams(asking, engine.PeerQuery, params, []uint32{pgtype.Int4OID, pgtype.ByteaOID}, binaryFormat, binaryFormat)
		wanted := true
		for wanted && rows.NextRow() {
			if wanted = yield(slices.Clone(rows.Values()[0]), nil); !wanted {
				cancel()
			}
		}
		_, err = rows.Close()
		if p.giveBack(address, conn); err != nil && wanted {
			yield(nil, errorOf(ctx, err))
		}
	}
}

// errorOf returns an error of the other node as it was there.
func errorOf(ctx context.Context, err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && (e.Severity == "ERROR" && sql.Code(e.Code) != sql.AdminShutdown || sql.Code(e.Code) == sql.CannotConnectNow) {
		return &sql.Error{Code: sql.Code(e.Code), Message: e.Message, Detail: e.Detail, Hint: e.Hint, Constraint: e.ConstraintName}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return &brokenError{err}
}

func (p *peers) take(ctx context.Context, address string) (*pgconn.PgConn, error) {
	for {
		p.mu.Lock()
		idle := p.idle[address]
		if len(idle) == 0 {
			p.mu.Unlock()
			return p.connect(ctx, address)
		}
		conn := idle[len(idle)-1]
		p.idle[address] = idle[:len(idle)-1]
		p.mu.Unlock()
		// A commit on one that the other side has closed would be in doubt for nothing.
		if time.Since(conn.since) < time.Second || conn.Ping(ctx) == nil {
			return conn.PgConn, nil
		}
		hangUp(conn.PgConn)
	}
}

// connect uses TLS if the other node offers it. SCRAM proves to each side that the other has the
// password, and ties that to the TLS session, so the certificate need not be known.
func (p *peers) connect(ctx context.Context, address string) (*pgconn.PgConn, error) {
	settings := "sslmode=prefer&sslrootcert=&sslcert=&sslkey=&sslnegotiation=postgres&require_auth=scram-sha-256&channel_binding=prefer&connect_timeout=5"
	config, err := pgconn.ParseConfig((&url.URL{
		Scheme: "postgres", User: url.UserPassword(engine.PeerUser, p.password), Host: address, Path: "streamsql", RawQuery: settings,
	}).String())
	if err != nil {
		return nil, err
	}
	config.RuntimeParams, config.ValidateConnect = nil, nil // the environment has no say
	return pgconn.ConnectConfig(ctx, config)
}

func (p *peers) giveBack(address string, conn *pgconn.PgConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn.IsClosed() || p.idle == nil || len(p.idle[address]) == maxIdle {
		go hangUp(conn)
		return
	}
	p.idle[address] = append(p.idle[address], idleConn{conn, time.Now()})
}

// closeIdle closes the connections that have not been used for some time.
func (p *peers) closeIdle(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for address, idle := range p.idle {
		for len(idle) > 0 && time.Since(idle[0].since) >= d {
			go hangUp(idle[0].PgConn)
			idle = idle[1:]
		}
		if p.idle[address] = idle; len(idle) == 0 {
			delete(p.idle, address)
		}
	}
}

func (p *peers) close() {
	p.closeIdle(0)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = nil
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // nothing is under way
}
