package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/connector"
)

// trial is one schedule of events, run on a new database.
type trial struct {
	*suite
	schedule
	keys   int64
	target time.Duration
	// batchRows is 0 for the adaptive size.
	batchRows   int
	memoryLimit int64
	// views has statements to run with the one that makes the measured view.
	views string
	// beside, if not nil, runs from the start. Verify checks what it or the views have done.
	beside func(context.Context, *run) error
	verify func(context.Context, *run) error
}

// run is a trial under way, and then its outcome.
type run struct {
	trial
	db    *streamsql.DB
	topic *topic
	// included is how many events the subscriber's answer has.
	included atomic.Int64

	// These are complete once it is over. Results that came after the deadline are left out.
	timeline    timeline
	checkpoints int
}

const totals = `SELECT user_id, count(*) AS n, sum(amount)::BIGINT AS spent FROM purchases GROUP BY user_id`

// options returns those of the trial's views.
func (t trial) options() string {
	options := fmt.Sprintf("latency_target = '%dms'", t.target.Milliseconds())
	if t.batchRows > 0 {
		options += fmt.Sprint(", batch_rows = ", t.batchRows)
	}
	return options
}

// open returns a database in a new folder, and what removes both.
func (s *suite) open(ctx context.Context, o streamsql.Options) (db *streamsql.DB, remove func() error, err error) {
	runtime.GC() // what the trial before has left
	if o.DataDir, err = os.MkdirTemp(s.folder, "streamsql-latency-"); err != nil {
		return nil, nil, err
	}
	if db, err = streamsql.Open(ctx, o); err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(o.DataDir))
	}
	return db, func() error { return errors.Join(db.Close(), os.RemoveAll(o.DataDir)) }, nil
}

func (t trial) run(ctx context.Context) (_ *run, err error) {
	r := &run{trial: t, topic: newTopic(t.schedule, t.keys), timeline: timeline{schedule: t.schedule}}
	db, remove, err := t.open(ctx, streamsql.Options{Connectors: []connector.Connector{r.topic.connector()}, MemoryLimit: t.memoryLimit})
	if err != nil {
		return nil, err
	}
	defer func() { r.db, err = nil, errors.Join(err, remove()) }()
	r.db = db
	if _, err := db.Exec(ctx, fmt.Sprintf(`
		CREATE STREAM purchases (%s, WATERMARK FOR ts AS ts) WITH (connector = 'topic', timestamp_format = 'epoch_millis');
		CREATE VIEW totals WITH (%s) AS %s; %s`, streamColumns, t.options(), totals, t.views)); err != nil {
		return nil, err
	}
	changes, err := db.Subscribe(ctx, `SELECT * FROM totals`)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	return r, r.measure(ctx, changes)
}

func (r *run) measure(ctx context.Context, changes *streamsql.Subscription) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var following, working sync.WaitGroup
	start := func(group *sync.WaitGroup, work func() error) {
		group.Go(func() {
			if err := work(); err != nil {
				fail(err)
			}
		})
	}
	start(&following, func() error { return r.follow(ctx, changes) })
	r.await(ctx, r.history, never)
	if _, err := r.db.Exec(ctx, `CHECKPOINT`); err != nil {
		fail(err)
	}

	r.topic.begin()
	start(&working, func() error { return r.takeCheckpoints(ctx) })
	if r.beside != nil {
		start(&working, func() error { return r.beside(ctx, r) })
	}
	deadline := r.length() + max(2*r.target, r.unit/2)
	r.sleepUntil(ctx, r.length())
	r.await(ctx, r.events(), deadline)
	events := r.topic.truncate()
	r.await(ctx, events, never)
	working.Wait()
	changes.Close()
	if following.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	}

	if err := errors.Join(r.timeline.check(r.keys), r.checkTotals(ctx, "totals", events)); err != nil {
		return err
	}
	for all := &r.timeline.arrivals; len(*all) > 0 && (*all)[len(*all)-1].at > deadline; {
		*all = (*all)[:len(*all)-1]
	}
	if r.verify == nil {
		return nil
	}
	return r.verify(ctx, r)
}

// now is the time since the start, and 0 before that.
func (r *run) now() time.Duration {
	if !r.topic.hasStarted() {
		return 0
	}
	return time.Since(r.topic.start)
}

// sleepUntil returns false if the run has failed.
func (r *run) sleepUntil(ctx context.Context, t time.Duration) bool {
	select {
	case <-time.After(t - r.now()):
		return true
	case <-ctx.Done():
		return false
	}
}

// await returns once the subscriber has some events, or the deadline has passed.
func (r *run) await(ctx context.Context, events int64, deadline time.Duration) {
	for r.included.Load() < events && r.now() < deadline && ctx.Err() == nil {
		r.sleepUntil(ctx, r.now()+5*time.Millisecond)
	}
}

// takeCheckpoints asks for one in each unit of time. The engine alone would take one in ten seconds
// at a low rate, which a trial might never meet.
func (r *run) takeCheckpoints(ctx context.Context) error {
	for next := r.unit / 2; next < r.length() && r.sleepUntil(ctx, next); next = max(next+r.unit, r.now()) {
		if _, err := r.db.Exec(ctx, `CHECKPOINT`); err != nil {
			return err
		}
		r.checkpoints++
	}
	return nil
}

// follow notes the arrival of each change, until the subscription is closed.
func (r *run) follow(ctx context.Context, changes *streamsql.Subscription) error {
	var a arrival
	for {
		c, err := changes.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		a.at = r.now()
		err = errors.Join(
			eachTotal(c.Deleted, func(user, n, spent int64) { a.events, a.digest = a.events-n, a.digest-digest(user, n, spent) }),
			eachTotal(c.Inserted, func(user, n, spent int64) { a.events, a.digest = a.events+n, a.digest+digest(user, n, spent) }))
		if err != nil {
			return err
		}
		r.timeline.arrivals = append(r.timeline.arrivals, a)
		r.included.Store(a.events)
	}
}

func eachTotal(rows *streamsql.Rows, visit func(user, n, spent int64)) error {
	for record := range rows.Records() {
		column := func(i int) []int64 { return record.Column(i).(*array.Int64).Int64Values() }
		users, counts, sums := column(0), column(1), column(2)
		for i, user := range users {
			visit(user, counts[i], sums[i])
		}
	}
	return rows.Err()
}

// checkTotals compares each row of a view with a recomputation from some events.
func (r *run) checkTotals(ctx context.Context, view string, events int64) error {
	type total struct{ n, spent int64 }
	want := make([]total, min(r.keys, events))
	for number := range events {
		e := eventAt(number, r.keys)
		t := &want[e.user-firstUser]
		t.n, t.spent = t.n+1, t.spent+e.amount
	}
	rows, err := r.db.Query(ctx, `SELECT * FROM `+view)
	if err != nil {
		return err
	}
	var right, wrong int
	if err := eachTotal(rows, func(user, n, spent int64) {
		if key := uint64(user - firstUser); key < uint64(len(want)) && n > 0 && want[key] == (total{n, spent}) {
			right, want[key] = right+1, total{}
		} else {
			wrong++
		}
	}); err != nil || right == len(want) && wrong == 0 {
		return err
	}
	return fmt.Errorf("view %s has %d of the %d right rows, and %d wrong ones", view, right, len(want), wrong)
}

// quantile is over all events but those of the first moments, in which the controller has yet to meet the load.
func (r *run) quantile(share float64) time.Duration {
	return r.timeline.quantile(share, r.warmUp(), r.length())
}

// scan runs a query that has one row.
func (r *run) scan(ctx context.Context, query string, into ...any) error {
	rows, err := r.db.Query(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	if !rows.Next() {
		return errors.Join(fmt.Errorf("%s has no row", query), rows.Err())
	}
	return rows.Scan(into...)
}
