//go:build linux

// Nexmark races streamsql against Flink and DuckDB on the queries of queries.sql:
//
//	go run ./bench/nexmark [flags] [memory] [durable] [cores] [scale] [kafka] [faults] [cost] [moves] [profile]
//
// Every engine reads the same JSON Lines files on all cores and discards its output. streamsql is
// timed as a whole process. Flink is timed by its job's own run time in a warm JVM, with object
// reuse and the better of mini-batch off and on. DuckDB answers once, at the end, and keeps nothing
// current. The engines take turns on each query, and the median of an engine's runs counts.
//
// Each part also runs streamsql once more on the events that it times, and pipes all changes of
// the answer into DuckDB, which compares their checksum with that of its own answer. Only the part
// "kafka" checks Flink's answers, and it checks the output of every run.
//
// The parts "faults", "cost" and "moves" are for a cluster on loopback, and need no peer. The first
// compares its answers with a single server's while nodes fail. The second measures CPU and bytes, and
// how even they are under a hot key. The third measures latency in a rebalance, and fail-over.
//
// "make bench-nexmark" installs the peers and runs all parts but "profile", which is for "make pgo".
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

type part struct {
	name string
	run  func(*suite, context.Context) error
}

// parts run in this order. Linux counts this process's memory into the peak of those that it
// starts, so "scale" has to come before "kafka", which holds answers.
var parts = []part{
	{"memory", (*suite).inMemory}, {"durable", (*suite).durable}, {"cores", (*suite).cores},
	{"scale", (*suite).scale}, {"kafka", (*suite).kafka},
	{"faults", (*suite).faults}, {"cost", (*suite).cost}, {"moves", (*suite).moves}, {"profile", (*suite).profile},
}

// suite is one run of the program.
type suite struct {
	parts                       []string
	queries                     []query
	events                      int
	runs, flinkRuns, duckdbRuns int
	spell                       time.Duration
	keep                        bool
	binary, peers, connector    string
	data, plots, pgo            string

	// out takes the tables, and log the progress.
	out io.Writer
	log *log.Logger
	// scratch is a folder that is removed at the end.
	scratch string
	checked map[checkedRun]bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	s, err := newSuite(os.Args[1:], os.Stdout, os.Stderr)
	if err == nil {
		err = s.run(ctx)
	}
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "nexmark:", err)
		os.Exit(1)
	}
}

func newSuite(args []string, out, progress io.Writer) (*suite, error) {
	s := &suite{out: out, log: log.New(progress, "", log.Ltime), checked: map[checkedRun]bool{}}
	cache, _ := os.UserCacheDir() // without one, the defaults are below the working folder
	home := cmp.Or(os.Getenv("STREAMSQL_BENCH_HOME"), filepath.Join(cache, "streamsql", "bench"))

	flags := flag.NewFlagSet("nexmark", flag.ContinueOnError)
	flags.SetOutput(progress)
	names := flags.String("queries", "", "only these `queries`, such as q5,hot")
	quick := flags.Bool("quick", false, "a smoke run: by default 20,000 events, a few queries, one run and no Flink")
	flags.IntVar(&s.events, "events", 5_000_000, "how many events the queries read")
	flags.IntVar(&s.runs, "runs", 3, "runs of streamsql for each figure")
	flags.IntVar(&s.flinkRuns, "flink-runs", 1, "runs of Flink for each figure; 0 leaves it out")
	flags.IntVar(&s.duckdbRuns, "duckdb-runs", 3, "runs of DuckDB for each figure; with 0 it only checks answers")
	flags.DurationVar(&s.spell, "spell", 8*time.Second, "for how long a cluster is measured under a steady load")
	flags.BoolVar(&s.keep, "keep", false, `keep the tenfold events of the part "scale" for the next run`)
	flags.StringVar(&s.binary, "streamsql", "", "the `binary` to time; by default one is built")
	flags.StringVar(&s.peers, "peers", cmp.Or(os.Getenv("PEERS"), filepath.Join(home, "peers")), "the `folder` whose bin/python has PyFlink and DuckDB")
	flags.StringVar(&s.connector, "connector", filepath.Join(home, "flink-sql-connector-kafka.jar"), "the `jar` of Flink's connector for Kafka")
	flags.StringVar(&s.data, "data", home, "the `folder` for the events, which are kept, and for the engines' state")
	flags.StringVar(&s.plots, "plots", "", "draw the plots into this `folder`")
	flags.StringVar(&s.pgo, "pgo", "cmd/streamsql/default.pgo", "the `file` that the part \"profile\" writes")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if *quick {
		s.events, s.runs, s.flinkRuns, s.duckdbRuns, *names = 20_000, 1, 0, 1, "q0,q5,q17,q19"
		s.spell = time.Second
		_ = flags.Parse(args) // again, so that given flags win
	}
	if s.events < 1 || s.runs < 1 || s.flinkRuns < 0 || s.duckdbRuns < 0 {
		return nil, errors.New("-events and -runs must be at least 1, and the peers' runs at least 0")
	}

	var known []string
	for _, p := range parts {
		known = append(known, p.name)
	}
	if s.parts = flags.Args(); len(s.parts) == 0 {
		s.parts = known[:len(known)-1]
	}
	for _, name := range s.parts {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is no part; after the flags come any of %s", name, strings.Join(known, ", "))
		}
	}
	var err error
	s.queries, err = chooseQueries(*names)
	return s, err
}

func (s *suite) run(ctx context.Context) (err error) {
	for _, path := range []*string{&s.data, &s.peers, &s.connector} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(s.data, 0o755); err != nil {
		return err
	}
	// Not the system's temporary folder, which may be in memory and so make syncs free.
	if s.scratch, err = os.MkdirTemp(s.data, "nexmark-scratch-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.scratch)
	if s.binary == "" {
		if err := s.build(ctx); err != nil {
			return err
		}
	}
	s.print(report.Hardware() + "\n")
	for _, p := range parts {
		if slices.Contains(s.parts, p.name) {
			if err := p.run(s, ctx); err != nil {
				return fmt.Errorf("%s: %w", p.name, cmp.Or(context.Cause(ctx), err))
			}
		}
	}
	return nil
}

// print writes blocks of Markdown, each of which ends with a newline.
func (s *suite) print(blocks ...any) {
	for _, block := range blocks {
		fmt.Fprintln(s.out, block)
	}
}
