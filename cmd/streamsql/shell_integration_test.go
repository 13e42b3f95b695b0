//go:build integration && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// pane is a terminal in a tmux server of the test's own.
type pane struct {
	*testing.T
	home string
}

// openPane runs a script in a window of 80 by 24, which stays open after it.
func openPane(t *testing.T, script string) pane {
	// The path of a socket must be short.
	p := pane{t, must(os.MkdirTemp("", "pane"))}
	t.Cleanup(func() {
		_ = p.command("kill-server").Run()
		_ = os.RemoveAll(p.home)
	})
	p.tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-x", "80", "-y", "24", "-c", p.home, "sh", "-c", "trap : INT; "+script+"; cat")
	return p
}

func (p pane) command(args ...string) *exec.Cmd {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(p.home, "tmux")}, args...)...)
	cmd.Env = []string{"HOME=" + p.home, "PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "PGUSER=ana"}
	return cmd
}

func (p pane) tmux(args ...string) string {
	p.Helper()
	out, err := p.command(args...).CombinedOutput()
	if err != nil {
		p.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

func (p pane) press(keys ...string) { p.tmux(append([]string{"send-keys"}, keys...)...) }

// send types text, or with the flag -p pastes it.
func (p pane) send(text string, flags ...string) {
	file := filepath.Join(p.home, "keys")
	must(0, os.WriteFile(file, []byte(text), 0o600))
	p.tmux("load-buffer", file)
	p.tmux(append([]string{"paste-buffer"}, flags...)...)
}

// await waits until the screen ends in a pattern, and returns the screen.
func (p pane) await(pattern string) (screen string) {
	p.Helper()
	ending := regexp.MustCompile(pattern + `$`)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		screen = regexp.MustCompile(` +\n`).ReplaceAllString(p.tmux("capture-pane", "-p"), "\n")
		if screen = strings.TrimSpace(screen); ending.MatchString(screen) {
			return screen
		}
	}
	p.Fatalf("the screen does not end in\n%s\nbut is\n%s", pattern, screen)
	return ""
}

func (p pane) see(ending string) string {
	p.Helper()
	return p.await(regexp.QuoteMeta(ending))
}

func embeddedShellInTmux(t *testing.T, binary string) {
	p := openPane(t, fmt.Sprintf(`modes=$(stty -g); for run in 1 2; do sh -c 'echo $$ >pid; exec %s'; echo "status $?"; `+
		`[ "$modes" = "$(stty -g)" ] && echo restored; done`, binary))
	p.see("streamsql=>")
	p.send("CREATE TABLE pages (\n")
	p.see("streamsql(>")
	p.send("\tpage\tTEXT, n INT);\nCOPY pages FROM STDIN;\n漢é\t1\n\\.\nCREATE SECRET s AS 'hidden';\nBEGIN;\n", "-p")
	p.see("COPY 1\nstreamsql=> CREATE SECRET s AS 'hidden';\nCREATE SECRET\nstreamsql=> BEGIN;\nBEGIN\nstreamsql=*>")

	p.send("SEL\t* FR\tpa\t WHERE pag\t <> '';\n")
	p.see("SELECT * FROM pages WHERE page <> '';\n page | n\n------+---\n 漢é  | 1\n(1 row)\n\nstreamsql=*>")
	p.send("SELECT nope;\n")
	p.see("LINE 1: SELECT nope;\n               ^\nstreamsql=!>")
	p.send("ROLLBACK;\nSELECT 'given\nup")
	p.see("streamsql'> up")
	p.press("C-c")
	p.see("up^C\nstreamsql=>")

	p.send("SELECT * FROM pages EMIT CHANGES;\nDROP TABLE pages;\n", "-p")
	p.see(" 漢é  | 1\n(1 row, 1 change; Ctrl-C to stop)")
	p.press("C-c")
	p.see(" 漢é  | 1\n(1 row)\n\nstreamsql=>")
	p.send("SELECT count(*)\n  FROM pages;\n")
	p.see("     1\n(1 row)\n\nstreamsql=>")
	p.press("C-d")
	p.await(`status 0\nrestored\n(?s:.*)streamsql=>`)

	path := filepath.Join(p.home, ".streamsql_history")
	if history := string(must(os.ReadFile(path))); strings.Contains(history, "hidden") || must(os.Stat(path)).Mode() != 0o600 {
		t.Errorf("the history is not private:\n%s", history)
	}
	p.press("Up", "Enter")
	p.await(`LINE 2:   FROM pages;\n(?s:.*)streamsql=>`)
	var pid int
	must(fmt.Sscan(string(must(os.ReadFile(filepath.Join(p.home, "pid")))), &pid))
	must(0, syscall.Kill(pid, syscall.SIGTERM))
	p.see("status 1\nrestored")
}

func remoteShellInTmux(t *testing.T, binary string) {
	address, cut := serveEmpty(t)
	write := func(script string) {
		t.Helper()
		if got := runWith(t, script, "postgres://ana:right@"+address); got.status != exitDone {
			t.Fatalf("%+v", got)
		}
	}
	write(`CREATE TABLE t (page TEXT PRIMARY KEY, n INT); INSERT INTO t VALUES ('a', 1); CREATE USER ana PASSWORD 'right' ROLE admin`)
	p := openPane(t, binary+" "+address)
	p.see("Password for user ana:")
	for strings.Contains(" "+string(must(exec.Command("stty", "-a", "-F", strings.TrimSpace(p.tmux("display", "-p", "#{pane_tty}"))).Output())), " echo ") {
		time.Sleep(10 * time.Millisecond)
	}
	p.send("right\n")
	if screen := p.see("streamsql=>"); strings.Contains(screen, "right") {
		t.Errorf("the password is shown:\n%s", screen)
	}

	p.send("SELECT n, page FROM t EMIT CHANGES;\n")
	p.see(" 1 | a\n(1 row, 1 change; Ctrl-C to stop)")
	write(`INSERT INTO t VALUES ('b', 1)`)
	p.see(" 1 | b\n(2 rows, 2 changes; Ctrl-C to stop)")
	write(`UPDATE t SET n = 20 WHERE page = 'a'`)
	p.see("CHANGES;\n n  | page\n----+------\n 20 | a\n  1 | b\n(2 rows, 4 changes; Ctrl-C to stop)")
	write(`DELETE FROM t WHERE page = 'a'`)
	p.see("CHANGES;\n n  | page\n----+------\n  1 | b\n(1 row, 5 changes; Ctrl-C to stop)")
	write(`INSERT INTO t SELECT repeat('x', 60) || n, n FROM generate_series(1, 100) n`)
	p.see("(last 19 of 101 rows, 105 changes; Ctrl-C to stop)")
	p.tmux("resize-window", "-x", "50", "-y", "8")
	p.await(`^n +\| +page\n-+\+-+\n( +\d+ \| x+…\n){3}\(last 3 of 101 rows, 105 changes; Ctrl-C to stop\)`)
	p.tmux("resize-window", "-x", "100", "-y", "24")
	p.see("(last 19 of 101 rows, 105 changes; Ctrl-C to stop)")

	cut()
	p.await(`\(last 19 of 101 rows\)\n\nERROR:  the connection to the server was lost\n.*\nstreamsql=\?>`)
	p.send("BEGIN;\n")
	p.await(`NOTICE:  connected again.*\nBEGIN\nstreamsql=\*>`)
	cut()
	p.send("DELETE FROM t;\nDELETE FROM t;\n", "-p")
	p.await(`The transaction is rolled back.*\n.*\nstreamsql=\?>`)
	p.send("SELECT count(*) FROM t;\n")
	p.see("   101\n(1 row)\n\nstreamsql=>")
}
