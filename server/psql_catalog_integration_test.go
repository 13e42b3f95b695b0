//go:build integration && linux

package server

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var updateDescriptions = flag.Bool("update-descriptions", false, "rewrite testdata/describe.out")

// psqlOn returns a psql, from the folder PG_BIN or else Debian's, that connects to a fixture.
func psqlOn(f *fixture, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	f.t.Cleanup(cancel)
	program := filepath.Join(cmp.Or(os.Getenv("PG_BIN"), "/usr/lib/postgresql/15/bin"), "psql")
	address := f.listener.Addr().(*net.TCPAddr)
	cmd := exec.CommandContext(ctx, program, append([]string{"-X", "-q", fmt.Sprintf("postgres://streamsql@%s/streamsql", address)}, args...)...)
	cmd.Env = []string{"HOME=" + f.t.TempDir(), "TERM=dumb", "LC_ALL=C", "PGCLIENTENCODING=UTF8"}
	return cmd
}

func describedFixture(t *testing.T) *fixture {
	f := newFixture(t, Config{})
	if out, err := psqlOn(f, "-v", "ON_ERROR_STOP=1", "-f", "testdata/described.sql").CombinedOutput(); err != nil {
		t.Fatalf("psql, which PG_BIN can point to: %v: %s", err, out)
	}
	return f
}

func TestIntegrationPsqlDescribes(t *testing.T) {
	const answers = "testdata/describe.out"
	got, err := psqlOn(describedFixture(t), "-a", "-v", "ON_ERROR_STOP=1", "-f", "testdata/describe.sql").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, got)
	}
	if *updateDescriptions {
		must(0, os.WriteFile(answers, got, 0o644))
	}
	if string(got) != string(must(os.ReadFile(answers))) {
		t.Errorf("psql printed this, and not %s:\n%s", answers, got)
	}
}

// What these print depends on sizes and on the built-in functions, or is an empty list.
func TestIntegrationPsqlLists(t *testing.T) {
	args := []string{"-v", "ON_ERROR_STOP=1"}
	for command := range strings.FieldsSeq(`dS+ dtS+ dvS+ diS+ dE+ dfS+ daS dTS+ dnS+ duS+ dp l+ db+ dA+ dAc dAf dAp dc dC dconfig+ dd ddp
		dD+ des+ det+ deu+ dew+ dF dFd dFp dFt dl dLS do dOS dP+ dRp dRs+ dx dX dy`) {
		args = append(args, "-c", `\`+command)
	}
	out, err := psqlOn(describedFixture(t), append(args, "-c", `\dt streamsql.*`, "-c", `\d+ pg_class`, "-c", `\d+ information_schema.tables`)...).CombinedOutput()
	if _, failure, failed := strings.Cut(string(out), "ERROR:"); failed || err != nil {
		t.Fatalf("%v: %.500s", err, failure)
	}
	for _, want := range []string{"clicks", "date_trunc", "bool_and", "timestamp with time zone", "hot_keys", "relnamespace", "table_type"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("nothing lists %s", want)
		}
	}
}

// inTerminal starts a command on a new pseudo-terminal, and returns the user's end of that.
func inTerminal(t *testing.T, cmd *exec.Cmd) *os.File {
	user := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	var number int
	must(0, must(user.SyscallConn()).Control(func(fd uintptr) {
		must(0, unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0))
		must(0, unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200}))
		number = must(unix.IoctlGetInt(int(fd), unix.TIOCGPTN))
	}))
	own := must(os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0))
	defer own.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = own, own, own, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(0, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test has killed it
		_ = user.Close()
	})
	must(0, user.SetReadDeadline(time.Now().Add(patience)))
	return user
}

func TestIntegrationPsqlCompletes(t *testing.T) {
	terminal := inTerminal(t, psqlOn(describedFixture(t)))
	await := func(want string) {
		t.Helper()
		var shown []byte
		for buffer := make([]byte, 1024); !strings.Contains(string(shown), want); {
			n, err := terminal.Read(buffer)
			if shown = append(shown, buffer[:n]...); err != nil {
				t.Fatalf("the terminal shows %q, and not %q: %v", shown, want, err)
			}
		}
	}
	await("streamsql=")
	for _, c := range []struct{ typed, completed string }{
		{"SELECT * FROM cli", "clicks"},
		{"SELECT * FROM sho", "shop."},
		{"SELECT * FROM shop.ord", "shop.orders"},
		{"SELECT * FROM pg_namesp", "pg_namespace"},
		{"SELECT * FROM clicks WHERE vis", "visitor"},
		{"UPDATE shop.orders SET pri", "price"},
		{"DROP VIEW per", "per_minute"},
		{"DROP FUNCTION with_tax (", "numeric"},
		{`\sf with_`, `\sf with_tax`},
		{`\dT timestampt`, "timestamptz"},
		{`\du stre`, `\du streamsql`},
		{"SHOW statement_t", "statement_timeout"},
	} {
		const clearLine = "\x15"
		must(terminal.WriteString(clearLine + c.typed + "\t"))
		await(c.completed)
	}
}
