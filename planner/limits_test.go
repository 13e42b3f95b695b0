package planner

import (
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// A data folder has to open, whatever limits have come since its views were made.
func TestStoredQueriesAreBeyondTheLimits(t *testing.T) {
	for _, query := range []string{
		`SELECT 1 FROM (SELECT 1 AS n) AS t ORDER BY n` + strings.Repeat(", n", maxColumns),
		`SELECT sum(1)` + strings.Repeat(", sum(1) + sum(1) + sum(1) + sum(1)", maxAggregates/4),
		`SELECT ` + strings.Repeat("ROW(", 40) + "1" + strings.Repeat(")", 40),
	} {
		for parsed, err := range sql.Statements(query) {
			if err != nil {
				t.Fatal(err)
			}
			for _, stored := range []bool{false, true} {
				c := &Context{Catalog: testCatalog{}, Zone: time.UTC, Rebuilding: stored}
				if _, err := c.Query(parsed.Statement.(*sql.Query), Options{}); (err == nil) != stored {
					t.Errorf("%.40s, stored %v: %v", query, stored, err)
				}
			}
		}
	}
}
