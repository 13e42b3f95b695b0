package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/storage"
)

func TestVersion(t *testing.T) {
	got := runWith(t, "", "version")
	if !strings.HasPrefix(got.out, "streamsql ") || !strings.HasSuffix(got.out, fmt.Sprintf("data format: %d\n", storage.FormatVersion)) {
		t.Errorf("got %+v", got)
	}
	expect(t, runWith(t, "", "--version"), got)
}

// Deployments name the version that they want in just such a variable.
func TestVersionIsNotAFlagOfTheEnvironment(t *testing.T) {
	t.Setenv("STREAMSQL_VERSION", "1.2.3")
	expect(t, runWith(t, "", "--format=csv", "-c", "SELECT 1 AS n"), outcome{out: "n\n1\n"})
}
