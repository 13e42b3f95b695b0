//go:build integration && linux

package main

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/pgtest"
	"github.com/streamsql/streamsql/internal/redistest"
)

// TestIntegrationManualSQL runs the whole of each page that uses PostgreSQL or Redis.
func TestIntegrationManualSQL(t *testing.T) {
	for _, p := range readManual(t) {
		if blocks := p.sqlBlocks(); slices.ContainsFunc(blocks, sqlBlock.needsRealServer) {
			t.Run(p.path, func(t *testing.T) {
				inFolderOfExamples(t)
				servers := fakeServers(t, p)
				servers["postgres://ann@db.example.com/shop"] = sync.OnceValue(func() string { return postgresOfShop(t) })
				servers["localhost:6379"] = sync.OnceValue(func() string { return redistest.New(t).Address })
				runBlocks(t, p, blocks, servers)
			})
		}
	}
}

// postgresOfShop has the tables in shop.sql.
func postgresOfShop(t *testing.T) string {
	url := pgtest.Start(t, "wal_level=logical", "fsync=off")
	conn := must(pgconn.Connect(t.Context(), url))
	defer conn.Close(t.Context())
	must(0, conn.Exec(t.Context(), string(must(os.ReadFile("shop.sql")))).Close())
	return url
}
