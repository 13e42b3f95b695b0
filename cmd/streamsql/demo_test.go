package main

import (
	"bytes"
	"strings"
	"testing"
)

// Every statement that the demo suggests has to work.
func TestDemo(t *testing.T) {
	var script string
	for line := range strings.Lines(demoBanner) {
		if statement, _, ok := strings.Cut(line, ";"); ok {
			script += strings.Replace(statement, "EMIT CHANGES", "EMIT CHANGES LIMIT 25", 1) + ";\n"
		}
	}
	var out, messages bytes.Buffer
	status := execute(t.Context(), []string{"demo", "--listen=127.0.0.1:0", "--http="}, console{strings.NewReader(script), &out, &messages})
	if status != exitDone || !strings.Contains(out.String(), "page_1 ") || !strings.Contains(messages.String(), "psql -h 127.0.0.1 -p ") {
		t.Errorf("status %d, with output\n%s\nand messages\n%s", status, &out, &messages)
	}
}
