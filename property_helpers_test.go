package streamsql

import (
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

var seeds = flag.Int("seeds", 60, "how many seeds each property test tries")

// subject is a database under a property test.
type subject struct {
	*DB
	// durable is nil if it keeps nothing.
	durable   *durable
	followers []*follower
}

func randomTuning(r *rand.Rand) exec.Tuning {
	return exec.Tuning{
		Workers:    1 + r.IntN(5),
		VectorRows: []int{1, 2, 7, 1024}[r.IntN(4)],
		StepRows:   []int{0, 1, 3, 20}[r.IntN(4)],
		MinSample:  []int{1, 1, 30}[r.IntN(3)],
	}
}

func forSeeds(t *testing.T, n int, test func(t *testing.T, r *rand.Rand)) {
	if testing.Short() {
		n /= 4
	}
	for seed := range n {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			test(t, rand.New(rand.NewPCG(uint64(seed), 1)))
		})
	}
}

// eachSeed runs a test on engines that cut up their work at random. Some spill, and some
// are durable.
func eachSeed(t *testing.T, test func(t *testing.T, r *rand.Rand, db *subject)) {
	forSeeds(t, *seeds, func(t *testing.T, r *rand.Rand) {
		config := engine.Config{Tuning: randomTuning(r), NoSalting: r.IntN(4) == 0, SpillEvery: []uint64{0, 0, 2, 10}[r.IntN(4)], FS: vfs.NewMem()}
		if r.IntN(2) == 0 {
			test(t, r, &subject{DB: openTest(t, config)})
		} else {
			d := openDurable(t, config)
			test(t, r, &subject{DB: d.DB, durable: d})
		}
	})
}

// disturb sometimes restarts a durable database, mostly by a crash and always with
// another tuning.
func (s *subject) disturb(t *testing.T, r *rand.Rand) {
	if s.durable == nil || r.IntN(3) > 0 {
		return
	}
	if s.durable.config.Tuning = randomTuning(r); r.IntN(4) == 0 {
		s.durable.restart()
	} else {
		s.durable.crash(r)
	}
	for _, f := range s.followers {
		*f = *follow(t, s.DB, f.query)
	}
}

// follow returns a follower that subscribes again after each restart.
func (s *subject) follow(t *testing.T, query string) *follower {
	s.followers = append(s.followers, follow(t, s.DB, query))
	return s.followers[len(s.followers)-1]
}

func expectSet(t *testing.T, db *DB, query string, want []string) {
	t.Helper()
	got := mustQuery(t, db, query)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("%s\ngot:\n%s\nwant:\n%s", query, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// follower applies a subscription's changes to a copy of the answer.
type follower struct {
	query string
	sub   *Subscription
	rows  map[string]int
}

func follow(t *testing.T, db *DB, query string) *follower {
	sub, err := db.Subscribe(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sub.Close)
	return &follower{query, sub, map[string]int{}}
}

// reach applies whole steps until the copy is the wanted answer.
func (f *follower) reach(t *testing.T, want []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	wanted := map[string]int{}
	for _, row := range want {
		wanted[row]++
	}
	for !maps.Equal(f.rows, wanted) {
		changes, err := f.sub.Next(ctx)
		if err != nil {
			t.Fatalf("subscription has %v, want %v: %v", f.rows, wanted, err)
		}
		f.apply(t, changes.Deleted, -1)
		f.apply(t, changes.Inserted, 1)
	}
}

func (f *follower) apply(t *testing.T, rows *Rows, weight int) {
	lines, err := rowsText(rows)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range lines {
		if f.rows[row] += weight; f.rows[row] < 0 {
			t.Fatalf("subscription deleted %q, which it had not inserted", row)
		} else if f.rows[row] == 0 {
			delete(f.rows, row)
		}
	}
}
