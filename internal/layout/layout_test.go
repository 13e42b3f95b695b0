// Package layout has only tests, which guard the direction of imports. They read the source of all
// platforms and build tags, but not that of tests.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/streamsql/streamsql"

var repository = os.DirFS("../..")

// patterns name packages: ours by their folders, with "." for the root, and others by their paths.
// One that ends in "/..." includes all below it.
type patterns []string

func (all patterns) match(name string) bool {
	return slices.ContainsFunc(all, func(pattern string) bool {
		tree, isTree := strings.CutSuffix(pattern, "/...")
		return name == tree || isTree && strings.HasPrefix(name, tree+"/")
	})
}

// imports returns what each of our packages imports.
func imports(t *testing.T) map[string][]string {
	all := map[string][]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		folder := path.Dir(name)
		own, err := importsOf(name)
		all[folder] = slices.Compact(slices.Sorted(slices.Values(append(own, all[folder]...))))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func importsOf(name string) (imported []string, _ error) {
	if strings.HasSuffix(name, "_test.go") {
		return nil, nil
	}
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		to, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
		if rest, isOurs := strings.CutPrefix(to, module); isOurs {
			imported = append(imported, path.Clean("."+rest))
		} else if isForeign(to) {
			imported = append(imported, to)
		}
	}
	return imported, nil
}

// isForeign reports whether a package is neither ours nor in the standard library.
func isForeign(name string) bool {
	host, _, _ := strings.Cut(name, "/")
	return name != "." && strings.Contains(host, ".")
}

// table returns the first column of the table of packages in the architecture's page.
func table(t *testing.T) (rows []patterns) {
	page, err := fs.ReadFile(repository, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, cell := range regexp.MustCompile("(?m)^\\| (`[^|]*)").FindAllStringSubmatch(section, -1) {
		rows = append(rows, strings.FieldsFunc(cell[1], func(r rune) bool { return strings.ContainsRune("`, ", r) }))
	}
	return rows
}

func TestImportsPointDownTheTable(t *testing.T) {
	all, rows := imports(t), table(t)
	rowOf := func(name string) int {
		return slices.IndexFunc(rows, func(row patterns) bool { return row.match(name) })
	}
	for from, imported := range all {
		if rowOf(from) < 0 {
			t.Errorf("%s has no place in the table of docs/architecture.md", from)
		}
		for _, to := range imported {
			if row := rowOf(to); row >= 0 && row < rowOf(from) {
				t.Errorf("%s imports %s, which is above it in the table of docs/architecture.md", from, to)
			}
		}
	}
	for _, pattern := range slices.Concat(rows...) {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(all)), patterns{pattern}.match) {
			t.Errorf("the table of docs/architecture.md has %s, which does not exist", pattern)
		}
	}
}

// These may import less of ours than all that is below them.
func TestStagesKnowOnlyWhatTheyNeed(t *testing.T) {
	columns := patterns{"sql/...", "window", "internal/vector", "internal/wire"}
	ofConnectors := patterns{
		"connector/...", "internal/fileroot", "internal/fork", "internal/kafkaclient", "internal/park", "internal/sniff", "internal/tlsoption",
	}
	for stage, allowed := range map[string]patterns{
		"sql/...":       {"sql/..."},
		"window":        nil,
		"storage":       {"internal/park"},
		"connector":     {"sql/..."},
		"connector/...": slices.Concat(columns, ofConnectors),
		"planner":       slices.Concat(columns, patterns{"internal/expr", "internal/function"}),
	} {
		for from, imported := range imports(t) {
			for _, to := range imported {
				if (patterns{stage}).match(from) && !isForeign(to) && !allowed.match(to) {
					t.Errorf("%s imports %s, but may import only %v", from, to, allowed)
				}
			}
		}
	}
}

func TestLibrariesStayInTheirPackages(t *testing.T) {
	const files = "github.com/cockroachdb/pebble/v2/vfs" // all stored files go through it, so that tests can fail them
	homes := map[string]string{"github.com/pingcap/...": "sql", "github.com/cockroachdb/...": "storage"}
	for from, imported := range imports(t) {
		for _, to := range imported {
			for library, home := range homes {
				if (patterns{library}).match(to) && from != home && to != files {
					t.Errorf("%s imports %s, which only %s may", from, to, home)
				}
			}
		}
	}
}

// A program that embeds the engine links only the clients of the connectors that it passes to Open.
func TestRootLinksNoClient(t *testing.T) {
	const types = "github.com/jackc/pgx/v5/pgtype" // it has no connection
	clients := patterns{"github.com/twmb/franz-go/...", "github.com/redis/...", "github.com/jackc/...", "connector/redis"}
	all, linked := imports(t), []string{"."}
	for i := 0; i < len(linked); i++ {
		for _, to := range all[linked[i]] {
			if clients.match(to) && to != types {
				t.Errorf("the root package links %s, through %s", to, linked[i])
			} else if !slices.Contains(linked, to) {
				linked = append(linked, to)
			}
		}
	}
}
