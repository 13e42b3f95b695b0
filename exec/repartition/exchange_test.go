package repartition

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

type oneStream struct{ relation *planner.Relation }

func (c *oneStream) Relation(sql.Name) (*planner.Relation, error) { return c.relation, nil }

// distribute cuts a query of the stream s for some tasks.
func distribute(t *testing.T, tasks int, query string) *planner.Distribution {
	catalog := new(oneStream)
	c := &planner.Context{Catalog: catalog, Zone: time.UTC}
	var plan *planner.Plan
	for parsed, err := range sql.Statements(`CREATE STREAM s (k BIGINT, text TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts);` + query) {
		if create, ok := parsed.Statement.(*sql.CreateRelation); ok {
			d, _ := c.Define(create)
			catalog.relation = &d.Relation
		} else if plan, _ = c.Continuous(parsed.Statement.(*sql.Query), planner.Options{}); err != nil || plan == nil {
			t.Fatal(query, err)
		}
	}
	everywhere := func(*planner.Relation) planner.Placement { return planner.Placement{Spread: true, Scales: true} }
	return plan.Distribute(planner.Cluster{Tasks: tasks, Placement: everywhere})
}

func textColumn(t sql.Type, texts ...string) *vector.Vector {
	column := vector.MakeBytes(len(texts), 0)
	for _, text := range texts {
		column.Append([]byte(text))
	}
	return vector.OfBytes(t, column, nil)
}

// receiving is a Receiver of rows that start with a text, and what it has passed on.
type receiving struct {
	*Receiver
	texts    map[string]int
	progress operator.Progress
}

func newReceiving(t *testing.T, senders int) *receiving {
	plan, _ := distribute(t, senders, `SELECT text, count(*) FROM s GROUP BY text`).Last.Root.(*planner.Aggregate)
	r := &receiving{texts: map[string]int{}}
	out := operator.Output{Stats: &operator.Stats{Workers: make([]operator.Counters, 1)}, Next: tap{r}}
	r.Receiver = NewReceiver(out, plan.Input.(*planner.Receive), state.NewSet(1, 0))
	return r
}

type tap struct{ *receiving }

func (r tap) Push(_ *operator.Worker, b *vector.Batch) {
	b = b.Dense()
	for row, texts := 0, b.Columns[0].Bytes(); row < b.Len; row++ {
		r.texts[string(texts.At(row))]++
	}
}

func (r tap) Finish(_ *operator.Step, p operator.Progress) { r.progress = p }

func (r *receiving) step(records ...string) error {
	for more := true; more; records = nil {
		s := operator.NewStep(1, 1024)
		if len(records) > 0 {
			r.Push(s.Workers[0], vector.NewBatch([]*vector.Vector{textColumn(sql.Bytea.Type(), records...)}, len(records)))
		}
		if r.Finish(s, operator.Progress{}); s.Err != nil {
			return s.Err
		}
		more = s.Unfinished
	}
	return nil
}

// sending is one run of a sender.
type sending struct {
	*Outlet
	attempt Attempt
	records []string
}

func newSending(sender int, epoch int64) *sending {
	s := &sending{attempt: Attempt{Epoch: epoch}}
	s.Outlet = NewOutlet(NewCodec([]sql.Type{sql.Text.Type()}), sender, func(record []byte) { s.records = append(s.records, string(record)) })
	return s
}

// commit returns the records for some rows. Its watermark is its step.
func (s *sending) commit(step int, texts ...string) []string {
	s.attempt.Number, s.records = s.attempt.Number+1, nil
	s.Begin(s.attempt)
	s.Write(vector.NewBatch([]*vector.Vector{textColumn(sql.Text.Type(), texts...)}, len(texts)))
	s.Commit(uint64(step), operator.Progress{Watermarks: []int64{int64(step)}})
	return s.records
}

// faultyLog returns a sender's records as a log may have them: with commits that are cut short and
// tried again, repeats, and the late records of runs that were taken over.
func faultyLog(r *rand.Rand, sender, steps int, sent map[string]int) (log []string) {
	run := newSending(sender, 0)
	for step := 1; step <= steps; step++ {
		texts := make([]string, r.IntN(4))
		for i := range texts {
			texts[i] = fmt.Sprint(sender, step, i, strings.Repeat("x", []int{0, 0, 0, 400_000, 1_700_000}[r.IntN(5)]))
			sent[texts[i]]++
		}
		var late []string
		for r.IntN(3) == 0 {
			records := run.commit(step, texts...)
			cut := r.IntN(len(records) + 1)
			log, late, run = append(log, records[:cut]...), append(late, records[cut:]...), newSending(sender, run.attempt.Epoch+1)
		}
		for _, record := range run.commit(step, texts...) {
			n := r.IntN(len(late) + 1)
			log, late = append(append(log, late[:n]...), slices.Repeat([]string{record}, 1+r.IntN(5)/4)...), late[n:]
		}
		log = append(log, late...)
	}
	return log
}

func TestEachRowArrivesOnce(t *testing.T) {
	const senders, steps = 3, 8
	for seed := range 12 {
		r, sent, receiver := rand.New(rand.NewPCG(uint64(seed), 1)), map[string]int{}, newReceiving(t, senders)
		var logs [][]string
		for sender := range senders {
			logs = append(logs, faultyLog(r, sender, steps, sent))
		}
		for ; len(logs) > 0; logs = slices.DeleteFunc(logs, func(log []string) bool { return len(log) == 0 }) {
			log := &logs[r.IntN(len(logs))]
			n := 1 + r.IntN(min(5, len(*log)))
			if err := receiver.step((*log)[:n]...); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			*log = (*log)[n:]
			for text := range sent {
				var sender, step int64
				if _, _ = fmt.Sscan(text[:3], &sender, &step); step <= receiver.progress.At(0) && receiver.texts[text] == 0 {
					t.Fatalf("seed %d: the watermark %d is ahead of row %.9s", seed, receiver.progress.At(0), text)
				}
			}
		}
		if !maps.Equal(receiver.texts, sent) || receiver.progress.At(0) != steps {
			t.Fatalf("seed %d: %d of %d rows have come, up to %v", seed, len(receiver.texts), len(sent), receiver.progress)
		}
	}
}

func TestALostCommitIsAnError(t *testing.T) {
	sender, receiver := newSending(0, 0), newReceiving(t, 1)
	first, _, third := sender.commit(1, "a"), sender.commit(2, "b"), sender.commit(3, "c")
	if err := receiver.step(append(first, third...)...); err == nil || !strings.Contains(err.Error(), "have lost records of sender 0") {
		t.Fatal(err)
	}
}

func TestDamagedRecordsAreErrors(t *testing.T) {
	record := newSending(0, 0).commit(1, "a")[0]
	for _, damaged := range []string{"", "text", record[:len(record)-1], newSending(5, 0).commit(1, "a")[0]} {
		if err := newReceiving(t, 1).step(damaged); err == nil {
			t.Errorf("%q is taken", damaged)
		}
	}
}

func TestAHotKeyLeavesReceiversEven(t *testing.T) {
	const tasks, rows = 12, 100_000
	r, keys := rand.New(rand.NewPCG(1, 1)), make([]int64, rows)
	for i := range keys {
		if r.IntN(10) == 0 {
			keys[i] = r.Int64()
		}
	}
	bytes, all := make([]int, tasks), 0
	s := NewSender(distribute(t, tasks, `SELECT k, count(*) FROM s GROUP BY k`).Stages[0].Sends[0], 0, tasks, func(to int, record []byte) {
		bytes[to], all = bytes[to]+len(record), all+len(record)
	})
	s.Write(vector.NewBatch([]*vector.Vector{vector.Of(bigInt, keys, nil)}, rows))
	if s.Commit(1, operator.Progress{}); float64(slices.Max(bytes)) > 1.25*float64(all)/tasks {
		t.Errorf("the receivers get %v bytes", bytes)
	}
}

func TestRowsWaitForTheirWindow(t *testing.T) {
	const minute = 60_000_000
	send := distribute(t, 2, `SELECT count(*) FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY window_end`).Stages[0].Sends[0]
	s := NewSender(send, 0, 2, func(int, []byte) {})
	at := func(watermark int64) operator.Progress { return operator.Progress{Watermarks: []int64{watermark}} }
	s.Commit(1, at(minute))
	s.Write(vector.NewBatch([]*vector.Vector{vector.Of(sql.Timestamp.Type(), []int64{2 * minute}, nil)}, 1))
	if s.IsUrgent(at(2*minute-1)) || !s.IsUrgent(at(2*minute)) || !s.IsUrgent(operator.Progress{Ended: true}) {
		t.Error("only the end of a window is urgent")
	}
}
