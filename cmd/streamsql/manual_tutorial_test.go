package main

import (
	"strings"
	"testing"
)

const tutorialPath = "docs/tutorial.md"

// TestManualTutorial follows the tutorial with a shell on a server, which it restarts after every
// block. Whatever a block prints has to be on the page.
func TestManualTutorial(t *testing.T) {
	p := readPages(t, tutorialPath)[0]
	blocks := p.sqlBlocks()
	if len(blocks) == 0 {
		t.Fatalf("%s has no SQL", p.path)
	}
	inFolder(t, nil)
	for _, b := range blocks {
		statements := b.redirected(t, p, nil)
		// The reader ends a live table with Ctrl-C. Here its first row does.
		query, live := strings.CutSuffix(statements, "EMIT CHANGES;\n")
		if live {
			statements = query + "EMIT CHANGES LIMIT 1"
		}
		var got outcome
		whileServing(t, "--data shop --min-free-disk 0", func(address string) { got = runWith(t, statements, address) })
		if live {
			got.out = "" // a script gets changes, not the table that the page describes
		}
		b.expect(t, p, got)
	}
}
