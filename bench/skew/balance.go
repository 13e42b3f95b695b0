package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// mostOverMean is the target for the busiest worker.
const mostOverMean = 1.25

var saltings = [2]string{"auto", "off"}

// load is what each of a view's workers has done.
type load struct {
	// folded counts the rows and partials that it has added to a group or to a set of values.
	// Those that it only passed on are left out, since they are even anyway.
	folded []float64
	// stages has rows_in for each stage up to the aggregate, and output that one's rows_out.
	stages       [][]float64
	output, busy []float64
}

// overMean returns each figure as a multiple of their mean.
func overMean(figures []float64) (ratios []float64) {
	sum := 0.0
	for _, x := range figures {
		sum += x
	}
	for _, x := range figures {
		ratios = append(ratios, x*float64(len(figures))/sum)
	}
	return ratios
}

func busiest(figures []float64) float64 { return slices.Max(overMean(figures)) }

func (l load) worstStage() (worst float64) {
	for _, stage := range l.stages {
		worst = max(worst, busiest(stage))
	}
	return worst
}

func (db database) loadOf(ctx context.Context, view string, workers int) (load, error) {
	l := load{folded: make([]float64, workers), output: make([]float64, workers), busy: make([]float64, workers)}
	err := db.each(ctx, `
		SELECT worker::BIGINT, rows_in, rows_out, (1000 * busy_ms)::BIGINT,
			CASE WHEN kind = 'salted_aggregate' THEN rows_in - rows_out WHEN kind IN ('deduplicate', 'aggregate') THEN rows_in ELSE 0 END
		FROM streamsql.operators o
		WHERE view = '`+view+`' AND id <= (SELECT max(id) FROM streamsql.operators WHERE view = o.view AND kind = 'aggregate')
		ORDER BY id, worker`, func(row []int64) {
		worker := row[0]
		if worker == 0 {
			l.stages = append(l.stages, make([]float64, workers))
		}
		l.stages[len(l.stages)-1][worker], l.output[worker] = float64(row[1]), float64(row[2])
		l.busy[worker] += float64(row[3])
		l.folded[worker] += float64(row[4])
	})
	return l, err
}

// trial is one input under views of all queries.
type trial struct {
	distribution
	workers, step int
	saltings      []string
	// loads is by query, and then by salting.
	loads [][2]load
}

func (s suite) balance(ctx context.Context) error {
	var trials []trial
	for _, step := range s.steps {
		for _, d := range []distribution{oneHot, zipf, moving} {
			for _, workers := range s.workers {
				if d.name == moving.name && step != s.steps[0] {
					continue
				}
				t := trial{distribution: d, workers: workers, step: step, saltings: saltings[:]}
				if step != s.steps[0] {
					t.saltings = saltings[:1]
				}
				if err := s.runTrial(ctx, &t); err != nil {
					return fmt.Errorf("%s, %d workers: %w", d.name, workers, err)
				}
				trials = append(trials, t)
			}
		}
	}
	shown := 3 * len(s.workers)
	s.showQueries(trials[:shown])
	s.showSteps(trials[shown:])
	return plotLoads(trials[:shown], len(s.workers)).Save(s.plots, "skew.svg")
}

func (s suite) runTrial(ctx context.Context, t *trial) (err error) {
	db, err := open(ctx, t.workers)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	view := func(query int, salting string) string { return fmt.Sprint(salting, query) }
	var views []string
	for i, q := range queries {
		for _, salting := range t.saltings {
			views = append(views, q.create(view(i, salting), fmt.Sprintf(`salting = '%s', batch_rows = %d`, salting, t.step)))
		}
	}
	if err := db.exec(ctx, strings.Join(views, ";")); err != nil {
		return err
	}
	in := newInput(t.distribution)
	if err := s.write(ctx, db, in, t); err != nil {
		return err
	}
	groups := byKey(in.events)
	t.loads = make([][2]load, len(queries))
	for i, q := range queries {
		want := q.recompute(groups)
		for j, salting := range t.saltings {
			if err := db.check(ctx, view(i, salting), want); err != nil {
				return fmt.Errorf("%s: %w", q.name, err)
			}
			if t.loads[i][j], err = db.loadOf(ctx, view(i, salting), t.workers); err != nil {
				return err
			}
		}
	}
	return nil
}

// write gives the views all rows. Those with a moving key are spread over its periods, and the
// clock says which key is hot.
func (s suite) write(ctx context.Context, db database, in *input, t *trial) error {
	began, length := time.Now(), time.Duration(s.moves+1)*s.period
	for len(in.events) < s.rows {
		if t.name == moving.name {
			time.Sleep(length*time.Duration(len(in.events))/time.Duration(s.rows) - time.Since(began))
		}
		if err := db.step(ctx, in.next(t.step, int(time.Since(began)/s.period))); err != nil {
			return err
		}
	}
	return db.closeWindows(ctx)
}

func (s suite) showQueries(trials []trial) {
	s.say("**Balance.** The busiest worker as a multiple of the mean, over %s rows of %s keys in steps of %s. "+
		"Rows are those that it folds or merges, partials included. Stage is the worst `rows_in` of any stage up to the groups. "+
		"The target for both is %v with `auto`. Output is the rows that its groups give, which salting cannot move, and Time is `busy_ms`.",
		report.Number(float64(s.rows)), report.Number(keys), report.Number(float64(s.steps[0])), mostOverMean)
	table := report.NewTable("Keys", "Workers", "Query", "Rows, `off`", "Rows, `auto`", "Stage, `auto`", "Target", "Output", "Time, `off`", "Time, `auto`")
	for _, t := range trials {
		for i, q := range queries {
			auto, off := t.loads[i][0], t.loads[i][1]
			rows, stage := busiest(auto.folded), auto.worstStage()
			table.Row(t.name, t.workers, q.name, busiest(off.folded), rows, stage, report.AtMost(max(rows, stage), mostOverMean),
				busiest(auto.output), busiest(off.busy), busiest(auto.busy))
		}
	}
	s.show(table)
}

func (s suite) showSteps(trials []trial) {
	s.say("With steps of other sizes, these are the worst of the queries.")
	table := report.NewTable("Rows in a step", "Keys", "Workers", "Rows, `auto`", "Target", "Stage, `auto`", "Target")
	for _, t := range trials {
		var rows, stage float64
		for _, l := range t.loads {
			rows, stage = max(rows, busiest(l[0].folded)), max(stage, l[0].worstStage())
		}
		table.Row(t.step, t.name, t.workers, rows, report.AtMost(rows, mostOverMean), stage, report.AtMost(stage, mostOverMean))
	}
	s.show(table)
}

// plotLoads draws the plain query's.
func plotLoads(trials []trial, columns int) report.Figure {
	f := report.Figure{Title: "Rows that each worker folds or merges in a GROUP BY", Columns: columns}
	for _, t := range trials {
		p := report.Panel{
			Title: fmt.Sprintf("%s, %d workers", t.name, t.workers), X: report.Axis{Label: "worker"},
			Y: report.Axis{Label: "multiple of the mean", Log: true}, Targets: []report.Target{{Label: "target", Y: mostOverMean}},
		}
		for worker := range t.workers {
			p.Categories = append(p.Categories, strconv.Itoa(worker))
		}
		for i, salting := range saltings {
			p.Series = append(p.Series, report.Series{Name: "salting = '" + salting + "'", Y: overMean(t.loads[0][i].folded)})
		}
		f.Panels = append(f.Panels, p)
	}
	return f
}
