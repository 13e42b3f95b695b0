package planner

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/sql"
)

var rewriteFiles = flag.Bool("rewrite", false, "record the plans in testdata anew")

const schema = `
	CREATE STREAM clicks (ts TIMESTAMP, page TEXT, visitor BIGINT, ms INT, WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
	CREATE STREAM untimed (ts TIMESTAMP, n INT);
	CREATE TABLE pages (id INT PRIMARY KEY, title TEXT, score DOUBLE PRECISION)`

type testCatalog map[string]*Relation

func (c testCatalog) Relation(name sql.Name) (*Relation, error) {
	if r := c[name.Name]; r != nil {
		return r, nil
	}
	return nil, sql.Errorf(sql.UndefinedTable, "no relation %s", name)
}

// explain plans the script's last statement. A query that ends with EMIT CHANGES is
// continuous.
func explain(script string) (lines []string, err error) {
	catalog := testCatalog{}
	c := &Context{Catalog: catalog, Zone: time.UTC}
	for parsed, err := range sql.Statements(script) {
		if err != nil {
			return nil, err
		}
		if create, ok := parsed.Statement.(*sql.CreateRelation); ok {
			d, err := c.Define(create)
			if err != nil {
				return nil, err
			}
			catalog[d.Name] = &d.Relation
			continue
		}
		q, plan := parsed.Statement.(*sql.Query), c.Query
		if q.EmitChanges {
			plan = c.Continuous
		}
		p, err := plan(q, Options{})
		if err != nil {
			return nil, err
		}
		if lines = p.Explain(); q.EmitChanges {
			lines = append(lines, fmt.Sprintf("append-only %t, key %v", p.AppendOnly, p.Key))
		}
	}
	return lines, nil
}

// TestPlans checks the files in testdata. Cases are set apart by blank lines: a
// query, a line of four dashes, and its plan or its error.
func TestPlans(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
		for i, want := range cases {
			query, _, _ := strings.Cut(want, "\n----")
			lines, err := explain(schema + ";\n" + query)
			if err != nil {
				lines = []string{fmt.Sprintf("error %s: %v", sql.AsError(err, "").Code, err)}
			}
			if cases[i] = query + "\n----\n" + strings.Join(lines, "\n"); cases[i] != want && !*rewriteFiles {
				t.Errorf("%s: got\n%s\nwant\n%s", path, cases[i], want)
			}
		}
		if *rewriteFiles {
			if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}
