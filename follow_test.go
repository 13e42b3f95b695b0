package streamsql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestFollowedCSVWithoutALastLineBreak(t *testing.T) {
	folder, db := t.TempDir(), openTest(t, engine.Config{})
	writeFile(t, folder, "a.csv", []byte("n\n1\n2"))
	const create = `CREATE STREAM %s (n INT) WITH (connector = 'file', path = '%s', follow = true %s); CREATE VIEW of_%[1]s AS SELECT sum(n) FROM %[1]s`
	if notices := mustExec(t, db, fmt.Sprintf(create, "growing", folder, "")).Notices; !strings.Contains(fmt.Sprint(notices), "whole_files = true") {
		t.Errorf("the notices are %q", notices)
	}
	if notices := mustExec(t, db, fmt.Sprintf(create, "whole", folder, ", whole_files = true")).Notices; len(notices) > 0 {
		t.Errorf("the notices are %q", notices)
	}
	mustExec(t, db, `FLUSH`)
	expectRows(t, db, `SELECT * FROM of_growing, of_whole`, "1 3")
	mustExec(t, db, `ALTER STREAM growing SET (whole_files = true)`)
	awaitRows(t, db, `TABLE of_growing`, "3")
}
