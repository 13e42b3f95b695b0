//go:build integration && linux

package streamsql

import (
	"math/rand/v2"
	"testing"
)

// TestIntegrationRandomQueries is TestRandomViews with PostgreSQL to say what is right.
func TestIntegrationRandomQueries(t *testing.T) {
	server := startPostgres(t)
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		checkRandomViews(t, r, s, server.connect(t).mustQuery)
	})
}
