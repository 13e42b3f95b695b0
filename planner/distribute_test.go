package planner

import (
	"os"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

// TestDistribution checks where plans are cut, which is a stored format. Cases are as for TestPlans.
// Streams are spread, and tables are not.
func TestDistribution(t *testing.T) {
	const path, divider = "testdata/distribution/plans.txt", "\n----\n"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	cluster := Cluster{Tasks: 4, Placement: func(r *Relation) Placement {
		return Placement{Spread: r.Kind == sql.StreamObject, Scales: r.Kind == sql.StreamObject}
	}}
	cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	for i, want := range cases {
		query, _, _ := strings.Cut(want, divider)
		cases[i] = query + divider + strings.Join(continuous(t, query, Options{}).Distribute(cluster).Explain(), "\n")
		if cases[i] != want && !*rewriteFiles {
			t.Errorf("got:\n%s\nwant:\n%s", cases[i], want)
		}
	}
	if *rewriteFiles {
		if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
