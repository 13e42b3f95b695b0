//go:build integration && linux

package main

import (
	"path/filepath"
	"testing"
)

func TestIntegrationParquetAgreesWithDuckDB(t *testing.T) {
	python := filepath.Join(clientsHome(t), "python/bin/python")
	if out, err := clientCommand(t, python, "-B", "duckdb_parquet.py", buildBinary(t), t.TempDir()).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
