package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// everything returns the script that makes the stream of that name, and its columns.
func everything(t *testing.T) (script, columns string) {
	text, err := os.ReadFile("testdata/files/types.sql")
	if err != nil {
		t.Fatal(err)
	}
	return string(text), regexp.MustCompile(`(?s)everything \((.*?)\);`).FindStringSubmatch(string(text))[1]
}

// csvOf runs statements that have to succeed.
func csvOf(t *testing.T, format string, args ...any) string {
	t.Helper()
	got := runWith(t, "", "run", "--format=csv", "-c", fmt.Sprintf(format, args...))
	if got.status != 0 {
		t.Fatalf("status %d: %s", got.status, got.err)
	}
	return got.out
}

// filesBelow returns the paths in a folder, with * for what differs from run to run.
func filesBelow(t *testing.T, folder string) (paths []string) {
	if err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, regexp.MustCompile(`part-\d{8}T\d{12}Z-[0-9a-f]{8}`).ReplaceAllString(path, "*"))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestFileSinkIsReadBack(t *testing.T) {
	script, columns := everything(t)
	want := csvOf(t, "%s TABLE everything", script)
	for _, format := range []string{"json", "csv", "parquet"} {
		for _, options := range []string{"compression = 'none'", "compression = 'gzip', partition_by = 's, b, tz, raw'", "compression = 'zstd', partition_by = 'f8, n, iv, u, d, ts'"} {
			t.Run(format+" "+options, func(t *testing.T) {
				t.Chdir(t.TempDir())
				csvOf(t, "%s CREATE SINK o FROM everything WITH (connector = 'file', path = 'a/b', format = '%s', %s)", script, format, options)
				if got := csvOf(t, "CREATE STREAM s (%s) WITH (connector = 'file', path = 'a'); SELECT * FROM s ORDER BY id", columns); got != want {
					t.Errorf("got\n%s\nwant\n%s", got, want)
				}
			})
		}
	}
}

func TestFileSinkPartitions(t *testing.T) {
	t.Chdir(t.TempDir())
	const rows = `SELECT * FROM (VALUES (1, '../../up'), (2, ''), (3, NULL), (4, '__HIVE_DEFAULT_PARTITION__'), (5, 'null'), (6, 'a=b %41\:é.'), (7, '.')) v (n, "_k")`
	for range 2 { // runs share a folder
		csvOf(t, `CREATE STREAM s (n INT, "_k" TEXT); CREATE SINK o FROM s WITH (connector = 'file', path = 'out', format = 'csv', partition_by = '_k'); INSERT INTO s %s`, rows)
	}
	var want []string
	for _, value := range []string{"", "%2E", "%5F_HIVE_DEFAULT_PARTITION__", "%6Eull", "..%2F..%2Fup", "__HIVE_DEFAULT_PARTITION__", "a%3Db%20%2541%5C%3Aé%2E"} {
		want = append(want, "out/%5Fk="+value+"/*.csv", "out/%5Fk="+value+"/*.csv")
	}
	if got := filesBelow(t, "."); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if got := csvOf(t, `CREATE STREAM s (n INT, "_k" TEXT) WITH (connector = 'file', path = 'out'); SELECT DISTINCT * FROM s ORDER BY n`); got != csvOf(t, "%s", rows) {
		t.Errorf("got %s", got)
	}
}

func TestFileSinkRollsBySize(t *testing.T) {
	for _, options := range []string{"format = 'json'", "format = 'csv', compression = 'gzip'", "format = 'parquet'"} {
		t.Chdir(t.TempDir())
		csvOf(t, `CREATE STREAM s (n BIGINT METADATA FROM 'offset') WITH (connector = 'generator', rows = 60000);
			CREATE SINK o WITH (connector = 'file', path = 'out', roll_size = '256KiB', %s) AS SELECT n, md5(n::text) AS m FROM s`, options)
		files, _ := filepath.Glob("out/*")
		for i, name := range files {
			if info, err := os.Stat(name); err != nil || info.Size() > 400<<10 || info.Size() < 128<<10 && i < len(files)-1 || len(files) < 3 {
				t.Errorf("%s: file %d of %d has %d bytes", options, i, len(files), info.Size())
			}
		}
		const check = `SELECT count(*) AS a, count(DISTINCT n) AS b, bool_and(m = md5(n::text)) AS c FROM s`
		if got := csvOf(t, `CREATE STREAM s (n BIGINT, m TEXT) WITH (connector = 'file', path = 'out'); `+check); got != "a,b,c\n60000,60000,t\n" {
			t.Errorf("%s: got %s", options, got)
		}
	}
}

func TestFileSinkChanges(t *testing.T) {
	for _, format := range []string{"json", "parquet"} {
		t.Chdir(t.TempDir())
		got := csvOf(t, `CREATE TABLE t (k INT PRIMARY KEY, v TEXT);
			CREATE SINK o FROM t WITH (connector = 'file', path = 'out', envelope = 'debezium', format = '%s');
			INSERT INTO t VALUES (1, 'a'); FLUSH; UPDATE t SET v = 'b'; FLUSH; DROP SINK o;
			CREATE STREAM s (op TEXT, before STRUCT(v TEXT), after STRUCT(v TEXT)) WITH (connector = 'file', path = 'out'); TABLE s`, format)
		if got != "op,before,after\nc,,(a)\nd,(a),\nc,,(b)\n" || len(filesBelow(t, "out")) != 1 {
			t.Errorf("%s: got %s in %q", format, got, filesBelow(t, "out"))
		}
	}
}

func TestFileSinkRepeatsEqualRowsAndKeepsLoneNulls(t *testing.T) {
	t.Chdir(t.TempDir())
	got := csvOf(t, `CREATE STREAM s (v TEXT); CREATE SINK o FROM s WITH (connector = 'file', path = 'out', format = 'csv');
		INSERT INTO s SELECT (ARRAY[NULL, '', ' '])[1 + n %% 3] FROM generate_series(1, 15000) n; FLUSH; DROP SINK o;
		CREATE STREAM back (v TEXT) WITH (connector = 'file', path = 'out'); SELECT length(v), count(*) FROM back GROUP BY 1 ORDER BY 1`)
	if got != "length,count\n0,5000\n1,5000\n,5000\n" {
		t.Errorf("got %s", got)
	}
}

func TestFileSinkRefusals(t *testing.T) {
	inFolder(t, map[string]string{"taken": ""})
	for sink, want := range map[string]string{
		"FROM t WITH (connector = 'file', path = 'o')":                                      "Set envelope = 'debezium'",
		"FROM t WITH (connector = 'file', path = 'o', envelope = 'upsert')":                 "cannot be replaced",
		"FROM t WITH (connector = 'file', path = 'o', envelope = 'debezium', format='csv')": "needs 'json' or 'parquet'",
		"FROM s WITH (connector = 'file', path = '-')":                                      "Name a folder",
		"FROM s WITH (connector = 'file', path = 'taken')":                                  `could not write to folder "taken": not a directory`,
		"FROM s WITH (connector = 'file', path = 'o', partition_by = 'citi')":               `Did you mean "city"`,
		"FROM s WITH (connector = 'file', path = 'o', partition_by = 'city, n')":            "No column would be left",
		"FROM s WITH (connector = 'file', path = 'o', compression = 'snappy')":              "Use 'none' or 'gzip' or 'zstd'",
		"FROM s WITH (connector = 'file', path = 'o', format = 'csv', quote = '')":          "without quotes",
		"FROM s WITH (connector = 'file', path = 'o', format = 'csv', delimiter = 'long')":  "one ASCII character",
		"FROM s WITH (connector = 'file', path = 'o', format = 'parquet', delimiter = ';')": `unknown option "delimiter"`,
	} {
		got := runWith(t, "", "run", "-c", "CREATE TABLE t (k INT PRIMARY KEY); CREATE STREAM s (city TEXT, n INT); CREATE SINK o "+sink)
		if got.status != exitError || !strings.Contains(got.err, want) {
			t.Errorf("%s: got %s, want %q", sink, got.err, want)
		}
	}
	if files := filesBelow(t, "."); len(files) != 1 {
		t.Errorf("refused sinks have left %q", files)
	}
}
