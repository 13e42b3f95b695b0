package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/bench/internal/report"
)

const (
	loneRows  = 200
	loneBound = 5 * time.Millisecond // and two syncs
)

// lone measures rows that find the engine idle: written to a stream, and fetched from the log.
func (s *suite) lone(ctx context.Context) error {
	syncs, err := s.timeSyncs()
	if err != nil {
		return err
	}
	sync := syncs[len(syncs)/2]
	table := report.NewTable("Target", "The row is", "p50", "p99", "p99 under 5 ms and two syncs")
	for _, target := range []time.Duration{tight, usual, loose} {
		row := func(way string, p50, p99 time.Duration) {
			table.Row(target, way, latency(p50), latency(p99), within(p99, loneBound+2*sync))
		}
		written, err := s.timeWrites(ctx, target)
		if err != nil {
			return err
		}
		row("written", written[len(written)/2], written[len(written)*99/100-1])
		r, err := s.steady(target, float64(time.Second)/float64(s.lonePause()), loneRows*s.lonePause()/s.unit).run(ctx)
		if err != nil {
			return err
		}
		row("fetched", r.quantile(0.5), r.quantile(0.99))
	}
	s.print("Latency of a lone row in milliseconds. The median append and sync of a file took %s ms.\n\n%s", report.Number(millis(sync)), table)
	return nil
}

func (s *suite) lonePause() time.Duration { return s.unit / 50 }

// timeSyncs returns, ascending, how long small appends to a file take with their syncs.
func (s *suite) timeSyncs() (times []time.Duration, err error) {
	file, err := os.CreateTemp(s.folder, "streamsql-latency-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	for range loneRows / 2 {
		time.Sleep(s.lonePause())
		began := time.Now()
		if _, err := file.WriteString(template); err != nil {
			return nil, err
		}
		if err := file.Sync(); err != nil {
			return nil, err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return times, nil
}

// timeWrites returns, ascending, the latencies of rows that are appended one by one.
func (s *suite) timeWrites(ctx context.Context, target time.Duration) (times []time.Duration, err error) {
	db, remove, err := s.open(ctx, streamsql.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, remove()) }()
	if _, err := db.Exec(ctx, fmt.Sprintf(`CREATE STREAM purchases (user_id BIGINT, amount BIGINT);
		CREATE VIEW totals WITH (%s) AS %s`, trial{target: target}.options(), totals)); err != nil {
		return nil, err
	}
	changes, err := db.Subscribe(ctx, `SELECT * FROM totals`)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	if _, err := changes.Next(ctx); err != nil { // the snapshot
		return nil, err
	}
	due := time.Now()
	for number := range int64(loneRows) {
		due = due.Add(s.lonePause())
		time.Sleep(time.Until(due))
		e := eventAt(number, loneRows)
		if err := db.Append(ctx, "purchases", []any{e.user, e.amount}); err != nil {
			return nil, err
		}
		c, err := changes.Next(ctx)
		if err != nil {
			return nil, err
		}
		times = append(times, time.Since(due))
		var got uint64
		if err := eachTotal(c.Inserted, func(user, n, spent int64) { got += digest(user, n, spent) }); err != nil {
			return nil, err
		} else if got != digest(e.user, 1, e.amount) {
			return nil, fmt.Errorf("row %d had a wrong result", number)
		}
	}
	slices.Sort(times)
	return times, nil
}
