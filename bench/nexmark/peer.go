//go:build linux

package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

//go:embed peers/peer.py
var peerScript []byte

// request and reply are explained in peer.py.
type (
	request struct {
		Setup    []string          `json:"setup"`
		Query    string            `json:"query"`
		Settings map[string]string `json:"settings"`
		Into     string            `json:"into"`
	}
	reply struct {
		Seconds float64
		Rows    [][]string
		Error   string
	}
)

// peer is a process of peer.py.
type peer struct {
	engine            string
	cmd               *exec.Cmd
	requests, replies *os.File
}

// startPeer starts "duckdb" or "flink". Standard input may be nil.
func (s *suite) startPeer(ctx context.Context, engine string, stdin *os.File, variables ...string) (*peer, error) {
	script := filepath.Join(s.scratch, "peer.py")
	if err := os.WriteFile(script, peerScript, 0o644); err != nil {
		return nil, err
	}
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer theirReplies.Close()

	cmd := command(ctx, filepath.Join(s.peers, "bin", "python"), script, engine)
	cmd.Dir, cmd.Env = s.scratch, append(cmd.Env, variables...) // DuckDB spills into the working folder
	cmd.ExtraFiles = []*os.File{theirRequests, theirReplies}
	if stdin != nil {
		cmd.Stdin = stdin
	}
	// The JVM ends when it misses Python. A writer that is no file gets a pipe, which the JVM
	// inherits, so Wait waits for it too.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = struct{ io.Writer }{os.Stderr}, os.Stderr, time.Minute
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf(`%s is not installed; run "make peers": %w`, engine, err), requests.Close(), replies.Close())
	}
	return &peer{engine, cmd, requests, replies}, nil
}

func (p *peer) ask(r request) (answer reply, err error) {
	r.Setup = append([]string{}, r.Setup...) // not null
	if err := cmp.Or(json.NewEncoder(p.requests).Encode(r), json.NewDecoder(p.replies).Decode(&answer)); err != nil {
		return answer, fmt.Errorf("%s has ended: %w", p.engine, err)
	}
	if answer.Error != "" {
		return answer, fmt.Errorf("%s: %s", p.engine, answer.Error)
	}
	return answer, nil
}

func (p *peer) close() {
	_, _ = p.cmd.Process.Kill(), p.cmd.Wait() // it has nothing to save
	p.requests.Close()
	p.replies.Close()
}
