//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// command returns one that does not outlive this process, and that no STREAMSQL_ variable gives a flag.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "STREAMSQL_") })
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// finish runs a command, and puts its messages into the error if it fails.
func finish(cmd *exec.Cmd) error {
	var messages bytes.Buffer
	cmd.Stderr = &messages
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &messages)
	}
	return nil
}

func (s *suite) build(ctx context.Context) error {
	s.binary = filepath.Join(s.scratch, "streamsql")
	cmd := command(ctx, "go", "build", "-o", s.binary, "github.com/streamsql/streamsql/cmd/streamsql")
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0")
	return finish(cmd)
}

// mode is how streamsql is run.
type mode struct {
	// durable gives it a new folder for --data.
	durable bool
	// cores is GOMAXPROCS, or 0 for all.
	cores int
	// profile is a file for --cpu-profile.
	profile string
}

// usage is what a whole process took.
type usage struct{ seconds, peakMiB float64 }

// streamsql runs a script, and prints its results as CSV.
func (s *suite) streamsql(ctx context.Context, m mode, script string, results io.Writer) (usage, error) {
	cmd := command(ctx, s.binary, "run", "--format", "csv", "-c", script)
	cmd.Stdout = results
	if m.durable {
		state := filepath.Join(s.scratch, "state")
		defer os.RemoveAll(state)
		cmd.Args = append(cmd.Args, "--data", state)
	}
	if m.cores > 0 {
		cmd.Env = append(cmd.Env, fmt.Sprint("GOMAXPROCS=", m.cores))
	}
	if m.profile != "" {
		cmd.Args = append(cmd.Args, "--cpu-profile", m.profile)
	}
	began := time.Now()
	if err := finish(cmd); err != nil {
		return usage{}, err
	}
	return usage{time.Since(began).Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}, nil
}

// drain runs a query over the events in a folder, into a sink that discards its changes.
func (s *suite) drain(ctx context.Context, m mode, folder string, q query) (usage, error) {
	return s.streamsql(ctx, m, schema(folder)+"CREATE SINK drain WITH (connector = 'blackhole') AS "+q.sql, nil)
}

// drainer is the runner that times drain.
func (s *suite) drainer(m mode, folder string) runner {
	return runner{s.runs, func(ctx context.Context, q query) (float64, error) {
		used, err := s.drain(ctx, m, folder, q)
		return used.seconds, err
	}}
}
