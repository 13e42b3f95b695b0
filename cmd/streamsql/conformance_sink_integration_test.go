//go:build integration && linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// sinkRig is an outside system that is written to, and empty at first.
type sinkRig struct {
	// options go in WITH (...).
	options string
	// keyed says that it keeps a row for each id. It then gets updates and deletions too.
	keyed bool
	// read returns what its consumers see, in any order and each row as often as they do.
	read func() ([]event, error)
	// poison is the SQL for a note that it refuses, if there is one.
	poison string
	// down takes the system out of reach, and up brings it back with all that it had.
	down, up func()
}

// conformSink runs the suite on a sink. Each case gets a rig of its own.
func conformSink(t *testing.T, newRig func(*testing.T) sinkRig) {
	for _, c := range []struct {
		name string
		run  func(*sinkTrial)
	}{
		{"crash", (*sinkTrial).resumesAfterCrashes},
		{"outage", (*sinkTrial).outlastsAnOutage},
		{"back-pressure", (*sinkTrial).holdsUpItsInput},
		{"poison", (*sinkTrial).getsPastPoison},
		{"shutdown", (*sinkTrial).stopsCleanly},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(&sinkTrial{sinkRig: newRig(t), trial: newTrial(t)}) })
	}
}

// sinkTrial makes events of the numbers from 0, in the stream numbers.
type sinkTrial struct {
	*trial
	sinkRig
	// numbers is how many there are, or will be.
	numbers int64
}

// A keyed rig gets the last number and the count of each remainder, unless that count is a multiple of three.
const remainders = 997

// create makes the sink. Note is an expression of id, and of the note that it usually has.
func (c *sinkTrial) create(note, moreOptions string) {
	rows := fmt.Sprintf(`SELECT n AS id, %s || n AS note, CAST(n %% 100 AS INT) AS qty FROM numbers`, awkwardInSQL)
	if c.keyed {
		rows = fmt.Sprintf(`SELECT n %% %d AS id, %s || max(n) AS note, CAST(count(*) AS INT) AS qty FROM numbers
			GROUP BY 1 HAVING count(*) %% 3 <> 0`, remainders, awkwardInSQL)
	}
	c.ask(`CREATE SINK out WITH (%s %s) AS SELECT id, %s AS note, qty FROM (%s) e`, c.options, moreOptions, note, rows)
}

func (c *sinkTrial) wanted() (events []event) {
	for n := range c.numbers {
		if count := n/remainders + 1; !c.keyed {
			events = append(events, event{n, fmt.Sprint(awkward, n), int32(n % 100)})
		} else if n+remainders >= c.numbers && count%3 != 0 {
			events = append(events, event{n % remainders, fmt.Sprint(awkward, n), int32(count)})
		}
	}
	return events
}

// generate makes a stream that has all of its numbers from the start.
func (c *sinkTrial) generate(numbers int64, moreOptions string) {
	c.numbers = numbers
	c.ask(`CREATE STREAM numbers (n BIGINT METADATA FROM 'offset') WITH (connector = 'generator', rows = %d %s)`, numbers, moreOptions)
}

func (c *sinkTrial) insert(n int64) {
	c.ask(`INSERT INTO numbers SELECT generate_series(%d, %d)`, c.numbers, c.numbers+n-1)
	c.numbers += n
}

// compare checks that the target has each row once, but for those with some ids.
func (c *sinkTrial) compare(without ...int64) error {
	got, err := c.read()
	if err != nil {
		return err
	}
	want := slices.DeleteFunc(c.wanted(), func(e event) bool { return slices.Contains(without, e.ID) })
	for _, events := range [][]event{got, want} {
		slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.ID, b.ID) })
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("row %d of %d is %.80q, want %q of %d", i, len(got), fmt.Sprint(got[i]), fmt.Sprint(want[i]), len(want))
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("the target has %d rows, want %d", len(got), len(want))
	}
	return nil
}

// expectAll waits for the target, which may show what is committed only later.
func (c *sinkTrial) expectAll(without ...int64) {
	c.t.Helper()
	c.expect(`FLUSH`, "")
	kafkatest.Eventually(c.t, "the rows", func(context.Context) error { return c.compare(without...) })
}

const sinkIsRetrying = `SELECT status = 'retrying' AND last_error <> '' FROM streamsql.sinks`

func (c *sinkTrial) resumesAfterCrashes() {
	c.generate(40*remainders+500, ", max_rate = 1000")
	c.create("note", "")
	c.crashRepeatedly(`SELECT rows_out FROM streamsql.sinks`)
	c.ask(`ALTER STREAM numbers SET (max_rate = 100000000)`)
	c.expect(`SELECT max(CAST(position AS INT)) > 10000 FROM streamsql.sources`, "t")
	c.crash()
	c.expectAll()
}

func (c *sinkTrial) outlastsAnOutage() {
	c.ask(`CREATE STREAM numbers (n BIGINT)`)
	c.create("note", "")
	for _, restarts := range []bool{false, true} {
		c.insert(700)
		c.expectAll()
		c.insert(700)
		c.down()
		c.insert(700)
		if c.expect(sinkIsRetrying, "t"); restarts {
			c.crash()
			c.insert(700)
			c.expect(sinkIsRetrying, "t")
		}
		c.up()
	}
	c.expectAll()
	c.expect(`SELECT status, pending_rows FROM streamsql.sinks`, "running 0")
}

func (c *sinkTrial) holdsUpItsInput() {
	c.generate(40*remainders+500, "")
	c.ask(`PAUSE STREAM numbers`)
	c.create("note", ", outbox_size = '128KiB', batch_rows = 500")
	c.down()
	c.ask(`RESUME STREAM numbers`)
	c.expect(sinkIsRetrying, "t")
	pending := c.settled(0, func() int64 { return c.number(`SELECT pending_rows FROM streamsql.sinks`) })
	if pending == 0 || pending > c.numbers/4 {
		c.t.Errorf("%d rows of %d wait in a small outbox", pending, c.numbers)
	}
	c.up()
	c.expectAll()
}

func (c *sinkTrial) getsPastPoison() {
	note, without, kinds := `CASE WHEN id = 7 THEN CAST(1 / (id - 7) AS TEXT) ELSE note END`, []int64{7}, "expression 1"
	if c.poison != "" {
		note = fmt.Sprintf(`CASE WHEN id IN (8, 500) THEN %s ELSE %s END`, c.poison, note)
		without, kinds = append(without, 8, 500), kinds+"\nsink 2"
	}
	c.ask(`CREATE STREAM numbers (n BIGINT)`)
	c.create(note, "")
	for range 2 {
		c.insert(remainders / 3 * 2)
		c.expectAll(without...)
		c.expect(`SELECT kind, count(*) FROM streamsql.rejects WHERE object = 'out' AND reason <> '' GROUP BY 1 ORDER BY 1`, kinds)
		c.crash()
		if c.keyed {
			break // more numbers would poison the same keys again
		}
	}
	c.expectAll(without...)
}

func (c *sinkTrial) stopsCleanly() {
	c.ask(`CREATE STREAM numbers (n BIGINT)`)
	c.create("note", "")
	c.insert(1500)
	c.stop()
	if err := c.compare(); err != nil {
		c.t.Fatalf("after a clean stop: %v", err)
	}
	c.start()
	c.down()
	c.insert(1000)
	c.expect(sinkIsRetrying, "t")
	c.stop()
	c.up()
	c.start()
	c.insert(1000)
	c.expectAll()
	c.ask(`DROP SINK out`)
	if c.stop(); c.compare() != nil {
		c.t.Errorf("after DROP: %v", c.compare())
	}
}
