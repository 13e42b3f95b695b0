package sql

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var rewriteScripts = flag.Bool("rewrite", false, "record the present output in testdata/*.txt")

// scriptCase is a paragraph of a file in testdata:
//
//	# Any number of comment lines.
//	command
//	input
//	----
//	expected output
type scriptCase struct {
	line                           int
	comment, command, input, wants string
}

// scriptCommands turn a case's input into its output.
var scriptCommands = map[string]func(input string) string{
	// parse prints the tree of each statement in a script, and positions does so
	// with the nodes' positions.
	"parse":     func(input string) string { return printScript(printer{}, input) },
	"positions": func(input string) string { return printScript(printer{positions: true}, input) },
	// The rest take each line of the input by itself.
	"each": eachLine(func(line string) string { return printScript(printer{}, line) }),
	"expr": eachLine(func(line string) string {
		script := "SELECT " + line
		for parsed, err := range Statements(script) {
			if err != nil {
				return printError(err, script)
			}
			return printer{}.join(parsed.Statement.(*Query).Body.(*Select).Items, ", ")
		}
		return ""
	}),
	"type": eachLine(func(line string) string {
		typ, err := ParseType(line)
		if err != nil {
			return printError(err, line)
		}
		return typ.String()
	}),
	"skeleton": eachLine(func(line string) string {
		l := lexer{script: line}
		r := rewriter{cursor: &cursor{script: line, tokens: l.statement(nil)}}
		r.query()
		return strings.NewReplacer(" ( ", "(", " )", ")", " ,", ",").Replace(strings.TrimSpace(string(r.skeleton)))
	}),
}

func TestScripts(t *testing.T) {
	for _, path := range glob(t, "testdata/*.txt") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var recorded []string
			for _, c := range readScript(t, path) {
				run, ok := scriptCommands[c.command]
				if !ok {
					t.Fatalf("%s:%d: unknown command %q", path, c.line, c.command)
				}
				got := run(c.input)
				if got != c.wants && !*rewriteScripts {
					t.Errorf("%s:%d:\n%s\ngot:\n%s\nwant:\n%s", path, c.line, c.input, got, c.wants)
				}
				recorded = append(recorded, fmt.Sprintf("%s%s\n%s\n----\n%s\n", c.comment, c.command, c.input, got))
			}
			if *rewriteScripts {
				if err := os.WriteFile(path, []byte(strings.Join(recorded, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func glob(t testing.TB, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no files match %s: %v", pattern, err)
	}
	return paths
}

func readParagraphs(t testing.TB, path string) []string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n\n")
}

func readScript(t testing.TB, path string) []scriptCase {
	var cases []scriptCase
	line := 1
	for _, paragraph := range readParagraphs(t, path) {
		c := scriptCase{line: line}
		line += strings.Count(paragraph, "\n") + 2
		for strings.HasPrefix(paragraph, "#") {
			comment, rest, _ := strings.Cut(paragraph, "\n")
			c.comment, paragraph = c.comment+comment+"\n", rest
		}
		c.command, paragraph, _ = strings.Cut(paragraph, "\n")
		c.input, c.wants, _ = strings.Cut(paragraph, "\n----\n")
		cases = append(cases, c)
	}
	return cases
}

func eachLine(run func(line string) string) func(string) string {
	return func(input string) string {
		lines := strings.Split(input, "\n")
		for i, line := range lines {
			lines[i] = run(line)
		}
		return strings.Join(lines, "\n")
	}
}

func printScript(p printer, script string) string {
	var lines []string
	for parsed, err := range Statements(script) {
		if err != nil {
			lines = append(lines, printError(err, script))
		} else {
			lines = append(lines, p.print(parsed.Statement))
		}
	}
	return strings.Join(lines, "\n")
}

func printError(err error, script string) string {
	e := AsError(err, InternalError)
	text := fmt.Sprintf("%s: %s\n%s", e.Code, e.Message, e.Excerpt(script))
	if e.Hint != "" {
		text += "\nHINT: " + e.Hint
	}
	return text
}
