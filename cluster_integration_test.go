//go:build integration

package streamsql

import (
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestIntegrationLogicAcrossExchanges(t *testing.T) {
	runLogicInCluster(t, "testdata/[ls]*/*.slt", true)
}

// The statement takes some gigabytes before its rows are there to be measured.
func TestIntegrationClusterRefusesAHugeWrite(t *testing.T) {
	c := newCluster(t, 1, engine.Config{})
	c.Config.Engine.MemoryLimit = 16 << 30 // of which a node's statements get a quarter
	c.Start()
	c.Balance()
	db := c.on(0)
	mustExec(t, db, `CREATE STREAM s (x TEXT)`)
	_, err := db.Exec(t.Context(), `INSERT INTO s SELECT repeat('x', 1048576 + n) FROM generate_series(1, 1030) n`)
	expectMessage(t, err, "54000", "1 GB that a cluster allows")
	mustExec(t, db, `INSERT INTO s VALUES ('x')`)
	expectRows(t, db, `TABLE s`, "x")
}
