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
		for _, script := range standaloneScripts(readLogicFile(f, path)) {
			f.Add(script)
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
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
		for parsed, err := range sql.Statements(script + "\n; FLUSH") {
			if q, ok := parsed.Statement.(*sql.Query); err != nil || ok && q.EmitChanges {
				continue
			}
			_, err = queryText(ctx, db, parsed.Text)
			refuseInternalError(t, parsed.Text, err)
		}
		failures, _ := queryText(ctx, db, `SELECT last_error FROM streamsql.views WHERE last_error LIKE '%internal error%'`)
		if len(failures) > 0 {
			t.Fatal(failures)
		}
	})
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
