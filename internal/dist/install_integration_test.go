//go:build integration && linux

package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	module = "github.com/streamsql/streamsql"
	tag    = "v0.99.0"
)

// shell runs commands outside the checkout.
type shell struct {
	*testing.T
	env []string
}

func (s shell) run(dir string, args ...string) string {
	s.Helper()
	var said bytes.Buffer
	cmd := exec.CommandContext(s.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), s.env...), &said
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s%s", strings.Join(args, " "), err, out, &said)
	}
	return string(out)
}

func (s shell) expect(got string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.Errorf("no %q in:\n%.2000s", part, got)
		}
	}
}

// publish returns a git repository that has the working tree under the tag.
func (s shell) publish() string {
	repository, checkout := s.TempDir(), os.DirFS("../..")
	for name := range strings.SplitSeq(s.run("../..", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if data, err := fs.ReadFile(checkout, name); err == nil { // or else it has been deleted
			must(0, os.MkdirAll(filepath.Join(repository, filepath.Dir(name)), 0o700))
			must(0, os.WriteFile(filepath.Join(repository, name), data, 0o600))
		}
	}
	s.run(repository, "git", "init", "-q")
	s.run(repository, "git", "add", "--force", ".")
	s.run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Release")
	s.run(repository, "git", "tag", tag)
	return repository
}

// keepsAViewCurrent has a binary take rows into a view, and more rows after a restart.
func (s shell) keepsAViewCurrent(binary string) {
	dir := s.TempDir()
	s.expect(s.run(dir, binary, "version"), "streamsql version "+tag+"\n")
	s.run(dir, binary, "run", "--data=data", "-c", `CREATE STREAM clicks (page TEXT);
		CREATE VIEW hits AS SELECT page, count(*) AS n FROM clicks GROUP BY page; INSERT INTO clicks VALUES ('/home'), ('/docs')`)
	got := s.run(dir, binary, "run", "--data=data", "--format=csv", "-c", `INSERT INTO clicks VALUES ('/home'); SELECT * FROM hits ORDER BY 1`)
	s.expect(got, "page,n\n/docs,1\n/home,2\n")
}

const embedder = `package main

import (
	"context"
	"fmt"

	"github.com/streamsql/streamsql"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func main() {
	ctx := context.Background()
	db := must(streamsql.Open(ctx, streamsql.Options{DataDir: "data"}))
	defer db.Close()
	must(db.Exec(ctx, "CREATE STREAM clicks (page TEXT); CREATE VIEW hits AS SELECT count(*) FROM clicks"))
	must(0, db.Append(ctx, "clicks", []any{"/home"}, []any{"/docs"}))
	for rows, n := must(db.Query(ctx, "TABLE hits")), 0; rows.Next(); fmt.Println(n, "hits") {
		must(0, rows.Scan(&n))
	}
}
`

// TestIntegrationInstall goes each way by which a user gets streamsql. It reaches no network: the module
// comes from a repository of its own, and the dependencies from what has been downloaded.
func TestIntegrationInstall(t *testing.T) {
	sh := shell{T: t}
	repository := sh.publish()
	downloads := filepath.Join(strings.TrimSpace(sh.run(".", "go", "env", "GOMODCACHE")), "cache", "download")
	env := []string{
		"GOMODCACHE=" + t.TempDir(), "GOPROXY=file://" + downloads, "GOPRIVATE=" + module, "GONOPROXY=" + module, "GOSUMDB=off",
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", // all three then share what is compiled
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}

	t.Run("archive", func(t *testing.T) {
		sh, out := shell{t, env}, t.TempDir()
		sh.run(repository, "go", "run", "./internal/dist", "-o", out, "-platforms", "linux/"+runtime.GOARCH)
		name := "streamsql_" + tag + "_linux_" + runtime.GOARCH
		sh.expect(sh.run(out, "sha256sum", "--check", "SHA256SUMS"), name+".tar.gz: OK")
		sh.run(out, "tar", "xf", name+".tar.gz")
		unpacked := filepath.Join(out, name)
		sh.expect(sh.run(unpacked, "cat", "THIRD_PARTY_NOTICES.txt"), "\nGo\n", "github.com/cockroachdb/pebble/v2 v2.", "--- NOTICE.txt ---")
		sh.expect(sh.run(unpacked, "./streamsql", "run", "examples/flights.sql"), "213.5", "(5 rows)")
		sh.keepsAViewCurrent(filepath.Join(unpacked, "streamsql"))
	})

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		sh := shell{t, append(env, "GOBIN="+bin)}
		sh.run(bin, "go", "install", module+"/cmd/streamsql@"+tag)
		sh.keepsAViewCurrent(filepath.Join(bin, "streamsql"))
	})

	t.Run("another module", func(t *testing.T) {
		sh, dir := shell{t, env}, t.TempDir()
		must(0, os.WriteFile(filepath.Join(dir, "main.go"), []byte(embedder), 0o600))
		sh.run(dir, "go", "mod", "init", "example.com/embedder")
		sh.run(dir, "go", "get", module+"@"+tag)
		sh.expect(sh.run(dir, "go", "run", "."), "2 hits\n")
	})
}
