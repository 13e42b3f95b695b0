//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// settings are part of Flink's configuration.
type settings = map[string]string

var (
	everyJob = settings{
		"parallelism.default": strconv.Itoa(runtime.NumCPU()), "pipeline.object-reuse": "true", "taskmanager.memory.managed.size": "2g",
		"rest.bind-address": "127.0.0.1", "rest.bind-port": "0", "taskmanager.bind-host": "127.0.0.1", "jobmanager.bind-host": "127.0.0.1",
		"restart-strategy.type": "none", // with checkpoints, a job that fails would start again for ever
	}
	miniBatch = settings{"table.exec.mini-batch.enabled": "true", "table.exec.mini-batch.allow-latency": "2s", "table.exec.mini-batch.size": "50000"}
	rocksDB   = settings{"state.backend.type": "rocksdb", "execution.checkpointing.incremental": "true"}
)

func (s *suite) checkpoints() settings {
	return settings{"execution.checkpointing.interval": "10s", "execution.checkpointing.dir": "file://" + filepath.Join(s.scratch, "checkpoints")}
}

func merged(all ...settings) settings {
	union := settings{}
	for _, some := range all {
		maps.Copy(union, some)
	}
	return union
}

// startFlink starts one JVM, in which each job gets a cluster of its own.
func (s *suite) startFlink(ctx context.Context) (*peer, error) {
	options := cmp.Or(os.Getenv("JVM_ARGS"), "-Xms4g -Xmx12g -XX:+UseParallelGC")
	// Its temporary files go to its working folder.
	return s.startPeer(ctx, "flink", nil, "JVM_ARGS="+options+" -Djava.io.tmpdir=.", "FLINK_LOG_DIR="+s.scratch)
}

// flinkRunner times the better of Flink's two tunings, where they differ. It warms the JVM up first.
func (s *suite) flinkRunner(job func(q query, tuning settings) (seconds float64, err error)) (runner, error) {
	s.log.Print("warming Flink up")
	_, err := job(allQueries()[0], everyJob)
	return runner{s.flinkRuns, func(_ context.Context, q query) (float64, error) {
		if !q.onFlink {
			return math.NaN(), nil
		}
		plain, err := job(q, everyJob)
		if err != nil || !q.hasState() {
			return plain, err
		}
		batched, err := job(q, merged(everyJob, miniBatch))
		return min(plain, batched), err
	}}, err
}

// flinkOnFiles has Flink read the events in a folder and discard its output.
func (s *suite) flinkOnFiles(flink *peer, folder string, state settings) (runner, error) {
	var setup []string
	for name := range tables() {
		setup = append(setup, flinkTable(name, fmt.Sprintf("'connector' = 'filesystem', 'path' = '%s/%s', 'format' = 'json'", escape(folder), name)))
	}
	return s.flinkRunner(func(q query, tuning settings) (float64, error) {
		answer, err := flink.ask(request{Settings: merged(tuning, state), Setup: setup, Query: forFlink(q.sql)})
		return answer.Seconds, err
	})
}

var flinkTypes = strings.NewReplacer("TEXT", "STRING", "VARCHAR", "STRING", "TIMESTAMP", "TIMESTAMP(3)", "HUGEINT", "BIGINT")

// flinkTable declares one of schema.sql.
func flinkTable(name, options string) string {
	columns := flinkTypes.Replace(strings.ReplaceAll(tables()[name], " PRIMARY KEY", ""))
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s)", name, forFlink(columns), options)
}

var (
	intervalInSeconds = regexp.MustCompile(`INTERVAL '(\d+) seconds'`)
	splitPartCall     = regexp.MustCompile(`split_part\((\w+, '.'), (\d+)\)`)
)

func forFlink(sql string) string {
	sql = rewrite(sql, windowCall, func(call []string) string {
		table, spans := call[2], strings.TrimPrefix(call[4]+", "+call[5], ", ")
		if call[1] == "SESSION" {
			table += " PARTITION BY bidder"
		}
		return fmt.Sprintf("TABLE(%s(TABLE %s, DESCRIPTOR(%s), %s))", call[1], table, call[3], spans)
	})
	sql = rewrite(sql, splitPartCall, func(call []string) string {
		place, _ := strconv.Atoi(call[2]) // it is all digits
		return fmt.Sprintf("SPLIT_INDEX(%s, %d)", call[1], place-1)
	})
	sql = intervalInSeconds.ReplaceAllString(sql, "INTERVAL '$1' SECOND")
	sql = substringCall.ReplaceAllString(sql, "REGEXP_EXTRACT($1, $2, 1)")
	return strings.NewReplacer("to_char(", "DATE_FORMAT(", "YYYY-MM-DD", "yyyy-MM-dd", "HH24:MI", "HH:mm").Replace(sql)
}
