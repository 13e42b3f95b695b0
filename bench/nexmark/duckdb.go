//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var (
	declaredColumn = regexp.MustCompile(`(\w+) (BIGINT|TEXT|TIMESTAMP)`)
	// substringCall captures the text and the pattern.
	substringCall = regexp.MustCompile(`substring\((\w+) FROM ('[^']+')\)`)
)

// duckdb has a view on each table's files.
type duckdb struct {
	*peer
	version string
}

func (s *suite) startDuckDB(ctx context.Context, folder string, stdin *os.File) (duckdb, error) {
	p, err := s.startPeer(ctx, "duckdb", stdin)
	if err != nil {
		return duckdb{}, err
	}
	setup := []string{"SET disabled_optimizers = 'top_n_window_elimination'"} // in 1.5.1 it answers q18 wrongly
	for name, body := range tables() {
		var columns []column
		for _, match := range declaredColumn.FindAllStringSubmatch(body, -1) {
			columns = append(columns, column{match[1], match[2]})
		}
		setup = append(setup, fmt.Sprintf("CREATE VIEW %s AS FROM read_ndjson('%s/%[1]s/*.jsonl', columns = %[3]s)", name, escape(folder), typesByName(columns)))
	}
	answer, err := p.ask(request{Setup: setup, Query: "SELECT version()"})
	if err != nil {
		p.close()
		return duckdb{}, err
	}
	return duckdb{p, strings.TrimPrefix(answer.Rows[0][0], "v")}, nil
}

// seconds has DuckDB compute every column of every row, and return next to nothing.
func (d duckdb) seconds(_ context.Context, q query) (float64, error) {
	answer, err := d.ask(request{Query: "SELECT bit_xor(hash(COLUMNS(*))) FROM (" + forDuckDB(q.sql) + ")"})
	return answer.Seconds, err
}

// column has its type in DuckDB's words.
type column struct{ name, kind string }

func (d duckdb) columns(q query) (columns []column, _ error) {
	answer, err := d.ask(request{Query: "DESCRIBE " + forDuckDB(q.sql)})
	for _, row := range answer.Rows {
		columns = append(columns, column{row[0], row[1]})
	}
	return columns, err
}

// typesByName is the argument "columns" of DuckDB's readers.
func typesByName(columns []column) string {
	var fields []string
	for _, c := range columns {
		fields = append(fields, fmt.Sprintf("'%s': '%s'", c.name, c.kind))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func forDuckDB(sql string) string {
	sql = substringCall.ReplaceAllString(rewrite(sql, windowCall, windowsInDuckDB), "nullif(regexp_extract($1, $2, 1), '')")
	return strings.NewReplacer(" FOR SYSTEM_TIME AS OF proctime()", "", "to_char(", "strftime(", "YYYY-MM-DD", "%Y-%m-%d", "HH24:MI", "%H:%M").Replace(sql)
}

// windowsInDuckDB gives each row its windows, for the groups of a windowCall.
func windowsInDuckDB(call []string) string {
	template := `(SELECT t.*, time_bucket($slide, $time, TIMESTAMP '1970-01-01') - $slide * n AS window_start, window_start + $size AS window_end
		FROM $table t, range((epoch($size) / epoch($slide))::INT) r(n))`
	if call[1] == "SESSION" {
		template = `(SELECT *, min($time) OVER s AS window_start, max($time) OVER s + $size AS window_end FROM
			(SELECT *, count(*) FILTER (opens) OVER (PARTITION BY bidder ORDER BY $time) AS run FROM
				(SELECT *, $time > lag($time) OVER (PARTITION BY bidder ORDER BY $time) + $size AS opens FROM $table))
			WINDOW s AS (PARTITION BY bidder, run))`
	}
	time := strings.ReplaceAll(call[3], "proctime()", "date_time")
	return strings.NewReplacer("$table", call[2], "$time", time, "$slide", cmp.Or(call[4], call[5]), "$size", call[5]).Replace(template)
}
