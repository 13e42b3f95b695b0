package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// neighbourRate is that of the events while another view of the stream, in the same pipeline, is busy.
const neighbourRate = 100_000

// span is when the other view was busy.
type span struct{ from, to time.Duration }

// beside runs a trial for each target and size, and shows the latency of the events that were due in its span.
func (s *suite) beside(ctx context.Context, title string, newTrial func(target time.Duration, batchRows int, busy *span) trial) error {
	header := []string{"Target", "Lasted, s", "p50", "p99", "Longest", "Checkpoints", "p99 within target"}
	for _, size := range sizes[1:] {
		header = append(header, "p99, "+sizeName(size))
	}
	table := report.NewTable(header...)
	for _, target := range []time.Duration{usual} {
		row := []any{target}
		for _, size := range sizes {
			var busy span
			r, err := newTrial(target, size, &busy).run(ctx)
			if err != nil {
				return fmt.Errorf("%v, %s: %w", target, sizeName(size), err)
			}
			quantile := func(share float64) time.Duration { return r.timeline.quantile(share, busy.from, busy.to) }
			if p99 := quantile(0.99); size == 0 {
				row = append(row, (busy.to - busy.from).Seconds(), latency(quantile(0.5)), latency(p99), latency(quantile(1)), r.checkpoints, within(p99, target))
			} else {
				row = append(row, latency(p99))
			}
		}
		table.Row(row...)
	}
	s.print("Latency in milliseconds at %s events a second, %s:\n\n%s", humanize.Comma(s.scaled(neighbourRate)), title, table)
	return nil
}

// closing has a view with a window for each event, all of which end at the same time.
func (s *suite) closing(ctx context.Context) error {
	windows := s.scaled(1_000_000) // firstTime is a multiple of it
	title := fmt.Sprintf("while %s windows of another view close", humanize.Comma(windows))
	return s.beside(ctx, title, func(target time.Duration, batchRows int, busy *span) trial {
		t := s.steady(target, float64(s.scaled(neighbourRate)), 4)
		t.batchRows, t.history = batchRows, windows-t.phases[0].eventsIn(s.unit)
		t.views = fmt.Sprintf(`CREATE VIEW windows WITH (%s) AS SELECT window_end, ts, count(*) AS n, sum(amount) AS spent
			FROM TUMBLE(purchases, ts, INTERVAL '%d milliseconds') GROUP BY window_end, ts`, t.options(), windows)
		t.beside = func(ctx context.Context, r *run) error {
			busy.from = t.due(windows)
			r.await(ctx, windows+1, never)
			err := r.poll(ctx, fmt.Sprintf(`SELECT state_rows < rows_in - %d + 1 FROM streamsql.views WHERE name = 'windows'`, windows))
			busy.to = r.now()
			return err
		}
		t.verify = func(ctx context.Context, r *run) error {
			var rows, spent, want int64
			for number := range windows {
				want += eventAt(number, t.keys).amount
			}
			if err := r.scan(ctx, `SELECT count(*), sum(spent) FROM windows WHERE n = 1`, &rows, &spent); err != nil || rows == windows && spent == want {
				return err
			}
			return fmt.Errorf("%d windows closed with a sum of %d, not %d with %d", rows, spent, windows, want)
		}
		return t
	})
}

// backfill makes a second view with the same query, when the log has a long history.
func (s *suite) backfill(ctx context.Context) error {
	history := s.scaled(5_000_000)
	title := fmt.Sprintf("from the CREATE VIEW of another view until it has caught up on %s events", humanize.Comma(history))
	return s.beside(ctx, title, func(target time.Duration, batchRows int, busy *span) trial {
		t := s.steady(target, float64(s.scaled(neighbourRate)), 5)
		t.batchRows, t.history = batchRows, history
		t.beside = func(ctx context.Context, r *run) error {
			r.sleepUntil(ctx, s.warmUp())
			busy.from = r.now()
			if _, err := r.db.Exec(ctx, fmt.Sprintf(`CREATE VIEW again WITH (%s) AS %s`, t.options(), totals)); err != nil {
				return err
			}
			err := r.poll(ctx, fmt.Sprintf(`SELECT max(rows_in) - min(rows_in) <= %d FROM streamsql.views`, t.phases[0].eventsIn(s.unit/100)))
			busy.to = r.now()
			return err
		}
		t.verify = func(ctx context.Context, r *run) error {
			if err := r.poll(ctx, `SELECT max(rows_in) = min(rows_in) FROM streamsql.views`); err != nil {
				return err
			}
			return r.checkTotals(ctx, "again", r.included.Load())
		}
		return t
	})
}

// poll returns once a query's answer is true.
func (r *run) poll(ctx context.Context, query string) error {
	for holds := false; r.sleepUntil(ctx, r.now()+r.unit/50); {
		if err := r.scan(ctx, query, &holds); err != nil || holds {
			return err
		}
	}
	return context.Cause(ctx)
}
