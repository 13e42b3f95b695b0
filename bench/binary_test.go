//go:build linux

package bench

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
)

func buildBinary(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "streamsql")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "../cmd/streamsql").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return binary
}

// serve has the command serve a new data folder, so that all of its defaults count.
func serve(b *testing.B, binary string, flags ...string) (connection string, pid int) {
	cmd := exec.CommandContext(context.WithoutCancel(b.Context()), binary, append([]string{"serve", "--listen=127.0.0.1:0", "--http=", "--data=data"}, flags...)...)
	cmd.Dir, cmd.SysProcAttr = b.TempDir(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	log := bufio.NewReader(must(cmd.StderrPipe()))
	must(0, cmd.Start())
	b.Cleanup(func() {
		must(0, cmd.Process.Signal(os.Interrupt))
		must(0, cmd.Wait())
	})
	for {
		if address := regexp.MustCompile(`PostgreSQL.*(127\.0\.0\.1:\d+)`).FindStringSubmatch(must(log.ReadString('\n'))); address != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would stop the server
			return "postgres://streamsql@" + address[1] + "/streamsql?sslmode=disable", cmd.Process.Pid
		}
	}
}
