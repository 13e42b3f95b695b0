//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// asCommand is an environment variable that makes the test binary be the command, which saves a build.
const asCommand = "TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// serverProcess is "streamsql serve" in a process of its own.
type serverProcess struct {
	*os.Process
	exited chan struct{}
	// state is set once it has exited.
	state *os.ProcessState
	// mayFail says that the test has a reason for it to exit with an error.
	mayFail bool

	mu  sync.Mutex
	log bytes.Buffer
}

func startServer(t testing.TB, binary string, flags ...string) *serverProcess {
	s := &serverProcess{exited: make(chan struct{})}
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), binary, append([]string{"serve", "--listen=127.0.0.1:0", "--http="}, flags...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), append(os.Environ(), asCommand+"=1"), s
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(0, cmd.Start())
	s.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // the state says more
		s.state = cmd.ProcessState
		close(s.exited)
	}()
	t.Cleanup(func() {
		if s.kill(); s.state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL && !s.state.Success() && !s.mayFail || strings.Contains(s.said(), "DATA RACE") {
			t.Errorf("a server has ended with %v:\n%s", s.state, s.said())
		}
	})
	return s
}

func (s *serverProcess) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

func (s *serverProcess) said() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *serverProcess) kill() {
	_ = s.Kill() // it may be dead already
	<-s.exited
}

var listening = regexp.MustCompile(`listening for PostgreSQL clients.*(127\.0\.0\.1:\d+)`)

// try returns the rows of some statements, a line each.
func (s *serverProcess) try(ctx context.Context, statements string) (string, error) {
	address := listening.FindStringSubmatch(s.said())
	if address == nil {
		return "", fmt.Errorf("the server is not listening:\n%s", s.said())
	}
	conn, err := pgconn.Connect(ctx, "postgres://streamsql@"+address[1]+"?sslmode=disable")
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, string(bytes.Join(row, []byte(" "))))
		}
	}
	return strings.Join(lines, "\n"), err
}

// await repeats some statements until they give certain rows.
func (s *serverProcess) await(t testing.TB, statements, want string) {
	t.Helper()
	kafkatest.Eventually(t, statements, func(ctx context.Context) error {
		got, err := s.try(ctx, statements)
		if err == nil && got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}
