package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func TestZipKeepsNamesAndBytes(t *testing.T) {
	c := contents{"top", []file{{"streamsql.exe", []byte("MZ"), true}, {"docs/sql.md", []byte("# SQL"), false}}, time.Unix(1e9, 0).UTC()}
	archive := must(c.zip())
	unpacked := must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))
	for _, f := range c.files {
		if got := must(fs.ReadFile(unpacked, "top/"+f.name)); !bytes.Equal(got, f.data) {
			t.Errorf("%s has %q", f.name, got)
		}
	}
}

func TestTermsHaveEachLegalFileAndNoOther(t *testing.T) {
	root := t.TempDir()
	c := component{root, map[string]bool{root: true, filepath.Join(root, "copied"): true}}
	must(0, os.Mkdir(filepath.Join(root, "copied"), 0o700))
	must(0, os.WriteFile(filepath.Join(root, "notice_test.go"), []byte("code"), 0o600))
	if _, err := c.terms(); err == nil || !strings.Contains(err.Error(), "no licence") {
		t.Errorf("got %v", err)
	}
	must(0, os.WriteFile(filepath.Join(root, "NOTICE.txt"), []byte("ours\n"), 0o600))
	must(0, os.WriteFile(filepath.Join(root, "copied", "LICENSE-MIT"), []byte("theirs"), 0o600))
	if got := string(must(c.terms())); got != "\n--- NOTICE.txt ---\n\nours\n\n--- copied/LICENSE-MIT ---\n\ntheirs\n" {
		t.Errorf("got %q", got)
	}
}
