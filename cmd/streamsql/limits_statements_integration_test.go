//go:build integration && linux

package main

import (
	"strconv"
	"strings"
)

// numbered joins n copies of a text, in which $i counts from 0 and $j from 1.
func numbered(text string, n int, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(strings.ReplaceAll(text, "$i", strconv.Itoa(i)), "$j", strconv.Itoa(i+1))
	}
	return strings.Join(copies, separator)
}

const limitsSchema = `
	CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2); CREATE TABLE texts (x TEXT);
	CREATE STREAM s (at TIMESTAMPTZ, WATERMARK FOR at AS at)`

// excessiveSQL has, for rows of docs/limits.md, statements that go far beyond them. The first entry
// is a part of what their errors say.
func excessiveSQL() map[string][]string {
	times := strings.Repeat
	match := func(pattern, condition string) string {
		return `SELECT * FROM s MATCH_RECOGNIZE (ORDER BY at MEASURES count(*) AS n PATTERN (` + pattern + `) DEFINE a0 AS ` + condition + `)`
	}
	doubled := func(pair, first string, n int) string {
		return `WITH c0 AS (SELECT ` + first + ` AS x FROM t),` + numbered(`c$j AS (SELECT `+pair+` AS x FROM c$i)`, n, ",") + `TABLE c` + strconv.Itoa(n)
	}
	return map[string][]string{
		"Cursors and named portals": {"1000 cursors", `BEGIN;` + numbered(`DECLARE c$i CURSOR FOR TABLE t`, 5000, ";")},
		"Named prepared statements": {"10000 prepared", numbered(`PREPARE p$i AS SELECT 1`, 20_000, ";")},
		"Settings":                  {"1 MB", numbered(`SELECT length(set_config('my.s$i', repeat('x', 500000), false))`, 1000, ";")},
		"The SQL in a message":      {"too long", `SELECT 1` + times(" ", 60<<20)},
		"Tokens in a message: names, constants, commas and other signs": {"too many tokens", `SELECT 1 IN (` + times("1,", 8_000_000) + `1)`},
		"Names, operators and constants, but for constants in `VALUES`": {"too complex", `SELECT 1 IN (` + times("n,", 1_900_000) + `1) FROM t`},
		"The parts of one expression": {
			"too complex", `SELECT * FROM t WHERE ` + numbered(`n = $i`, 100_000, " OR "), `SELECT CASE n ` + numbered(`WHEN $i THEN $j`, 100_000, " ") + ` END FROM t`,
		},
		"Nesting of brackets and operators": {
			"too deeply", `SELECT ` + times("(", 1_000_000), `SELECT ` + times("1 + ", 100_000) + `1`, numbered(`SELECT 1`, 100_000, " UNION ALL "),
		},
		"Parameters": {"$65536", `SELECT $65536`},
		"Subqueries, of which each branch of a set operation is one": {"200 subqueries", `SELECT ` + numbered(`(SELECT $i)`, 1000, ",")},
		"Joins":                        {"250 joins", `SELECT 1 FROM ` + numbered(`t t$i`, 900, ","), `SELECT 1 FROM t t0 ` + numbered(`JOIN t t$j USING (n)`, 900, " ")},
		"Different windows in `OVER`":  {"250 different windows", `SELECT ` + numbered(`sum(n) OVER (ORDER BY n + $i)`, 1600, ",") + ` FROM t`},
		"Columns of a `SELECT`":        {"1600 entries", `SELECT ` + numbered(`$i`, 100_000, ",")},
		"Columns of a stream or table": {"1600 columns", `CREATE TABLE wide (` + numbered(`c$i INT`, 100_000, ",") + `)`},
		"Keys in one `GROUP BY`, `ORDER BY`, `DISTINCT ON` or `OVER`": {
			"1600 keys",
			`SELECT 1 FROM t GROUP BY ` + numbered(`n + $i`, 100_000, ","),
			`SELECT 1 FROM t GROUP BY ROLLUP (` + numbered(`n + $i`, 4000, ",") + `)`,
			`SELECT 1 FROM t ORDER BY ` + numbered(`n + $i`, 100_000, ","),
			`SELECT DISTINCT ON (` + numbered(`n + $i`, 100_000, ",") + `) 1 FROM t`,
			`SELECT sum(n) OVER (PARTITION BY ` + numbered(`n + $i`, 100_000, ",") + `) FROM t`,
			`SELECT array_agg(n ORDER BY ` + numbered(`n + $i`, 100_000, ",") + `) FROM t`,
		},
		"Grouping sets": {
			"grouping sets", `SELECT 1 FROM t GROUP BY ` + numbered(`CUBE (n + $i, n * $j)`, 30, ","), `SELECT 1 FROM t GROUP BY ROLLUP (` + numbered(`n + $i`, 1600, ",") + `)`,
		},
		"Elements of a `CUBE`":         {"12 elements", `SELECT 1 FROM t GROUP BY CUBE (` + numbered(`n + $i`, 64, ",") + `)`},
		"Arguments of `GROUPING`":      {"32 arguments", `SELECT GROUPING(` + numbered(`n`, 64, ",") + `) FROM t GROUP BY ROLLUP (n)`},
		"Parameters of a SQL function": {"100 parameters", `CREATE FUNCTION f(` + numbered(`p$i INT`, 100_000, ",") + `) RETURNS INT RETURN 1`},
		"Calls that one call of a SQL function leads to": {
			"10000 others", `CREATE FUNCTION f0() RETURNS INT RETURN 1;` + numbered(`CREATE FUNCTION f$j() RETURNS INT RETURN f$i() + f$i()`, 60, ";"),
		},
		"Windows of `HOP` or `CUMULATE` that a row is in": {
			"1000000 windows", `SELECT count(*) FROM HOP(s, at, INTERVAL '1 millisecond', INTERVAL '1000 days') GROUP BY window_end`,
		},
		"Variables of a pattern":                               {"64 variables", match(numbered(`a$i`, 900, " "), `true`)},
		"Steps of a pattern, with its quantifiers spelled out": {"too long", match(`((a0{1000}){1000}){1000}`, `true`)},
		"The offset of `PREV`, `NEXT`, `FIRST` or `LAST`":      {"10000", match(`a0`, `at > PREV(at, 2000000000)`)},
		"A string, array, struct or JSON value that a function makes": {
			"16 MiB", `SELECT repeat('x', 2000000000)`, `SELECT array_fill(1, ARRAY[2000000000])`, `SELECT format('%2000000000s', 'a')`,
			doubled(`ARRAY[x, x]`, `repeat(n::text, 1000000)`, 20), doubled(`ROW(x, x)`, `repeat(n::text, 1000000)`, 14),
		},
		"The length in `VARCHAR(n)`":    {"10485760", `SELECT 'a'::VARCHAR(2000000000)`},
		"Digits of a `NUMERIC`":         {"", `SELECT 99999999999999999999999999999999999999 * 10`},
		"Digits of a number in `JSONB`": {"overflows", `SELECT '1e1000000000'::JSONB`},
		"Nesting of arrays and structs": {
			"32 levels", `SELECT NULL::` + times(`STRUCT(a `, 900) + `INT` + times(`)`, 900), `SELECT ` + times(`ARRAY[`, 100) + `1` + times(`]`, 100),
		},
		"Fields of a struct, at all levels": {"100000 fields", doubled(`ROW(x, x)`, `n`, 30)},
		"Quotes in the text of an array or struct within another": {
			"16 MiB of quotes", `SELECT ` + times(`ROW(`, 30) + `'a b'` + times(`)`, 30), `SELECT length(` + times(`ROW(`, 30) + `n || ' '` + times(`)`, 30) + `::text) FROM t`,
		},
		"Columns of all that is in one `FROM`": {
			"10000 columns", `CREATE TABLE wide (` + numbered(`c$i INT`, 1600, ",") + `); SELECT count(*) FROM ` + numbered(`wide w$i`, 250, ","),
		},
		"Calls of aggregates": {"5000 calls", `SELECT ` + numbered(`sum(n + $i) + sum(n * $i) + sum(n - $i) + max(n + $i) + min(n + $i) + avg(n + $i) + count(n + $i)`, 1600, ",") + ` FROM t`},
		"What one step of a view computes": {
			"one step computes",
			`CREATE STREAM numbers (n INT); CREATE VIEW v AS SELECT repeat(n::text, 4000000) FROM numbers;
			INSERT INTO numbers SELECT * FROM generate_series(1, 1000); COMMIT; SELECT count(*) FROM v`,
		},
		"Nesting of `JSON` and `JSONB`":        {"1000 levels", `SELECT repeat('[', 16000000)::JSON`, `SELECT repeat('{"a":', 3000000)::JSONB`},
		"A regular expression":                 {"regular expression", `SELECT 'a' ~ repeat('(a*)*', 3000000)`},
		"The layout of `to_char` and its like": {"4096 bytes", `SELECT to_char(1, repeat('9', 16000000))`},
		"A series in steps of days or months":  {"4194304 values", `SELECT count(*) FROM generate_series(TIMESTAMP '0001-01-01', '9999-01-01', '1 month -30 days 1 second')`},
		"Memory for a statement's groups, joins, sorting and writes": {
			"more memory than the limit",
			`SELECT count(DISTINCT i) FROM generate_series(1, 2000000000) AS i`,
			`SELECT count(*) FROM generate_series(1, 2000000000) AS i JOIN generate_series(1, 2000000000) AS j ON i = j`,
			`SELECT * FROM generate_series(1, 2000000000) AS i ORDER BY i DESC`,
			`SELECT array_agg(i) FROM generate_series(1, 2000000000) AS i`,
			`SELECT ` + numbered(`repeat(n::text, 16000000)`, 200, ",") + ` FROM t`,
			`WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT r.n FROM r, t) SELECT count(*) FROM r`,
			`INSERT INTO t SELECT * FROM generate_series(1, 2000000000)`,
		},
		"Copies of one row that a join gives": {
			"copies of one row", `CREATE TABLE same (n INT); INSERT INTO same SELECT 1 FROM generate_series(1, 20001); DELETE FROM same WHERE n = 0;
			SELECT count(*) FROM same a JOIN same b USING (n) JOIN same c USING (n) JOIN same d USING (n)`,
		},
		"A record of a text file":                       {"64 MiB", `CREATE STREAM f (x TEXT) WITH (connector = 'file', path = 'endless.csv.gz'); TABLE f`},
		"The window of zstd data":                       {"128 MiB", `SELECT count(*) FROM 'wide.csv.zst'`},
		"A file that an option names, such as `tls_ca`": {"4 MiB", `CREATE SINK out FROM t WITH (connector = 'webhook', url = 'https://$address', tls_ca = 'large.pem')`},
	}
}
