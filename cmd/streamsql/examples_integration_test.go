//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/internal/pgtest"
	"github.com/streamsql/streamsql/internal/redistest"
)

// example is one of the scripts in examples/, with a PostgreSQL of its own.
type example struct {
	*trial
	script   string
	postgres *pgconn.PgConn
	url      string
}

// readExample also runs the CREATE TABLE that the script's comment asks for.
func readExample(t *testing.T, name string) *example {
	e := &example{script: string(must(os.ReadFile("../../examples/" + name))), url: pgtest.Start(t, "wal_level=logical", "fsync=off")}
	e.postgres = must(pgconn.Connect(t.Context(), e.url))
	t.Cleanup(func() { _ = e.postgres.Close(context.Background()) })
	must(0, e.postgres.Exec(t.Context(), regexp.MustCompile(`CREATE TABLE .*`).FindString(e.script)).Close())
	return e
}

// serve runs the script with the test's own addresses.
func (e *example) serve(t *testing.T, oldAndNew ...string) {
	path := filepath.Join(t.TempDir(), "init.sql")
	must(0, os.WriteFile(path, []byte(strings.NewReplacer(append(oldAndNew, "postgres://localhost/shop", e.url)...).Replace(e.script)), 0o600))
	e.trial = newTrial(t, "--init", path)
}

func (e *example) inPostgres(statements string) string {
	var lines []string
	for _, result := range must(e.postgres.Exec(e.t.Context(), statements).ReadAll()) {
		for _, row := range result.Rows {
			lines = append(lines, fmt.Sprintf("%s", row))
		}
	}
	return strings.Join(lines, "\n")
}

func TestIntegrationExampleKafkaToPostgreSQL(t *testing.T) {
	e, cluster := readExample(t, "kafka-to-postgres.sql"), kafkatest.Real(t)
	topic := cluster.Topic(t, 1)
	e.serve(t, "localhost:9092", cluster.Brokers, "topic = 'clicks'", "topic = '"+topic+"'")
	cluster.Produce(t, topic, kafkatest.Values(0, regexp.MustCompile(`\{.*\}`).FindString(e.script))...)
	e.ask(`FLUSH`)
	e.crash()
	cluster.Produce(t, topic, kafkatest.Values(0,
		`{"at": "2025-01-31T09:00:50Z", "page": "/home", "ms": 125}`, `{"at": "2025-01-31T09:01:10Z", "page": "/docs", "ms": 80}`)...)
	e.ask(`FLUSH`)
	const want = "[2025-01-31 09:00:00+00 /home 2 122.5]\n[2025-01-31 09:01:00+00 /docs 1 80.0]"
	if got := e.inPostgres(`TABLE page_minutes ORDER BY 1`); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestIntegrationExampleCDCJoin(t *testing.T) {
	e, redis := readExample(t, "cdc-join.sql"), redistest.New(t)
	order := func(customer int, amount string) {
		must(0, redis.Do(t.Context(), "XADD", "orders", "*", "customer", customer, "amount", amount).Err())
	}
	must(0, e.postgres.Exec(t.Context(), `INSERT INTO customers VALUES (1, 'Ann', 'NZ'), (2, 'Bo', 'SE')`).Close())
	order(1, "19.90")
	order(2, "5")
	e.serve(t, "localhost:6379", redis.Address)
	e.ask(`FLUSH`)
	e.crash()
	e.inPostgres(`UPDATE customers SET country = 'NZ' WHERE id = 2`)
	e.ask(`FLUSH`)
	order(2, "0.10")
	e.ask(`FLUSH`)
	for key, want := range map[string]string{"revenue:NZ": "map[country:NZ orders:2 total:20.00]", "revenue:SE": "map[country:SE orders:1 total:5.00]"} {
		if got := fmt.Sprint(redis.HGetAll(t.Context(), key).Val()); got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
}
