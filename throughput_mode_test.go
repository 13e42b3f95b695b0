package streamsql

import (
	"context"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
)

// slowPipe is bounded, but falls silent after its chunks, which come far apart.
type slowPipe struct{ scripted }

func (*slowPipe) Bounded() bool { return true }

func (p *slowPipe) Open(context.Context, connector.Reading) (connector.Reader, error) { return p, nil }

func (p *slowPipe) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	time.Sleep(30 * time.Millisecond)
	return p.scripted.Next(ctx, lagging)
}

func TestThroughputModeEndsWhenAPipeFallsSilent(t *testing.T) {
	p := &slowPipe{scripted{chunks: []connector.Chunk{chunkOf(0, nil, 1), chunkOf(0, nil, 2)}}}
	p.chunks[0].CaughtUp = false
	pipe := connector.Connector{Name: "pipe", NewSource: func(connector.SourceConfig) (connector.Source, error) { return p, nil }}
	db := openTest(t, engine.Config{Connectors: []connector.Connector{pipe}})
	mustExec(t, db, `
		CREATE STREAM s (ts TIMESTAMP) WITH (connector = 'pipe');
		CREATE VIEW v WITH (latency_target = '10ms') AS SELECT max(ts) FROM s`)
	eventually(t, func() bool {
		return mustQuery(t, db, `SELECT rows_in, batch_mode FROM streamsql.views`)[0] == "2 latency"
	})
}
