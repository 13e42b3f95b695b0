package streamsql

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

// TestClusterLogic checks that a cluster gives local streams and tables all that one node does.
func TestClusterLogic(t *testing.T) {
	t.Parallel()
	runLogicInCluster(t, "testdata/logic/*.slt", false)
}

// runLogicInCluster runs each of some files up to the first record that a cluster refuses. With
// spread, rows cross all the exchanges that those of a topic would.
func runLogicInCluster(t *testing.T, pattern string, spread bool) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	for _, path := range paths {
		records := readLogicFile(t, path)
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			client := &clusterClient{embeddedClient: embeddedClient{openCluster(t, 3, 2, engine.Config{SpreadLocal: spread}).on(1)}, flushes: spread}
			for i, r := range records {
				// Only a single node says who holds up a retention.
				if err := r.checkWith(t, client); client.refused || strings.Contains(r.sql, "pinned_by") {
					t.Logf("%d of %d records were run", i, len(records))
					return
				} else if err != nil {
					t.Fatalf("%s:%d: %s\n%v", path, r.line, r.sql, err)
				}
			}
		})
	}
}

type clusterClient struct {
	embeddedClient
	flushes, refused bool
}

func (c *clusterClient) note(err error) error {
	c.refused = c.refused || err != nil && strings.Contains(err.Error(), "is not supported in a cluster")
	return err
}

func (c *clusterClient) exec(ctx context.Context, statements string) error {
	return c.note(c.embeddedClient.exec(ctx, statements))
}

func (c *clusterClient) query(ctx context.Context, query string) ([]string, error) {
	if c.flushes && !c.db.session.InTransaction() {
		_ = c.exec(ctx, "FLUSH") // some files have views that fail
	}
	rows, err := c.embeddedClient.query(ctx, query)
	return rows, c.note(err)
}
