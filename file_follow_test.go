package streamsql

import (
	"os"
	"testing"
)

func TestViewsShareAReadingAfterAFollowedFileHasEnded(t *testing.T) {
	db := inNewFolder(t)
	mustDo(t, os.Mkdir("d", 0o700))
	mustDo(t, os.WriteFile("d/a.csv", []byte("n\n1\n"), 0o600))
	mustExec(t, db.DB, `CREATE STREAM s (n INT) WITH (connector = 'file', path = 'd', follow = true);
		CREATE VIEW early AS SELECT sum(n) AS n FROM s; FLUSH`)
	mustDo(t, db.Close())
	mustDo(t, os.Remove("d/a.csv"))
	mustDo(t, os.WriteFile("d/b.csv", []byte("n\n10\n"), 0o600))
	db.reopen(db.fs)
	mustExec(t, db.DB, `FLUSH; CREATE VIEW later AS SELECT sum(n) AS n FROM s; FLUSH`)
	eventually(t, func() bool { return descriptorsOf(t, "d/b.csv") < 2 })
	db.restart()
	mustDo(t, os.WriteFile("d/c.csv", []byte("n\n100\n"), 0o600))
	mustExec(t, db.DB, `FLUSH`)
	expectRows(t, db.DB, `SELECT early.n, later.n FROM early, later`, "111 110")
}

// descriptorsOf returns how often the process has a file open. Each reading that has read it holds one.
func descriptorsOf(t *testing.T, path string) (n int) {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Skip("descriptors cannot be listed here")
	}
	want, err := os.Stat(path)
	mustDo(t, err)
	for _, entry := range entries {
		if info, err := os.Stat("/proc/self/fd/" + entry.Name()); err == nil && os.SameFile(info, want) {
			n++
		}
	}
	return n
}
