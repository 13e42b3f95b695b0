package streamsql

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func prepareText(ctx context.Context, s *engine.Session, text string) (*engine.Prepared, error) {
	all, _, err := parseAll(text)
	if err != nil {
		return nil, err
	}
	return s.Prepare(ctx, all[0], nil)
}

// runText runs a prepared statement on arguments in their text forms, and returns its rows in those.
func runText(ctx context.Context, s *engine.Session, p *engine.Prepared, args ...string) (string, error) {
	zone, params := value.NewZone(s.Zone()), make([]*vector.Vector, len(args))
	for i, arg := range args {
		b := vector.NewBuilder(p.Params[i], 1)
		if arg == "NULL" {
			b.AppendNull()
		} else if err := b.AppendText([]byte(arg), zone); err != nil {
			return "", err
		}
		params[i] = b.Finish()
	}
	r, err := s.Run(ctx, p, params)
	if err != nil {
		return "", err
	}
	defer r.Rows.Close()
	for words := []string{}; ; {
		b, err := r.Rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return strings.Join(words, " "), nil
		} else if err != nil {
			return "", err
		}
		for row := range b.Len {
			for _, v := range b.Columns {
				if words = append(words, "NULL"); !v.IsNull(row) {
					words[len(words)-1] = string(v.AppendText(nil, row, zone))
				}
			}
		}
	}
}

func TestParameterTypes(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `
		CREATE TABLE t (id BIGINT PRIMARY KEY, name VARCHAR(5), price NUMERIC(6, 2), doc JSONB, tags TEXT[]);
		CREATE STREAM s (at TIMESTAMPTZ, n INT, WATERMARK FOR at AS at)`)
	for query, want := range map[string]string{
		`SELECT $1`: "text",
		`SELECT * FROM t WHERE tags @> $1 AND doc ? $2 AND name <> ALL($3) AND tags[$4] = $5`: "text[], text, text[], integer, text",
		`SELECT * FROM unnest($1::int[]), generate_series(1, $2)`:                             "integer[], integer",
		`SELECT $2::int`:                                                                                   "text, integer",
		`SELECT 10 / ($1 - 1), $1 IS NULL`:                                                                 "integer",
		`SELECT * FROM t WHERE id = ANY($1)`:                                                               "bigint[]",
		`SELECT * FROM t WHERE $1 IS NULL OR id = $1`:                                                      "bigint",
		`SELECT * FROM t WHERE id IN ($1, $2) AND name LIKE $3 LIMIT $4 OFFSET $5`:                         "bigint, bigint, text, bigint, bigint",
		`SELECT coalesce($1, price), CASE WHEN $2 THEN $3 ELSE 1.5::float8 END FROM t`:                     "numeric, boolean, double precision",
		`SELECT json_build_object($1::text, n), date_trunc($2, at) FROM s`:                                 "text, text",
		`SELECT percentile_cont($1) WITHIN GROUP (ORDER BY n::float8) FROM s`:                              "double precision",
		`SELECT sum(n) OVER (ORDER BY at ROWS $1 PRECEDING), lag(n, $2) OVER () FROM s`:                    "bigint, bigint",
		`SELECT count(*) FROM CUMULATE(s, at, INTERVAL '1 hour', $1, time_zone => $2) GROUP BY window_end`: "interval, text",
		`SELECT n FROM s WHERE at BETWEEN $1 AND $2 EMIT CHANGES LIMIT $3`:                                 "timestamp with time zone, timestamp with time zone, bigint",
		`SELECT id FROM t WHERE id > (SELECT max(n) + $1 FROM s) UNION SELECT $2`:                          "integer, bigint",
		`INSERT INTO t VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET price = t.price + $6`:    "bigint, text, numeric, jsonb, text[], numeric",
		`INSERT INTO s SELECT $1, $2`:                                                                      "timestamp with time zone, integer",
		`UPDATE t SET doc = doc || $1 WHERE id = $2`:                                                       "jsonb, bigint",
		`EXPLAIN SELECT * FROM s WHERE n = $1`:                                                             "integer",
		`ALTER STREAM s ADVANCE WATERMARK TO $1`:                                                           "timestamp with time zone",
		`DELETE FROM t WHERE id < $1 RETURNING name || $2`:                                                 "bigint, text",
	} {
		p, err := prepareText(t.Context(), db.session, query)
		if err != nil {
			t.Errorf("%s: %v", query, err)
			continue
		}
		var got []string
		for _, param := range p.Params {
			got = append(got, param.String())
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", query, got, want)
		}
	}
}

func TestPreparedLookup(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `
		CREATE STREAM s (k INT, n INT); CREATE VIEW v AS SELECT k, sum(n) AS n FROM s GROUP BY k;
		CREATE SCHEMA other; CREATE TABLE other.v (k INT PRIMARY KEY, n BIGINT);
		INSERT INTO s VALUES (1, 10), (2, 0), (NULL, 5); INSERT INTO other.v VALUES (1, 50)`)
	p, err := prepareText(t.Context(), db.session, `SELECT k, 100 / n + $2, now() > '2020-01-01' FROM v WHERE k = $1 AND n < $3 LIMIT 1`)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ before, args, want string }{
		{"", "1 1 99", "1 11 t"},
		{"", "1 NULL 99", "1 NULL t"},
		{"", "1 1 10", ""},
		{"", "3 1 99", ""},
		{"", "NULL 1 99", ""},
		{"", "2 1 99", "division by zero"},
		{"INSERT INTO s VALUES (1, 10)", "1 1 99", "1 6 t"},
		{"SET search_path = other, public", "1 1 99", "1 3 t"},
		{"BEGIN", "1 1 99", "1 3 t"},
		{"UPDATE v SET n = 25", "1 1 99", "1 5 t"},
		{"ROLLBACK", "1 1 99", "1 3 t"},
		{"DROP TABLE v", "1 1 99", "1 6 t"},
		{"CREATE TABLE v (k BIGINT PRIMARY KEY, n INT)", "1 1 99", "cached plan must not change result type"},
		{"DROP TABLE v; DROP VIEW v", "1 1 99", `relation "v" does not exist`},
	} {
		mustExec(t, db, step.before)
		for range 3 { // the plan is kept from the second run on
			got, err := runText(t.Context(), db.session, p, strings.Fields(step.args)...)
			if err != nil {
				got = sql.AsError(err, sql.InternalError).Message
			}
			if got != step.want {
				t.Errorf("after %q, with %s: got %q, want %q", step.before, step.args, got, step.want)
			}
		}
	}
}
