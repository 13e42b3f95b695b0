package streamsql

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/file"
	"github.com/streamsql/streamsql/internal/engine"
)

// inNewFolder works in a folder that has in.csv, with a database that knows files.
func inNewFolder(t *testing.T) *durable {
	t.Chdir(t.TempDir())
	mustDo(t, os.WriteFile("in.csv", []byte("n,k\n1,1\n2,1\n"), 0o600))
	config := engine.Config{Connectors: []connector.Connector{file.Connector()}}
	impatient(&config)
	return openDurable(t, config)
}

func mustDo(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectFiles(t *testing.T, glob, want string) {
	t.Helper()
	names, _ := filepath.Glob(glob)
	var got []byte
	for _, name := range names {
		data, err := os.ReadFile(name)
		mustDo(t, err)
		got = append(got, data...)
	}
	if string(got) != want {
		t.Errorf("%s has %q, want %q", glob, got, want)
	}
}

const boundedFile = `CREATE STREAM s (n INT, k INT) WITH (connector = 'file', path = 'in.csv');`

func TestFlushWaitsForTheFilesOfAnInputThatHasEnded(t *testing.T) {
	db := inNewFolder(t)
	mustExec(t, db.DB, boundedFile)
	for i := range 10 {
		mustExec(t, db.DB, fmt.Sprintf(`CREATE SINK out%d FROM s WITH (connector = 'file', path = 'out%[1]d', format = 'csv'); FLUSH`, i))
		expectFiles(t, fmt.Sprintf("out%d/*.csv", i), "n,k\n1,1\n2,1\n")
	}
	db.restart()
	mustExec(t, db.DB, `FLUSH; ALTER SINK out0 SET (roll_age = '1h'); FLUSH`)
	expectFiles(t, "out0/*.csv", "n,k\n1,1\n2,1\n")
}

func TestFilesThatCannotBePublishedAtTheEndAreAnOutage(t *testing.T) {
	db := inNewFolder(t)
	mustDo(t, os.Mkdir("out", 0o700))
	mustDo(t, os.WriteFile("out/k=1", nil, 0o600))
	mustExec(t, db.DB, boundedFile+`CREATE SINK out FROM s WITH (connector = 'file', path = 'out', format = 'csv', partition_by = 'k')`)
	for range 2 {
		_, err := db.Exec(t.Context(), `FLUSH`)
		if e := expectCode(t, err, "58030"); !strings.Contains(e.Message, "k=1 is not a folder") {
			t.Errorf("got %v", e)
		}
		expectRows(t, db.DB, `SELECT status FROM streamsql.sinks`, "retrying")
		db.restart()
	}
	mustDo(t, os.Remove("out/k=1"))
	eventually(t, func() bool {
		_, err := db.Exec(t.Context(), `FLUSH`)
		return err == nil
	})
	expectFiles(t, "out/k=1/*", "n\n1\n2\n")
}

func TestDropThatCannotPublishGivesANotice(t *testing.T) {
	db := inNewFolder(t)
	mustExec(t, db.DB, `CREATE STREAM s (n INT, k INT); CREATE SINK out FROM s WITH (connector = 'file', path = 'out', partition_by = 'k');
		INSERT INTO s VALUES (1, 1); FLUSH`)
	mustDo(t, os.WriteFile("out/k=1", nil, 0o600))
	if notices := mustExec(t, db.DB, `DROP SINK out`).Notices; len(notices) != 1 || !strings.Contains(notices[0], "k=1 is not a folder") {
		t.Errorf("got %q", notices)
	}
}

func TestRowsLeftInAFolderThatIsOutOfReachAreToldOf(t *testing.T) {
	for statement, want := range map[string]string{
		`ALTER SINK out SET (path = 'new')`: "rows may still wait in disk/out/.streamsql-",
		`DROP SINK out`:                     "is gone or out of reach, and may hold rows",
	} {
		t.Run(statement, func(t *testing.T) {
			db := inNewFolder(t)
			mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'file', path = 'first'); INSERT INTO s VALUES (1); FLUSH`)
			if notices := mustExec(t, db.DB, `ALTER SINK out SET (path = 'disk/out')`).Notices; notices != nil {
				t.Errorf("got %q", notices)
			}
			expectFiles(t, "first/*.jsonl", "{\"n\":1}\n")
			mustExec(t, db.DB, `FLUSH`)
			mustDo(t, os.Rename("disk", "away"))
			mustDo(t, os.WriteFile("disk", nil, 0o600))
			db.restart()
			if notices := mustExec(t, db.DB, statement).Notices; len(notices) != 1 || !strings.Contains(notices[0], want) {
				t.Errorf("got %q", notices)
			}
		})
	}
}
