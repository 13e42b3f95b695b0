// Dist builds the archives of a release, with a file of their checksums. It needs only Go, and runs in the
// root of the repository. The same commit and Go version give the same bytes.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/version"
)

const (
	command      = "./cmd/streamsql"
	allPlatforms = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64"
)

// shipped has the patterns of what goes with the binary: the manual, and the examples with their data.
var shipped = []string{"*.md", "LICENSE*", "docs", "examples", "testdata/flights"}

func main() {
	out := flag.String("o", "dist", "the folder for the archives")
	platforms := flag.String("platforms", allPlatforms, "the systems and processors to build for")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*out, strings.Fields(*platforms)); err != nil {
		log.Fatalln("dist:", err)
	}
}

func release(out string, platforms []string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, name := range platforms {
		system, processor, ok := strings.Cut(name, "/")
		if !ok {
			return fmt.Errorf("%q is not a platform such as linux/amd64", name)
		}
		file, archive, err := platform{system, processor}.pack()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(out, file), archive, 0o666); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), file)
		fmt.Println(filepath.Join(out, file))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

type platform struct{ system, processor string }

// pack returns the platform's archive and its name.
func (p platform) pack() (name string, archive []byte, err error) {
	binary, info, err := p.build()
	if err != nil {
		return "", nil, err
	}
	notices, err := p.notices()
	if err != nil {
		return "", nil, err
	}
	manual, err := readShipped()
	if err != nil {
		return "", nil, err
	}
	number, _ := version.Of(info)
	c := contents{
		folder: strings.Join([]string{"streamsql", strings.Trim(number, "()"), p.system, p.processor}, "_"),
		files:  append([]file{binary, {name: "THIRD_PARTY_NOTICES.txt", data: notices}}, manual...),
	}
	if c.time, err = time.Parse(time.RFC3339, version.Setting(info, "vcs.time")); err != nil {
		c.time = time.Now() // the source is not in git
	}
	if p.system == "windows" {
		archive, err = c.zip()
		return c.folder + ".zip", archive, err
	}
	archive, err = c.tarGz()
	return c.folder + ".tar.gz", archive, err
}

func (p platform) build() (binary file, info *buildinfo.BuildInfo, err error) {
	dir, err := os.MkdirTemp("", "streamsql-dist")
	if err != nil {
		return file{}, nil, err
	}
	defer os.RemoveAll(dir)
	if binary = (file{name: "streamsql", executable: true}); p.system == "windows" {
		binary.name += ".exe"
	}
	path := filepath.Join(dir, binary.name)
	if _, err = p.goCommand("build", "-trimpath", "-buildvcs=auto", "-pgo=off", "-ldflags=-s -w", "-o", path, command); err != nil {
		return file{}, nil, err
	}
	if info, err = buildinfo.ReadFile(path); err == nil {
		binary.data, err = os.ReadFile(path)
	}
	return binary, info, err
}

// goCommand returns what the Go command prints when it works for the platform.
func (p platform) goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.system, "GOARCH="+p.processor), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

func readShipped() (files []file, err error) {
	repository := os.DirFS(".")
	add := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(repository, name)
		files = append(files, file{name: name, data: data})
		return err
	}
	for _, pattern := range shipped {
		found, _ := fs.Glob(repository, pattern) // the patterns are sound
		for _, name := range found {
			if err := fs.WalkDir(repository, name, add); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
