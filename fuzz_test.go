package streamsql

import (
	"context"
	"errors"
	"flag"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/sql"
)

// FuzzStatements binds, plans and runs any script, which may fail in all ways but with an
// internal error. It reaches no network, and no file outside a folder of its own.
func FuzzStatements(f *testing.F) {
	paths := []string{"testdata/spec/windows.slt"}
	if flag.Lookup("test.fuzz").Value.String() != "" { // or else TestLogic has run them
		paths, _ = filepath.Glob("testdata/*/*.slt")
	}
	for _, path := range paths {
		for i, script := range standaloneScripts(readLogicFile(f, path)) {
			f.Add(script, []byte{})
			f.Add(script, []byte{byte(i), byte(i % 23), byte(i / 8)})
		}
	}
	f.Fuzz(func(t *testing.T, script string, edits []byte) {
		statements, _, err := parseAll(editTokens(script, edits) + "\n; FLUSH")
		if err != nil {
			refuseInternalError(t, "parsing", publicError(err))
			return
		}
		root, err := fileroot.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer root.Close()
		db, err := open(engine.Config{FileRoot: root, MemoryLimit: 256 << 20})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { refuseInternalError(t, "closing", db.Close()) }()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, parsed := range statements {
			if q, ok := parsed.Statement.(*sql.Query); !ok || !q.EmitChanges {
				_, err = queryText(ctx, db, parsed.Text)
				refuseInternalError(t, parsed.Text, err)
			}
		}
		failures, _ := queryText(ctx, db, `SELECT last_error FROM streamsql.views WHERE last_error LIKE '%internal error%'`)
		if len(failures) > 0 {
			t.Fatal(failures)
		}
	})
}

var (
	sqlToken = regexp.MustCompile(`'[^']*'|[\w.]+|[-+*/<>=!~|:@#%^&?]+|\S`)
	// spareOperands can stand wherever a name or a constant does.
	spareOperands = strings.Split(`NULL;0;-1;1.5;1e300;9223372036854775807;'';'a';true;*;$1;now();random();count(*);max(1);(SELECT 1);(SELECT NULL);`+
		`ARRAY[1];ARRAY[NULL];ROW(1, 'a');ROW();'{}'::jsonb;INTERVAL '1 month';INTERVAL '0';DATE '2025-01-01';NULL::int;NULL::text[];`+
		`row_number() OVER ();unnest(ARRAY[1]);generate_series(1, 2);EXISTS (SELECT);grouping(1);window_end;DEFAULT`, ";")
)

// editTokens changes a script by whole tokens, which leaves it valid far more often than changing
// its bytes does. An edit is a kind and two places, which count from the end.
func editTokens(script string, edits []byte) string {
	for ; len(edits) >= 3; edits = edits[3:] {
		tokens := sqlToken.FindAllStringIndex(script, -1)
		if len(tokens) == 0 || len(script) > 1<<16 {
			break
		}
		token := func(n byte) (start, end int) {
			at := tokens[len(tokens)-1-int(n)%len(tokens)]
			return at[0], at[1]
		}
		start, end := token(edits[1])
		from, to := token(edits[2])
		own, spare := script[start:end], spareOperands[int(edits[2])%len(spareOperands)]
		choices := []string{script[from:to], spare, "(SELECT " + own + ")", "max(" + own + ")", "ARRAY[" + own + "]", own + ", " + own, own + ", " + spare, ""}
		script = script[:start] + " " + choices[int(edits[0])%len(choices)] + " " + script[end:]
	}
	return script
}

// refuseInternalError also refuses one without a SQLSTATE, which a client would get as such.
func refuseInternalError(t *testing.T, doing string, err error) {
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		return
	}
	if e, ok := errors.AsType[*Error](err); !ok {
		t.Fatalf("%s: %v has no SQLSTATE", doing, err)
	} else if e.Code == "XX000" || strings.Contains(e.Message, "internal error: ") {
		t.Fatalf("%s: %v\n%s", doing, err, e.Detail)
	}
}

var (
	sqlWord     = regexp.MustCompile(`\w+`)
	preparation = regexp.MustCompile(`(?im)^(CREATE(?: OR REPLACE)? \w+|INSERT INTO) (\w+)`)
)

// standaloneScripts returns the SQL of each record, after that of the records which have
// created what it names, and have first filled it.
func standaloneScripts(records []logicRecord) (scripts []string) {
	created, filled := map[string]int{}, map[string]int{}
	for i, r := range records {
		needed := []int{i}
		for next := 0; next < len(needed); next++ {
			for _, word := range sqlWord.FindAllString(records[needed[next]].sql, -1) {
				for _, by := range []map[string]int{created, filled} {
					if earlier, ok := by[word]; ok && !slices.Contains(needed, earlier) {
						needed = append(needed, earlier)
					}
				}
			}
		}
		slices.Sort(needed)
		var script strings.Builder
		for _, n := range needed {
			script.WriteString(records[n].sql + ";\n")
		}
		scripts = append(scripts, script.String())
		if r.wantError != nil {
			continue
		}
		for _, m := range preparation.FindAllStringSubmatch(r.sql, -1) {
			if name := m[2]; !strings.EqualFold(m[1], "INSERT INTO") {
				created[name] = i
				delete(filled, name)
			} else if _, ok := filled[name]; !ok {
				filled[name] = i
			}
		}
	}
	return scripts
}
