package streamsql

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// link is the connection of one table to the bank.
type link struct {
	// One that is down fails. One that is shaky does for a second after each chunk.
	down, shaky atomic.Bool
	// These delay the next chunk, and the next acknowledgement, which is part of a commit.
	slowChunk, slowCommit atomic.Bool
}

// longWhile is well over the time for which tables wait for one that is out of reach.
const longWhile = 20 * time.Second

func delayOnce(ctx context.Context, slow *atomic.Bool) {
	if slow.Swap(false) {
		select {
		case <-time.After(longWhile):
		case <-ctx.Done():
		}
	}
}

// linkedTable is a bankTable behind a link.
type linkedTable struct {
	*bankTable
	*link
	lastChunk time.Time
}

func (t *linkedTable) Open(ctx context.Context, r connector.Reading) (connector.Reader, error) {
	reader, err := t.bankTable.Open(ctx, r)
	return &linkedTable{bankTable: reader.(*bankTable), link: t.link}, err
}

func (t *linkedTable) Next(ctx context.Context, partition int) (connector.Chunk, error) {
	delayOnce(ctx, &t.slowChunk)
	if t.down.Load() || t.shaky.Load() && time.Since(t.lastChunk) < time.Second {
		return connector.Chunk{}, &connector.Outage{Err: errors.New("the link is broken")}
	}
	defer func() { t.lastChunk = time.Now() }()
	return t.bankTable.Next(ctx, partition)
}

func (t *linkedTable) Acknowledge(ctx context.Context, _ map[string]connector.Position) error {
	delayOnce(ctx, &t.slowCommit)
	return nil
}

// linkedBank is followed by the tables a, b and c. Each has one row, whose n is the commit that it shows.
type linkedBank struct {
	*bank
	t       *testing.T
	db      *DB
	a, b, c link
}

// withLinkedBank runs a test on a fake clock. The options are added to those of b.
func withLinkedBank(t *testing.T, options string, test func(*linkedBank)) {
	synctest.Test(t, func(t *testing.T) {
		l := &linkedBank{bank: &bank{grown: make(chan struct{})}, t: t}
		l.commitUpTo(1)
		links := map[string]*link{"a": &l.a, "b": &l.b, "c": &l.c}
		config := engine.Config{Connectors: []connector.Connector{{Name: "bank", NewSource: func(c connector.SourceConfig) (connector.Source, error) {
			return &linkedTable{bankTable: &bankTable{bank: l.bank, config: c}, link: links[c.Name]}, nil
		}}}}
		config.Tuning = exec.DefaultTuning(1) // a second decoder would wait on a mutex, which stops the clock
		l.db = openTest(t, config)
		mustExec(t, l.db, `
			CREATE TABLE a (id BIGINT PRIMARY KEY, n BIGINT) WITH (connector = 'bank');
			CREATE TABLE b (LIKE a INCLUDING ALL) WITH (connector = 'bank'`+options+`);
			CREATE TABLE c (LIKE a INCLUDING ALL) WITH (connector = 'bank'); FLUSH`)
		synctest.Wait()
		test(l)
	})
}

func (l *linkedBank) commitUpTo(last int) {
	for n := len(l.commits) + 1; n <= last; n++ {
		row := []posting{{weight: 1, n: int64(n)}}
		l.commit(map[string][]posting{"a": row, "b": row, "c": row})
	}
}

// staysLevel lets some time pass, in which a and b have to show the same commit.
func (l *linkedBank) staysLevel(d time.Duration) {
	l.t.Helper()
	const step = 250 * time.Millisecond
	for ; d > 0 && !l.t.Failed(); d -= step {
		time.Sleep(step)
		expectRows(l.t, l.db, `SELECT a.n, b.n FROM a, b WHERE a.n <> b.n`)
	}
}

func TestTablesWaitForOneThatKeepsComingBack(t *testing.T) {
	withLinkedBank(t, "", func(l *linkedBank) {
		l.b.shaky.Store(true)
		l.commitUpTo(1000)
		l.staysLevel(longWhile)
		expectRows(l.t, l.db, `SELECT n BETWEEN 20 AND 999 FROM a`, "t")
	})
}

func TestTablesPassOverOneThatGetsNoFurther(t *testing.T) {
	withLinkedBank(t, "", func(l *linkedBank) {
		l.b.down.Store(true)
		l.commitUpTo(1000)
		l.staysLevel(4 * time.Second)
		time.Sleep(2 * time.Second)
		expectRows(l.t, l.db, `SELECT a.n = 1000, b.n < 1000, c.n = 1000 FROM a, b, c`, "t t t")

		l.b.down.Store(false)
		mustExec(l.t, l.db, `FLUSH`)
		expectRows(l.t, l.db, `SELECT n FROM b`, "1000")
	})
}

func TestPassingOverOneTableKeepsTheOthersLevel(t *testing.T) {
	withLinkedBank(t, "", func(l *linkedBank) {
		l.b.shaky.Store(true)
		l.c.down.Store(true)
		l.commitUpTo(1000)
		l.staysLevel(longWhile)
		expectRows(l.t, l.db, `SELECT a.n > c.n FROM a, c`, "t")
	})
}

func TestTableThatWaitsForAnotherIsNotPassedOver(t *testing.T) {
	// With a max_rate, b reads only a few records ahead.
	withLinkedBank(t, ", max_rate = 100", func(l *linkedBank) {
		l.a.slowChunk.Store(true)
		l.b.shaky.Store(true)
		l.commitUpTo(1000)
		l.staysLevel(2 * longWhile)
		expectRows(l.t, l.db, `SELECT n > 20 FROM a`, "t")
	})
}

func TestTableThatWaitsForACommitIsNotPassedOver(t *testing.T) {
	withLinkedBank(t, "", func(l *linkedBank) {
		l.b.shaky.Store(true)
		l.commitUpTo(1000)
		l.staysLevel(3 * time.Second)
		l.a.slowCommit.Store(true)
		l.staysLevel(2 * longWhile)
		expectRows(l.t, l.db, `SELECT n > 20 FROM a`, "t")
	})
}
