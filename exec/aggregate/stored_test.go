package aggregate

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/storage/storagetest"
	"github.com/streamsql/streamsql/window"
)

var seeds = flag.Int("seeds", 1, "how many random inputs to try for each query")

const (
	second = 1_000_000
	calls  = `count(*) AS n, sum(v), avg(x), min(v), max(v::text), count(DISTINCT v), sum(DISTINCT v % 5) FILTER (WHERE v > 9)`
)

var windows = map[string]string{
	"tumble":   `TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '5 seconds'))`,
	"hop":      `TABLE(HOP(TABLE s, DESCRIPTOR(ts), INTERVAL '2 seconds', INTERVAL '7 seconds'))`,
	"cumulate": `TABLE(CUMULATE(TABLE s, DESCRIPTOR(ts), INTERVAL '2 seconds', INTERVAL '10 seconds'))`,
	"session":  `TABLE(SESSION(TABLE s, DESCRIPTOR(ts), INTERVAL '1 second'))`,
}

type storedCase struct {
	query   string
	options planner.Options
	// windowed says that a late enough watermark frees everything.
	windowed bool
}

func storedCases() map[string]storedCase {
	ttl := planner.Options{StateTTL: 3000}
	cases := map[string]storedCase{
		"plain":              {query: `SELECT k, ` + calls + ` FROM s GROUP BY k`},
		"retracting":         {query: `SELECT k, ` + calls + ` FROM t GROUP BY k`},
		"retracting one":     {query: `SELECT min(ts), ` + calls + ` FROM t`},
		"stacked plain":      {query: `SELECT n, count(*), max(k) FROM (SELECT k, count(*) AS n FROM s GROUP BY k) a GROUP BY n`},
		"ttl":                {query: `SELECT k, ` + calls + ` FROM s GROUP BY k`, options: ttl},
		"stacked on ttl":     {query: `SELECT count(*), max(n) FROM (SELECT k, count(*) AS n FROM s GROUP BY k) a`, options: ttl},
		"hop without a pane": {query: `SELECT k, window_end, max(window_start) FROM ` + windows["hop"] + ` GROUP BY k, window_end`, windowed: true},
	}
	for name, from := range windows {
		query := `SELECT k, window_start, window_end, ` + calls + ` FROM ` + from + ` GROUP BY k, window_start, window_end`
		inner := `(SELECT k, window_end AS e, count(*) AS n FROM ` + from + ` GROUP BY k, window_start, window_end) a`
		cases[name+" then ttl"] = storedCase{query: `SELECT k, sum(n) FROM ` + inner + ` GROUP BY k`, options: ttl}
		for mode, options := range map[string]planner.Options{
			"": {}, " late": {Lateness: 3 * second}, " updates": {EmitUpdates: true}, " late updates": {EmitUpdates: true, Lateness: second},
		} {
			cases[name+mode] = storedCase{query, options, true}
			cases[name+mode+" stacked"] = storedCase{`SELECT e, n, count(DISTINCT k), max(k) FROM ` + inner + ` GROUP BY e, n`, options, true}
		}
		cases[name+" then hop"] = storedCase{`SELECT k, window_end, sum(n) FROM TABLE(HOP(TABLE ` + strings.TrimSuffix(inner, " a") +
			`, DESCRIPTOR(e), INTERVAL '1 second', INTERVAL '4 seconds')) GROUP BY k, window_start, window_end`, planner.Options{}, true}
	}
	return cases
}

// randomInput has rows out of order, some of them late, and ends with a watermark that
// is past all windows.
func randomInput(r *rand.Rand, retracts bool) (all []delivery) {
	var (
		tracker   = window.NewTracker(2*second, 0)
		time, now int64
		live      [][4]int64
		progress  operator.Progress
		keys      = []int64{2, 12, 40}[r.IntN(3)]
	)
	tracker.Grow(1)
	for range 25 {
		if r.IntN(2) == 0 {
			now += r.Int64N(2500)
			all = append(all, delivery{progress: progress, now: now})
		}
		var rows [][4]int64
		for range 1 + r.IntN(50) {
			if time += r.Int64N(second / 10); r.IntN(150) == 0 {
				time += 20 * second
			}
			row := [4]int64{time - r.Int64N([]int64{1, 2, 7}[r.IntN(3)]*second), r.Int64N(keys), r.Int64N(30), 1}
			if retracts && len(live) > 0 && r.IntN(3) == 0 {
				i := r.IntN(len(live))
				row = live[i]
				live, row[3] = slices.Delete(live, i, i+1), -1
			} else {
				live = append(live, row)
			}
			rows = append(rows, row)
		}
		b := batchOf(rows)
		if !retracts {
			b.Watermarks = tracker.Observe(0, b.Columns[0].Ints())
			progress = progressAt(tracker.Advance(0))
		}
		all = append(all, delivery{b, progress, now})
	}
	return append(all, delivery{progress: progressAt(time + 100*second), now: now})
}

func progressAt(watermark int64) operator.Progress {
	return operator.Progress{Watermarks: []int64{watermark, window.Beginning, window.Beginning, window.Beginning}}
}

// shaken is a chain that is cut, evicted and restored at random between steps.
type shaken struct {
	*chain
	t       *testing.T
	r       *rand.Rand
	plan    *planner.Plan
	store   *storagetest.Store
	pending []storage.Section
	summary []byte // nil unless a Cut is outstanding
}

func (s *shaken) commit() {
	if s.summary == nil {
		return
	}
	var err error
	if s.store, err = s.store.Commit(s.pending); err != nil {
		s.t.Fatal(err)
	}
	s.summary = nil
	s.Committed(s.store)
}

func (s *shaken) checkpoint() (summary []byte) {
	s.commit()
	s.pending, summary, _ = s.Cut()
	s.summary = summary
	s.commit()
	return summary
}

func (s *shaken) shake() {
	switch action := s.r.IntN(12); {
	case action == 0:
		summary := s.checkpoint()
		s.chain = newChain(s.plan, 1+s.r.IntN(4))
		if err := s.Restore(summary, s.store); err != nil {
			s.t.Fatal(err)
		}
	case action < 3 && s.summary == nil:
		s.pending, s.summary, _ = s.Cut()
	case action < 6:
		s.commit()
		s.Evict()
	case action == 6:
		s.Shrink()
		s.Preload(1 << 20)
	}
	s.StepEntries = 1 + s.r.IntN(12)
}

// complete takes steps until the output is consistent.
func (s *shaken) complete(d delivery) map[string]int64 {
	changes := map[string]int64{}
	for ; ; d.rows = nil {
		s.shake()
		if s.run(d, changes); s.Err() != nil {
			s.t.Fatal(s.Err())
		}
		if !s.step.Incomplete {
			return changes
		}
		if !s.step.Unfinished || s.output.Progress.Ended {
			s.t.Fatalf("an incomplete step is finished, or has ended: %+v", s.output.Progress)
		}
	}
}

// follow checks that each consistent output is that of a chain that is left alone.
func (s *shaken) follow(calm *chain, d delivery) {
	for more := true; more; more, d.rows = calm.step.Unfinished, nil {
		want := map[string]int64{}
		calm.run(d, want)
		if got := s.complete(d); !maps.Equal(got, want) {
			s.t.Fatalf("the changes are\n%v\nwant\n%v", got, want)
		}
		if s.step.Unfinished != calm.step.Unfinished || !sameProgress(s.output.Progress, calm.output.Progress) {
			s.t.Fatalf("unfinished is %t at %v, want %t at %v",
				s.step.Unfinished, s.output.Progress, calm.step.Unfinished, calm.output.Progress)
		}
		if got, want := s.Usage().Rows, calm.Usage().Rows; got != want {
			s.t.Fatalf("the state has %d rows, want %d", got, want)
		}
	}
}

func eachCase(t *testing.T, test func(t *testing.T, c storedCase, s *shaken, input []delivery)) {
	for name, c := range storedCases() {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				r, p := rand.New(rand.NewPCG(seed, uint64(len(name)))), plan(t, c.query, c.options)
				s := &shaken{chain: newChain(p, 1+r.IntN(4)), t: t, r: r, plan: p, store: &storagetest.Store{}}
				test(t, c, s, randomInput(r, !p.Scans()[0].Shape().AppendOnly))
			})
		}
	}
}

func TestStoringChangesNoOutput(t *testing.T) {
	eachCase(t, func(t *testing.T, c storedCase, s *shaken, input []delivery) {
		calm, last := newChain(s.plan, 2), &input[len(input)-1]
		last.progress.Ended = !c.windowed || s.r.IntN(2) == 0
		for _, d := range input {
			s.follow(calm, d)
		}
		if s.checkpoint(); s.store.Len() > 0 || s.Usage().Rows+s.Usage().Bytes > 0 {
			t.Errorf("%d keys are left in storage, and %+v", s.store.Len(), s.Usage())
		}
	})
}

func TestInputDuringAPauseChangesNoAnswer(t *testing.T) {
	eachCase(t, func(t *testing.T, c storedCase, s *shaken, input []delivery) {
		if c.options.StateTTL > 0 {
			return // when rows come is part of the answer
		}
		calm, got, want := newChain(s.plan, 2), map[string]int64{}, map[string]int64{}
		end := delivery{progress: operator.Progress{Ended: true}}
		for _, d := range input {
			calm.run(d, want)
			s.shake()
			s.run(d, got)
		}
		for calm.run(end, want); calm.step.Unfinished; {
			calm.run(end, want)
		}
		for s.run(end, got); s.step.Unfinished; {
			s.run(end, got)
		}
		if !maps.Equal(got, want) {
			t.Errorf("the answer is\n%v\nwant\n%v", got, want)
		}
	})
}

func TestIdleGroupsStartAfresh(t *testing.T) {
	c := newChain(plan(t, `SELECT k, count(*), count(DISTINCT v) FROM s GROUP BY k`, planner.Options{StateTTL: 10_000}), 2)
	answer := map[string]int64{}
	for _, step := range []struct {
		now  int64
		keys []int64
		want string
	}{
		{900, []int64{1, 2}, "(1, 1, 1) (2, 1, 1)"},
		{5000, []int64{2}, "(1, 1, 1) (2, 2, 1)"},
		{9999, nil, "(1, 1, 1) (2, 2, 1)"},
		{10_000, nil, "(2, 2, 1)"},
		{10_000, []int64{1}, "(1, 1, 1) (2, 2, 1)"},
		{15_000, []int64{2, 1, 2}, "(1, 2, 1) (2, 2, 1)"}, // with no tick before it
		{25_000, nil, ""},
	} {
		d := delivery{now: step.now}
		var rows [][4]int64
		for _, key := range step.keys {
			rows = append(rows, [4]int64{0, key, 7, 1})
			d.rows = batchOf(rows)
		}
		c.run(d, answer)
		if got := strings.Join(slices.Sorted(maps.Keys(answer)), " "); got != step.want || c.Usage().Rows != int64(len(answer)) {
			t.Fatalf("at %d the answer is %s in %d rows of state, want %s", step.now, got, c.Usage().Rows, step.want)
		}
	}
}
