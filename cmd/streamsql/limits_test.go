package main

import (
	"strings"
	"testing"
)

// repeated is one byte without end.
type repeated byte

func (r repeated) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(r)
	}
	return len(p), nil
}

func TestLimitsOfTheCommand(t *testing.T) {
	if got := runWith(t, "", "run", "--parallelism=257", "-c", "SELECT 1"); got.status == exitDone || !strings.Contains(got.err, "256") {
		t.Errorf("got %+v", got)
	}
	var out, said strings.Builder
	if status := execute(t.Context(), nil, console{repeated('x'), &out, &said}); status != exitError || !strings.Contains(said.String(), "longer than 64 MiB") {
		t.Errorf("a line without an end gives %d, %.200q", status, said.String())
	}
}
