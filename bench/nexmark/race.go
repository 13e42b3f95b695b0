//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// rival is a peer in a race. Its targets say how many times as fast streamsql is to be as the
// geometric mean and on each query, or are 0.
type rival struct {
	runner
	name        string
	mean, worst float64
}

// standings are the result of a race.
type standings struct {
	queries []query
	ours    series
	rivals  []rival
	theirs  []series
}

// race leaves out the rivals that have no runs.
func (s *suite) race(ctx context.Context, queries []query, ours runner, rivals ...rival) (standings, error) {
	rivals = slices.DeleteFunc(rivals, func(r rival) bool { return r.runs == 0 })
	runners := []runner{ours}
	for _, r := range rivals {
		runners = append(runners, r.runner)
	}
	seconds, err := s.takeTurns(ctx, queries, runners...)
	if err != nil {
		return standings{}, err
	}
	return standings{queries, seconds[0], rivals, seconds[1:]}, nil
}

func (s *suite) inMemory(ctx context.Context) error {
	folder, err := s.checkedEvents(ctx, mode{})
	if err != nil {
		return err
	}
	duck, err := s.startDuckDB(ctx, folder, nil)
	if err != nil {
		return err
	}
	defer duck.close()
	result, err := s.raceOnFiles(ctx, mode{}, folder, nil, rival{name: "Flink", mean: 8, worst: 3},
		rival{runner: runner{s.duckdbRuns, duck.seconds}, name: "DuckDB", mean: 2})
	if err != nil {
		return err
	}
	s.print("## Nexmark in memory\n", s.method(result)+" DuckDB is version "+duck.version+". "+answersChecked, result)
	return result.draw("Nexmark in memory", s.plots, "nexmark.svg")
}

func (s *suite) durable(ctx context.Context) error {
	folder, err := s.checkedEvents(ctx, mode{durable: true})
	if err != nil {
		return err
	}
	result, err := s.raceOnFiles(ctx, mode{durable: true}, folder, merged(rocksDB, s.checkpoints()), rival{name: "Flink on RocksDB", mean: 8})
	if err != nil {
		return err
	}
	s.print("## Nexmark with state on disk\n", s.method(result)+" "+answersChecked, result)
	return result.draw("Nexmark with state on disk", s.plots, "nexmark-durable.svg")
}

const answersChecked = "streamsql's answers on these events equal DuckDB's.\n"

// checkedEvents returns the folder of the events, once the answers on them are known to be right.
func (s *suite) checkedEvents(ctx context.Context, m mode) (folder string, err error) {
	if folder, _, err = s.dataset(ctx, s.events); err != nil {
		return "", err
	}
	return folder, s.check(ctx, m, folder, s.queries)
}

// raceOnFiles gives the rival flink its runner, which keeps state as the settings say.
func (s *suite) raceOnFiles(ctx context.Context, m mode, folder string, state settings, flink rival, others ...rival) (standings, error) {
	if s.flinkRuns > 0 {
		jvm, err := s.startFlink(ctx)
		if err != nil {
			return standings{}, err
		}
		defer jvm.close()
		if flink.runner, err = s.flinkOnFiles(jvm, folder, state); err != nil {
			return standings{}, err
		}
	}
	return s.race(ctx, s.queries, s.drainer(m, folder), append([]rival{flink}, others...)...)
}

// size is a sentence on the events and on streamsql's runs, without its full stop.
func (s *suite) size() string {
	return fmt.Sprintf("%s events. Runs for each median: %d of streamsql", humanize.Comma(int64(s.events)), s.runs)
}

func (s *suite) method(result standings) string {
	text := s.size()
	for _, r := range result.rivals {
		text += fmt.Sprintf(", %d of %s", r.runs, r.name)
	}
	return text + "."
}

// String has a table of the times, and one of the targets if there are any.
func (st standings) String() string {
	header, columns := []string{"Query", "streamsql, s"}, []series{st.ours}
	means := []any{bold("geometric mean"), report.Number(st.ours.mean())}
	targets, judged := newTargets(), false
	for i, r := range st.rivals {
		ratios := st.theirs[i].over(st.ours)
		header, columns = append(header, r.name+", s", "Ratio"), append(columns, st.theirs[i], ratios)
		means = append(means, "", bold(report.Number(ratios.mean())))
		if r.mean == 0 || len(ratios.measured()) == 0 {
			continue
		}
		judged = true
		targets.Row(fmt.Sprintf("At least %gx %s as the geometric mean", r.mean, r.name), ratios.mean(), report.AtLeast(ratios.mean(), r.mean))
		if worst := slices.Min(ratios.measured()); r.worst > 0 {
			targets.Row(fmt.Sprintf("No query under %gx %s", r.worst, r.name), ratios.named(st.queries, worst), report.AtLeast(worst, r.worst))
		}
	}
	times := tableOf(st.queries, header, columns...)
	if times.Row(means...); !judged {
		return times.String()
	}
	return times.String() + "\n" + targets.String()
}

// draw saves a panel of ratios for each rival, if there are any.
func (st standings) draw(title, folder, name string) error {
	if len(st.rivals) == 0 {
		return nil
	}
	figure := report.Figure{Title: title + ": how many times as fast streamsql is", Columns: 1}
	var names []string
	for _, q := range st.queries {
		names = append(names, q.name)
	}
	for i, r := range st.rivals {
		ratios := st.theirs[i].over(st.ours)
		panel := report.Panel{
			Y: report.Axis{Label: r.name + "'s time / streamsql's"}, Categories: append(slices.Clip(names), "mean"),
			Series:  []report.Series{{Name: "against " + r.name, Y: append(ratios, ratios.mean())}},
			Targets: []report.Target{{Label: "target for the geometric mean", Y: r.mean}},
		}
		if r.worst > 0 {
			panel.Targets = append(panel.Targets, report.Target{Label: "target for each query", Y: r.worst})
		}
		figure.Panels = append(figure.Panels, panel)
	}
	return figure.Save(folder, name)
}
