package planner

import (
	"fmt"
	"strings"
	"testing"
)

// TestDeepQueriesArePlannedQuickly would not end if a level doubled the work of those below it.
func TestDeepQueriesArePlannedQuickly(t *testing.T) {
	const depth = 40
	// Each level is put in the place of the next one's $inner, and refers to that one as $up.
	for name, c := range map[string]struct{ innermost, level string }{
		"ASOF joins":  {"TABLE clicks", "SELECT a.* FROM ($inner) a ASOF JOIN clicks b ON b.page = a.page AND b.ts <= a.ts"},
		"inner joins": {"TABLE pages", "SELECT a.* FROM pages a JOIN ($inner) b ON b.title = a.title WHERE b.id > 1"},
		"NOT IN":      {"SELECT id FROM pages", "SELECT id FROM pages WHERE id NOT IN ($inner)"},
		"EXISTS":      {"TABLE pages", "SELECT 1 FROM pages $here WHERE $here.id < $up.score AND EXISTS ($inner)"},
		"scalars":     {"SELECT 1", "SELECT max(id) FROM pages $here WHERE $here.id = $up.id AND $here.id > ($inner)"},
		"ranks":       {"TABLE pages", "SELECT * FROM ($inner) a QUALIFY rank() OVER (PARTITION BY title ORDER BY id) < 5"},
	} {
		t.Run(name, func(t *testing.T) {
			query := c.innermost
			for i := range depth {
				query = strings.NewReplacer("$inner", query, "$here", fmt.Sprint("p", i), "$up", fmt.Sprint("p", min(i+1, depth-1))).Replace(c.level)
			}
			if _, err := explain(schema + ";" + query + " EMIT CHANGES"); err != nil {
				t.Fatal(err)
			}
		})
	}
}
