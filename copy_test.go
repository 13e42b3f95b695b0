package streamsql

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// copyInto runs a COPY FROM as a server would.
func copyInto(t *testing.T, db *DB, statement string, data io.Reader) error {
	s := db.engine.NewSession()
	s.Copies = true
	parsed, _, err := prepare(statement, nil)
	if err != nil {
		t.Fatal(err)
	}
	r, err := s.Execute(t.Context(), parsed, nil)
	if err == nil {
		_, err = r.Copy.Load(t.Context(), data)
	}
	return err
}

func TestCopyIsWholeAfterACrash(t *testing.T) {
	data := strings.Repeat("1\tsome text\n", 20_000)
	forSeeds(t, 8, func(t *testing.T, r *rand.Rand) {
		// Each image is what a crash before some write or sync would leave.
		d := &durable{t: t, config: engine.Config{DataDir: "data"}, fs: newCrashableFS()}
		images, fs, seed := make(chan *crashableFS, 4), d.fs, r.Uint64()
		armed := make(chan struct{})
		d.config.FS = errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
			select {
			case <-armed:
			default:
				return nil
			}
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && len(images) < cap(images) {
				select {
				case images <- fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * int(seed%3), RNG: rand.New(rand.NewPCG(seed, 0))}):
				default:
				}
			}
			return nil
		}))
		d.DB = openTest(t, d.config)
		mustExec(t, d.DB, "CREATE STREAM s (n INT, t TEXT); CREATE VIEW v AS SELECT count(*) AS n FROM s")
		close(armed)
		if err := copyInto(t, d.DB, "COPY s FROM STDIN", strings.NewReader(data)); err != nil {
			t.Fatal(err)
		}
		const counts = "SELECT count(*), (SELECT n FROM v) FROM s"
		d.crash(r)
		if expectRows(t, d.DB, counts, "20000 20000"); len(images) == 0 {
			t.Fatal("nothing was written")
		}
		for len(images) > 0 {
			d.reopen(<-images)
			if got := mustQuery(t, d.DB, counts)[0]; got != "0 0" && got != "20000 20000" {
				t.Errorf("the stream and its view have %s rows", got)
			}
		}
	})
}

// repeater repeats a text for ever.
type repeater struct {
	text string
	at   int
}

func (e *repeater) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestCopyBeyondTheMemoryLimit(t *testing.T) {
	db := openTest(t, engine.Config{MemoryLimit: engine.MinMemoryLimit, FS: vfs.NewMem()})
	mustExec(t, db, "CREATE STREAM s (t TEXT)")
	for _, text := range []string{"rows without end\n", "a line without end"} {
		err := copyInto(t, db, "COPY s FROM STDIN", &repeater{text: strings.Repeat(text, 100)})
		if e, ok := errors.AsType[*sql.Error](err); !ok || e.Code != sql.OutOfMemory || !strings.HasPrefix(e.Context, "COPY s, line ") {
			t.Fatalf("%s: %v", text, err)
		}
	}
	if err := copyInto(t, db, "COPY s FROM STDIN", strings.NewReader(strings.Repeat("fits\n", 50_000))); err != nil {
		t.Fatal(err)
	}
	expectRows(t, db, "SELECT count(*) FROM s", "50000")
}

func TestCopyIsRefusedInGo(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, "CREATE TABLE t (n INT)")
	for _, statement := range []string{"COPY t FROM STDIN", "COPY t TO STDOUT"} {
		_, execErr := db.Exec(t.Context(), statement)
		_, queryErr := db.Query(t.Context(), statement)
		for _, err := range []error{execErr, queryErr} {
			if e, ok := errors.AsType[*Error](err); !ok || e.Code != "0A000" || !strings.Contains(e.Hint, "Append") {
				t.Errorf("%s: %v", statement, err)
			}
		}
	}
}
