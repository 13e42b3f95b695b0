package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// repositoryRoot is relative to the folder in which a test starts.
const repositoryRoot = "../.."

// page is a Markdown file.
type page struct {
	// path starts at the root of the repository, and has slashes.
	path, text string
}

// readPages returns the pages that some patterns match, each of which has to match one.
func readPages(t *testing.T, patterns ...string) (pages []page) {
	t.Helper()
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(repositoryRoot, pattern))
		if len(paths) == 0 {
			t.Fatalf("no page is %s: %v", pattern, err)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages = append(pages, page{
				path: strings.TrimPrefix(filepath.ToSlash(path), repositoryRoot+"/"),
				text: strings.ReplaceAll(string(text), "\r\n", "\n"),
			})
		}
	}
	return pages
}

func readManual(t *testing.T) []page {
	return readPages(t, "README.md", "CONTRIBUTING.md", "docs/*.md")
}

// lineAt returns the number of the line that has an offset.
func (p page) lineAt(offset int) int { return 1 + strings.Count(p.text[:offset], "\n") }

// sqlBlock is SQL that a page shows in a fence, or hides from readers in a comment that starts with "setup".
type sqlBlock struct {
	line int
	sql  string
	// output is the fence without a language that comes right after the block, if there is one.
	output string
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	setupBlock  = regexp.MustCompile(`(?ms)^<!-- setup\s(.*?)-->`)
)

// sqlBlocks returns them in their order.
func (p page) sqlBlocks() (blocks []sqlBlock) {
	fences := fencedBlock.FindAllStringSubmatchIndex(p.text, -1)
	language := func(fence []int) string { return p.text[fence[2]:fence[3]] }
	content := func(fence []int) string { return p.text[fence[4]:fence[5]] }
	for i, fence := range fences {
		if !strings.EqualFold(language(fence), "sql") {
			continue
		}
		block := sqlBlock{line: p.lineAt(fence[0]), sql: content(fence)}
		if i+1 < len(fences) {
			if next := fences[i+1]; language(next) == "" && strings.TrimSpace(p.text[fence[1]:next[0]]) == "" {
				block.output = content(next)
			}
		}
		blocks = append(blocks, block)
	}
	for _, setup := range setupBlock.FindAllStringSubmatchIndex(p.text, -1) {
		blocks = append(blocks, sqlBlock{line: p.lineAt(setup[0]), sql: p.text[setup[2]:setup[3]]})
	}
	slices.SortFunc(blocks, func(a, b sqlBlock) int { return a.line - b.line })
	return blocks
}

func TestManualBlocksAreFound(t *testing.T) {
	p := page{text: strings.ReplaceAll(`~~~sql
SELECT 1;
~~~

~~~
one
~~~
<!-- setup
SELECT 2;
-->
~~~text
SELECT ...
~~~
1. In a list:
   ~~~sql
   SELECT 3;
   ~~~
Words come between.
~~~
not its output
~~~
`, "~", "`")}
	want := []sqlBlock{{1, "SELECT 1;\n", "one\n"}, {8, "SELECT 2;\n", ""}, {15, "   SELECT 3;\n", ""}}
	if got := p.sqlBlocks(); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
