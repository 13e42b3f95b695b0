package streamsql

import (
	"fmt"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestCatalogListsGoFunctions(t *testing.T) {
	db := openWithFunctions(t, "", sumIn[int64](), ScalarFunc("shout", func(s string) (string, error) { return s + "!", nil }))
	expectRows(t, db, `
		SELECT p.oid::regprocedure, prokind, pg_get_function_result(p.oid), lanname
		FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE pronamespace = 'public'::regnamespace ORDER BY proname`,
		"shout(text) f text go", "total(integer) a bigint go")
}

func TestCatalogRelationsAgreeWhileObjectsChange(t *testing.T) {
	db := openTest(t, engine.Config{})
	var readers sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		readers.Go(func() {
			for more := true; more; {
				rows, err := queryText(t.Context(), db, `
					SELECT relname, n FROM pg_class c FULL JOIN (SELECT attrelid, count(*) AS n FROM pg_attribute GROUP BY 1) a ON attrelid = c.oid
					WHERE n IS DISTINCT FROM relnatts OR pg_table_is_visible(c.oid) IS NULL`)
				if err != nil || len(rows) > 0 {
					t.Errorf("pg_class and pg_attribute differ in %q: %v", rows, err)
					return
				}
				select {
				case <-done:
					more = false
				default:
				}
			}
		})
	}
	defer readers.Wait()
	defer close(done)
	for i := range 30 {
		mustExec(t, db, fmt.Sprintf(`CREATE TABLE t%d (id INT PRIMARY KEY)`, i))
		mustExec(t, db, fmt.Sprintf(`ALTER TABLE t%d ADD COLUMN n INT`, i))
		mustExec(t, db, fmt.Sprintf(`DROP TABLE IF EXISTS t%d`, i/2))
	}
}
