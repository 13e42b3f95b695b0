//go:build integration && linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/park"
)

// The readers and writers alone are 200 connections.
const soakReaders, soakWriters, soakSubscribers = 190, 10, 20

// soakClients are all that connects to the server. They come back when it does.
type soakClients struct {
	*soak
	reads, writes, subscriptions, changes, views atomic.Int64
}

func (c *soakClients) run(ctx context.Context) {
	var running sync.WaitGroup
	start := func(n int, pause time.Duration, client func(int) func(context.Context, *pgconn.PgConn) error) {
		for i := range n {
			running.Go(func() { c.repeat(ctx, pause, client(i)) })
		}
	}
	start(soakReaders, time.Second, c.reader)
	start(soakWriters, 200*time.Millisecond, c.writer)
	start(soakSubscribers, time.Second, c.subscriber)
	start(1, 2*time.Second, c.definer)
	running.Wait()
}

// wrongAnswer is a failure that no crash can explain.
type wrongAnswer struct{ error }

func wrong(format string, args ...any) error { return wrongAnswer{fmt.Errorf(format, args...)} }

// repeat does something again and again, on one connection for as long as that lasts.
func (c *soakClients) repeat(ctx context.Context, pause time.Duration, act func(context.Context, *pgconn.PgConn) error) {
	for park.For(ctx, pause/2+rand.N(pause)) {
		life := c.lives.Load()
		conn, err := pgconn.Connect(ctx, "postgres://streamsql@"+c.address+"?sslmode=disable")
		for err == nil && !conn.IsClosed() && ctx.Err() == nil {
			if err = act(ctx, conn); err == nil && !conn.IsClosed() {
				park.For(ctx, pause/2+rand.N(pause))
			}
		}
		if conn != nil {
			_ = conn.Close(ctx) // it may be broken
		}
		wasKilled := life%2 == 0 || c.lives.Load() != life
		if errors.As(err, new(wrongAnswer)) || err != nil && ctx.Err() == nil && !wasKilled {
			c.t.Errorf("after %v: %v", time.Since(c.began), err)
			return
		}
	}
}

// number returns the only value of the last of some statements.
func number(ctx context.Context, conn *pgconn.PgConn, format string, args ...any) (int64, error) {
	results, err := conn.Exec(ctx, fmt.Sprintf(format, args...)).ReadAll()
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(results[len(results)-1].Rows[0][0]), 10, 64)
}

// reader checks that a view never goes back in time.
func (c *soakClients) reader(shop int) func(context.Context, *pgconn.PgConn) error {
	var seen int64
	return func(ctx context.Context, conn *pgconn.PgConn) error {
		n, err := number(ctx, conn, `SELECT coalesce(sum(n), 0) FROM by_shop WHERE shop = %d`, shop)
		if err != nil {
			return err
		} else if n < seen {
			return wrong("shop %d has %d events, and had %d", shop, n, seen)
		}
		seen = n
		c.reads.Add(1)
		return nil
	}
}

// writer checks that each acknowledged write counts once, and one that was cut off at most once.
func (c *soakClients) writer(id int) func(context.Context, *pgconn.PgConn) error {
	var least, most int64
	return func(ctx context.Context, conn *pgconn.PgConn) error {
		most++
		if err := conn.Exec(ctx, fmt.Sprintf(`INSERT INTO beats VALUES (%d)`, id)).Close(); err != nil {
			return err
		}
		least++
		n, err := number(ctx, conn, `SELECT n FROM by_writer WHERE writer = %d`, id)
		if err != nil {
			return err
		} else if n < least || n > most {
			return wrong("writer %d has %d rows, and not %d to %d", id, n, least, most)
		}
		least, most = n, n
		c.writes.Add(1)
		return nil
	}
}

// subscriber follows a query for some seconds, and then hangs up. The first column is a key, and so a
// change that is lost or repeated shows at the next.
func (c *soakClients) subscriber(id int) func(context.Context, *pgconn.PgConn) error {
	queries := []string{
		`SELECT * FROM by_region`, `SELECT * FROM by_shop ORDER BY n DESC LIMIT 10`, `SELECT * FROM by_shop WHERE shop % 100 = 0`,
		`SELECT shop, sum(n) FROM seconds WHERE shop < 20 GROUP BY shop`, `SELECT writer, count(*) FROM beats GROUP BY writer`,
	}
	return func(ctx context.Context, conn *pgconn.PgConn) error {
		following, cancel := context.WithTimeout(ctx, rand.N(10*time.Second))
		defer cancel()
		query, has := queries[id%len(queries)], map[string]string{}
		defer c.subscriptions.Add(1)
		changes := conn.ExecParams(following, query+` EMIT CHANGES`, nil, nil, nil, nil)
		for changes.NextRow() {
			c.changes.Add(1)
			values := changes.Values()
			op, key, row := string(values[0]), string(values[1]), string(bytes.Join(values[1:], []byte(" ")))
			switch {
			case op == "+" && has[key] == "":
				has[key] = row
			case op == "-" && has[key] == row:
				delete(has, key)
			default:
				return wrong("%s gives %s%s after %q", query, op, row, has[key])
			}
		}
		if _, err := changes.Close(); following.Err() == nil {
			return fmt.Errorf("%s has ended: %w", query, err)
		}
		return nil
	}
}

// definer creates views and drops them. One on a view has to agree with it at once, and one on the topic
// starts from its beginning.
func (c *soakClients) definer(int) func(context.Context, *pgconn.PgConn) error {
	return func(ctx context.Context, conn *pgconn.PgConn) error {
		const everyRound, everyTenth = `CREATE VIEW passing AS SELECT shop %% %d AS part, sum(n) AS n FROM by_shop GROUP BY 1`,
			`CREATE VIEW from_start AS SELECT shop, max(amount) FROM events GROUP BY shop`
		round := c.views.Add(1)
		statements := []string{`DROP VIEW IF EXISTS passing`, fmt.Sprintf(everyRound, 1+round%500)}
		if round%10 == 0 {
			statements = append(statements, `DROP VIEW IF EXISTS from_start`, everyTenth)
		}
		for _, statement := range statements {
			if err := conn.Exec(ctx, statement).Close(); err != nil {
				return fmt.Errorf("%s: %w", statement, err)
			}
		}
		gap, err := number(ctx, conn, `SELECT coalesce((SELECT sum(n) FROM passing) - (SELECT sum(n) FROM by_shop), 0)`)
		if gap != 0 {
			return wrong("a new view is %d events off the one that it reads", gap)
		}
		return err
	}
}
