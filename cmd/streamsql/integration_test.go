//go:build integration && linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func buildBinary(t testing.TB) string {
	binary := filepath.Join(t.TempDir(), "streamsql")
	if out, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return binary
}

// TestIntegration runs the built binary as a process of its own.
func TestIntegration(t *testing.T) {
	binary := buildBinary(t)
	const followStdin = `CREATE STREAM s (n INT) WITH (connector = 'file', path = '-', format = 'json'); SELECT n FROM s EMIT CHANGES`

	t.Run("README", func(t *testing.T) {
		cmd := exec.CommandContext(t.Context(), binary, "run", "examples/flights.sql")
		cmd.Dir = "../.."
		answer, _, _ := strings.Cut(string(must(cmd.Output())), "\n\n")
		if readme := string(must(os.ReadFile("../../README.md"))); !strings.Contains(answer, "(5 rows)") || !strings.Contains(readme, answer) {
			t.Errorf("the README does not show this answer:\n%s", answer)
		}
	})

	t.Run("changes come as a pipe is written, until an interrupt", func(t *testing.T) {
		cmd := exec.CommandContext(t.Context(), binary, "run", "--format=json", "-c", followStdin)
		in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
		must(0, cmd.Start())
		for n := range 3 {
			must(fmt.Fprintf(in, "{\"n\": %d}\n", n))
			if got, want := must(out.ReadString('\n')), fmt.Sprintf("{\"op\":\"+\",\"n\":%d}\n", n); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		must(0, cmd.Process.Signal(os.Interrupt))
		if err, exit := cmd.Wait(), (*exec.ExitError)(nil); !errors.As(err, &exit) || exit.ExitCode() != exitError {
			t.Errorf("got %v", err)
		}
	})

	t.Run("kill -9 under load", func(t *testing.T) { killUnderLoad(t, binary) })

	t.Run("serve", func(t *testing.T) { serveUntilTerminated(t, binary) })
	t.Run("embedded shell in tmux", func(t *testing.T) { embeddedShellInTmux(t, binary) })
	t.Run("remote shell in tmux", func(t *testing.T) { remoteShellInTmux(t, binary) })

	t.Run("a terminal shows progress", func(t *testing.T) {
		screen := must(os.OpenFile("/dev/ptmx", os.O_RDWR, 0))
		defer screen.Close()
		must(0, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
		number := must(unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN))
		terminal := must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))

		cmd := exec.CommandContext(t.Context(), binary, "run", "-c", followStdin)
		in := must(cmd.StdinPipe())
		cmd.Stderr = terminal
		must(0, cmd.Start())
		must(0, terminal.Close())
		must(io.WriteString(in, "{}\n{}\n"))
		if got := must(bufio.NewReader(screen).ReadString('/')); !strings.Contains(got, "2 records") {
			t.Errorf("got %q", got)
		}
		must(0, in.Close())
		must(0, cmd.Wait())
	})
}
