package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWatch(t *testing.T) {
	requests, err := os.Create(filepath.Join(t.TempDir(), "it's.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer requests.Close()
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	go func() { out.CloseWithError(watch(ctx, requests.Name(), out)) }()
	lines := bufio.NewReader(printed)
	for _, page := range []string{"/pay", "/cart"} {
		if _, err := requests.WriteString(strings.Repeat(`{"page": "/home", "status": 200}`+"\n"+`{"page": "`+page+`", "status": 503}`+"\n", 3)); err != nil {
			t.Fatal(err)
		}
		if line, err := lines.ReadString('\n'); line != `"`+page+`" is failing`+"\n" {
			t.Fatalf("got %q, %v", line, err)
		}
	}
	cancel()
	if rest, err := io.ReadAll(lines); len(rest) > 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("it ends with %q, %v", rest, err)
	}
}
