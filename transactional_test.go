package streamsql

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
)

// bank is a database outside, whose tables have the columns id and n. Its commits count from 1.
type bank struct {
	mu      sync.Mutex
	commits []map[string][]posting
	grown   chan struct{}
	// acknowledged and dropped are by table.
	acknowledged map[string]connector.Position
	dropped      []string
	// gate, if there is one, has to give before each chunk.
	gate chan struct{}
}

type posting struct {
	weight, id, n int64
	unchanged     bool
}

func (b *bank) commit(tables map[string][]posting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.commits = append(b.commits, tables)
	close(b.grown)
	b.grown = make(chan struct{})
}

func (b *bank) connectors() []connector.Connector {
	return []connector.Connector{{Name: "bank", NewSource: func(c connector.SourceConfig) (connector.Source, error) {
		return &bankTable{bank: b, config: c}, nil
	}}}
}

// bankTable is a source, and a copy of it a reader.
type bankTable struct {
	*bank
	config connector.SourceConfig
	random *rand.Rand
	// It has given so many whole commits, and so many records of the next.
	given, records int
}

func (*bankTable) Bounded() bool    { return false }
func (*bankTable) Timeline() string { return "bank" }
func (*bankTable) Close() error     { return nil }

func (*bankTable) Partitions() []connector.Partition { return []connector.Partition{{Name: "log"}} }

func (t *bankTable) Ends(context.Context) (map[string]int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return map[string]int64{"log": int64(len(t.commits))}, nil
}

func (t *bankTable) Acknowledge(_ context.Context, at map[string]connector.Position) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.acknowledged[t.config.Name] = at["log"]
	return nil
}

func (t *bankTable) Drop(context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropped = append(t.dropped, t.config.Name)
	return nil
}

func (t *bankTable) Open(_ context.Context, r connector.Reading) (connector.Reader, error) {
	given, _ := strconv.Atoi(string(r.From["log"]))
	return &bankTable{bank: t.bank, config: t.config, given: given, random: rand.New(rand.NewPCG(uint64(given), uint64(t.config.Name[0])))}, nil
}

// Next cuts chunks anywhere.
func (t *bankTable) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	if t.gate != nil {
		select {
		case <-t.gate:
		case <-ctx.Done():
			return connector.Chunk{}, ctx.Err()
		}
	}
	t.mu.Lock()
	commits, grown := t.commits, t.grown
	t.mu.Unlock()
	var postings []posting
	ends := []int{t.given}
	switch {
	case t.given == len(commits):
		select {
		case <-grown:
		case <-ctx.Done():
			return connector.Chunk{}, ctx.Err()
		}
	case len(commits[t.given][t.config.Name]) == 0:
		t.given, ends[0] = t.given+1, t.given+1
	default:
		for range 1 + t.random.IntN(12) {
			if t.given == len(commits) || len(commits[t.given][t.config.Name]) == 0 {
				break
			}
			all := commits[t.given][t.config.Name]
			postings, ends = append(postings, all[t.records]), append(ends, 0)
			if t.records++; t.records == len(all) {
				t.given, t.records, ends[len(ends)-1] = t.given+1, 0, t.given+1
			}
		}
	}
	return connector.Chunk{
		CaughtUp: t.given == len(commits),
		Decode:   func() (connector.Records, error) { return postingRecords(t.config.Schema, postings), nil },
		After: func(n int) (connector.Position, int64) {
			if ends[n] == 0 {
				return "", 0
			}
			return connector.Position(strconv.Itoa(ends[n])), int64(ends[n])
		},
	}, nil
}

func postingRecords(schema *arrow.Schema, postings []posting) connector.Records {
	b, out := array.NewRecordBuilder(memory.DefaultAllocator, schema), connector.Records{Weights: []int64{}}
	for row, p := range postings {
		b.Field(0).(*array.Int64Builder).Append(p.id)
		b.Field(1).(*array.Int64Builder).AppendValues([]int64{p.n}, []bool{!p.unchanged})
		if out.Weights = append(out.Weights, p.weight); p.unchanged {
			out.Faults = append(out.Faults, connector.Fault{Row: row, Column: 1, Err: connector.ErrUnchanged})
		}
	}
	out.Batch = b.NewRecordBatch()
	return out
}

// shuffleMoney commits a transaction that leaves the sum of all accounts as it is.
func (b *bank) shuffleMoney(r *rand.Rand, accounts map[string][]posting) {
	changes := map[string][]posting{}
	for range 1 + r.IntN(6) {
		name := []string{"a", "b"}[r.IntN(2)]
		switch account := &accounts[name][r.IntN(len(accounts[name]))]; r.IntN(8) {
		case 0:
			changes[name] = slices.Concat(changes[name], []posting{{weight: connector.Truncate}}, accounts[name])
		case 1, 2:
			changes[name] = append(changes[name], posting{weight: -1, id: account.id}, posting{weight: 1, id: account.id + 100, unchanged: true})
			account.id += 100
		default:
			otherName := []string{"a", "b"}[r.IntN(2)]
			other, amount := &accounts[otherName][r.IntN(len(accounts[otherName]))], r.Int64N(50)
			account.n -= amount
			changes[name] = append(changes[name], *account)
			other.n += amount
			changes[otherName] = append(changes[otherName], *other)
		}
	}
	b.commit(changes)
}

func TestTransactionsOfASourceAreNeverHalfVisible(t *testing.T) {
	r, b := rand.New(rand.NewPCG(8, 8)), &bank{grown: make(chan struct{}), acknowledged: map[string]connector.Position{}}
	accounts := map[string][]posting{}
	for id := range int64(10) {
		name := []string{"a", "b"}[id%2]
		accounts[name] = append(accounts[name], posting{weight: 1, id: id, n: 100})
	}
	b.commit(map[string][]posting{"a": slices.Clone(accounts["a"]), "b": slices.Clone(accounts["b"])})
	config := engine.Config{DataDir: t.TempDir(), Connectors: b.connectors()}
	db := openTest(t, config)
	mustExec(t, db, `
		CREATE TABLE a (id BIGINT PRIMARY KEY, n BIGINT NOT NULL, twice BIGINT NOT NULL AS (2 * n)) WITH (connector = 'bank');
		CREATE TABLE b (LIKE a INCLUDING ALL) WITH (connector = 'bank');
		CREATE VIEW total AS SELECT sum(twice) FROM (TABLE a UNION ALL TABLE b) AS accounts; FLUSH`)
	for round := range 6 {
		for range 300 {
			if b.shuffleMoney(r, accounts); r.IntN(10) == 0 {
				expectRows(t, db, `TABLE total`, "2000")
			}
		}
		if round%2 == 0 {
			if err := db.Close(); err != nil {
				t.Fatal(err)
			}
			db = openTest(t, config)
		}
		mustExec(t, db, `FLUSH`)
		for name, rows := range accounts {
			var want []string
			for _, p := range slices.SortedFunc(slices.Values(rows), func(a, b posting) int { return int(a.id - b.id) }) {
				want = append(want, fmt.Sprintf("%d %d %d", p.id, p.n, 2*p.n))
			}
			expectRows(t, db, `SELECT concat_ws(' ', id, n, twice) FROM `+name+` ORDER BY id`, want...)
		}
	}
	expectRows(t, db, `SELECT count(*) FROM streamsql.rejects`, "0")

	// A table that is paused holds up no other.
	mustExec(t, db, `PAUSE TABLE a`)
	b.commit(map[string][]posting{"a": {{weight: connector.Truncate}}, "b": {{weight: connector.Truncate}}})
	mustExec(t, db, `FLUSH`)
	expectRows(t, db, `SELECT (SELECT count(*) FROM a) * 10 + count(*) FROM b`, "50")
	mustExec(t, db, `DROP TABLE b CASCADE`)
	if got := fmt.Sprint(b.acknowledged, b.dropped); got != "map[a:1801 b:1802] [b]" {
		t.Errorf("the bank has been told %s", got)
	}
}
