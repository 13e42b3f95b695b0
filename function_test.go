package streamsql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func openWithFunctions(t *testing.T, dir string, functions ...Function) *DB {
	t.Helper()
	db, err := Open(t.Context(), Options{DataDir: dir, Functions: functions})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func expectFailure(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func echo[T any]() Function { return ScalarFunc("echo", func(x T) (T, error) { return x, nil }) }

func TestScalarFunctionTypes(t *testing.T) {
	type name string
	db := openWithFunctions(t, "",
		echo[bool](), echo[int16](), echo[*int32](), echo[int](), echo[float32](), echo[float64](), echo[name](), echo[[]byte](),
		echo[*time.Time](), echo[time.Duration](),
		ScalarFunc("describe", func(in struct {
			Strict int
			Maybe  *string
		}) (string, error) {
			return fmt.Sprint(in.Strict, in.Maybe == nil), nil
		}),
		ScalarFunc("answer", func(struct{}) (int, error) { return 42, nil }),
		ScalarFunc("upper", func(string) (string, error) { return "mine", nil }),
		ScalarFunc("as_text", func(b []byte) (string, error) { return string(b), nil }),
		ScalarFunc("in_year", func(year int) (time.Time, error) { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), nil }),
	)
	mustExec(t, db, `
		CREATE STREAM s (a BOOLEAN, b SMALLINT, c INT, d BIGINT, e REAL, f NUMERIC, g VARCHAR(5), h BYTEA, i TIMESTAMPTZ, j INTERVAL);
		INSERT INTO s (c) VALUES (NULL);
		INSERT INTO s VALUES (true, -1, 2, 3, 4.5, 5.25, 'é', '\x00ff', '2024-02-03 04:05:06.7Z', '1 month 1 second')`)
	expectRows(t, db, `SELECT echo(a), echo(b), echo(c), echo(d), echo(e), echo(f), echo(g), echo(h), echo(i), echo(j) FROM s`,
		strings.TrimSpace(strings.Repeat("NULL ", 10)), `t -1 2 3 4.5 5.25 é \x00ff 2024-02-03 04:05:06.7+00 720:00:01`)
	expectRows(t, db, `SELECT describe(c, g), describe(1, g), answer(), upper('a') FROM s`, "NULL 1 true 42 mine", "2 false 1 false 42 mine")
	for query, want := range map[string]string{
		`SELECT describe(1.5, 'a')`:         "There is describe(bigint, text)",
		`SELECT echo(DISTINCT a) FROM s`:    "not an aggregate",
		`SELECT echo(INTERVAL '300 years')`: "out of range for time.Duration",
		`SELECT as_text(h) FROM s`:          "as_text: the result is not valid UTF-8",
		`SELECT in_year(1000000000000)`:     "timestamp out of range",
		`SELECT describ(1, 'a')`:            `"describe"`,
	} {
		_, err := queryText(t.Context(), db, query)
		expectFailure(t, err, want)
	}
	_, err := queryText(t.Context(), openWithFunctions(t, ""), `SELECT answer()`)
	expectFailure(t, err, "42883")
}

// words is a state of no fixed size.
type words struct{ sorted []string }

func (w words) MarshalBinary() ([]byte, error) { return []byte(strings.Join(w.sorted, " ")), nil }

func (w *words) UnmarshalBinary(data []byte) error {
	w.sorted = strings.Fields(string(data))
	return nil
}

var errTaboo = errors.New("taboo")

// firstTwo fails at each of its stages for some word.
var firstTwo = AggregateFunc("first_two", Aggregator[string, words, string]{
	Row: func(word string) (words, error) {
		if word == "row" {
			return words{}, errTaboo
		}
		return words{[]string{word[:1] + word[1:]}}, nil
	},
	Merge: func(a, b words) words {
		if a.sorted = append(a.sorted, b.sorted...); slices.Contains(a.sorted, "merge") {
			panic("cannot merge")
		}
		slices.Sort(a.sorted)
		return words{a.sorted[:2]}
	},
	Result: func(w words) (string, error) {
		if w.sorted[0] == "result" {
			panic("no result")
		}
		return strings.Join(w.sorted, "+"), nil
	},
})

func TestFailingFunctionsRejectRows(t *testing.T) {
	db := openWithFunctions(t, "", firstTwo, ScalarFunc("share", func(n int) (int, error) { return 12 / n, nil }))
	mustExec(t, db, `
		CREATE TABLE t (id INT PRIMARY KEY, k INT, word TEXT);
		CREATE VIEW shares AS SELECT DISTINCT share(k) FROM t;
		CREATE VIEW firsts AS SELECT k, first_two(word), count(*) FROM t GROUP BY k;
		INSERT INTO t VALUES (1, 0, 'c'), (2, 0, 'a'), (3, 1, 'row'), (4, 1, ''), (5, 1, 'x'), (6, 1, NULL),
			(7, 2, 'result'), (8, 3, 'merge'), (9, 3, 'y'), (10, 0, 'a')`)
	expectSet(t, db, `SELECT * FROM shares`, []string{"12", "6", "4"})
	expectSet(t, db, `SELECT * FROM firsts`, []string{"0 a+a 3", "1 x 2"})
	expectSet(t, db, `SELECT DISTINCT left(reason, 32) FROM streamsql.rejects`, []string{
		"share: panic: runtime error: int", "first_two: taboo", "first_two: panic: runtime error:",
		"first_two: panic: no result", "first_two: panic: cannot merge",
	})
	mustExec(t, db, `DELETE FROM t WHERE id IN (2, 3, 4, 8); INSERT INTO t VALUES (11, 2, 'b')`)
	expectSet(t, db, `SELECT * FROM firsts`, []string{"0 a+c 2", "1 x 2", "2 b+result 2", "3 y 1"})

	_, err := queryText(t.Context(), db, `SELECT first_two('row') FROM t`)
	if expectFailure(t, err, "38000"); !errors.Is(err, errTaboo) {
		t.Errorf("%v does not wrap the function's error", err)
	}
}

func sumIn[State int32 | int64]() Function {
	return AggregateFunc("total", Aggregator[int32, State, int64]{
		Row:    func(n int32) (State, error) { return State(n), nil },
		Merge:  func(a, b State) State { return a + b },
		Result: func(sum State) (int64, error) { return int64(sum), nil },
	})
}

func TestStoredViewNeedsItsFunction(t *testing.T) {
	dir := t.TempDir()
	db := openWithFunctions(t, dir, sumIn[int64]())
	mustExec(t, db, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT total(n) FROM s; INSERT INTO s VALUES (1), (2)`)
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := Open(t.Context(), Options{DataDir: dir})
	expectFailure(t, err, "CREATE VIEW v", "function total(integer) does not exist", "Options.Functions")
	_, err = Open(t.Context(), Options{DataDir: dir, Functions: []Function{sumIn[int32]()}})
	expectFailure(t, err, "plan")

	db = openWithFunctions(t, dir, sumIn[int64]())
	mustExec(t, db, `INSERT INTO s VALUES (4)`)
	expectRows(t, db, `SELECT * FROM v`, "7")
}

func TestUnfitFunctions(t *testing.T) {
	for want, functions := range map[string][]Function{
		"has no name":                     {{}},
		"function f: it is nil":           {ScalarFunc[int, int]("f", nil)},
		"function echo: uint8 has no SQL": {echo[uint8]()},
		"field a of its input":            {ScalarFunc("f", func(in struct{ a int }) (int, error) { return in.a, nil })},
		"given twice":                     {echo[int](), echo[*int64]()},
		"both an aggregate and not one":   {firstTwo, ScalarFunc("first_two", func(n int) (int, error) { return n, nil })},
		"it needs Row, Merge and Result":  {AggregateFunc("f", Aggregator[int, int, int]{})},
		"its state has a string, and so needs": {AggregateFunc("f", Aggregator[string, string, string]{
			Row:    func(s string) (string, error) { return s, nil },
			Merge:  func(a, b string) string { return max(a, b) },
			Result: func(s string) (string, error) { return s, nil },
		})},
	} {
		_, err := Open(t.Context(), Options{Functions: functions})
		expectFailure(t, err, want)
	}
}

func TestAggregateFunctionOverFrames(t *testing.T) {
	db := openWithFunctions(t, "", firstTwo)
	mustExec(t, db, `
		CREATE TABLE t (id INT PRIMARY KEY, word TEXT);
		CREATE VIEW v AS SELECT id, first_two(word) OVER (ORDER BY id ROWS 2 PRECEDING) FROM t;
		INSERT INTO t VALUES (1, 'a'), (2, 'x'), (3, 'd'), (4, 'c'), (5, 'e');
		DELETE FROM t WHERE id = 2`)
	expectSet(t, db, `SELECT * FROM v`, []string{"1 a", "3 a+d", "4 a+c", "5 c+d"})
}
