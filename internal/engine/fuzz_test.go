package engine

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/engine/password"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// The entries of a smallTask.
const tableEntry, streamEntry, viewEntry, windowsEntry, schemaEntry = 1, 2, 3, 4, 5

func recipeOf(text string) recipe { return recipe{path: []string{userSchema}, text: text, zone: "UTC"} }

type fixedLog []Revision

func (fixedLog) Tasks() int                                 { return 2 }
func (l fixedLog) Revisions() ([]Revision, <-chan struct{}) { return l, nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func smallConfig() Config { return Config{Tuning: exec.DefaultTuning(1), FS: vfs.NewMem()} }

// smallTask returns one that has had a revision with a few objects, and a commit to its table and its stream.
func smallTask(t testing.TB, number int) *Task {
	var r Revision
	for i, text := range []string{
		`CREATE TABLE t (n BIGINT, text TEXT, ts TIMESTAMPTZ, PRIMARY KEY (text, n))`,
		`CREATE STREAM s (n BIGINT, text TEXT, ts TIMESTAMPTZ, WATERMARK FOR ts AS ts)`,
		`CREATE VIEW v AS SELECT text, count(*), ROW(text, ARRAY[1.5]) AS nested FROM t GROUP BY text`,
		`CREATE VIEW w AS SELECT window_start, window_end, count(*) FROM TUMBLE(s, ts, INTERVAL '1' DAY) GROUP BY 1, 2`,
		`CREATE SCHEMA other`,
	} {
		r.Added = append(r.Added, Entry{ID: uint64(tableEntry + i), Definition: recipeOf(text).encode()})
	}
	task, err := OpenTask(smallConfig(), TaskConfig{Number: number, Log: fixedLog{r}})
	must(t, err)
	t.Cleanup(func() { must(t, task.Close()) })
	must(t, task.apply(t.Context(), fixedLog{r}))
	task.applied.Add(1)
	writes := []remoteWrite{{Object: tableEntry, Width: 3, Changes: smallChanges(1)}, {Object: streamEntry, Width: 3, Changes: smallChanges(1)}}
	must(t, ask(t, task, request{Errand: toCommit, Writes: writes}))
	return task
}

func smallRow(n int64) []*vector.Vector {
	text := vector.OfBytes(sql.Text.Type(), bytesOf([][]byte{[]byte("a")}), nil)
	return []*vector.Vector{vector.Of(sql.BigInt.Type(), []int64{n}, nil), text, vector.Of(sql.TimestampTZ.Type(), []int64{n}, nil)}
}

func smallChanges(n int64, weights ...int64) []byte {
	b := vector.NewBatch(smallRow(n), 1)
	b.Weights = weights
	return smallCodec().Append(nil, b)
}

func smallCodec() *repartition.Codec {
	return repartition.NewCodec([]sql.Type{sql.BigInt.Type(), sql.Text.Type(), sql.TimestampTZ.Type()})
}

// ask returns the error of a request. It gives up a subscription once that has sent its rows.
func ask(t testing.TB, task *Task, q request) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	q.Zone = "UTC"
	for encoded, err := range task.Answer(ctx, encodeGob(q)) {
		if errors.Is(err, context.Canceled) {
			return nil
		} else if must(t, ctx.Err()); err != nil {
			return err
		} else if q.Errand != toFollow {
			continue
		}
		r, err := decodeGob[reply](encoded)
		if must(t, err); r.Ends {
			cancel()
		}
	}
	return nil
}

// requestOf makes a request of small numbers, of which it has zeros to spare, and of bytes for wherever those go.
func requestOf(numbers, data []byte) request {
	next := func() (n int) {
		if len(numbers) > 0 {
			n, numbers = int(int8(numbers[0])), numbers[1:]
		}
		return n
	}
	q := request{Errand: errand(next() & 15), Revision: min(next(), 1), Role: sql.Role(next()), Table: string(data)}
	for range next() & 3 {
		id := uint64(next() & 7)
		scan, write := remoteScan{Object: id}, remoteWrite{Object: id, Width: 3, Changes: data}
		for range next() & 3 {
			scan.Columns = append(scan.Columns, next())
		}
		for range next() & 3 {
			scan.Keys, write.Watermark = append(scan.Keys, data), append(write.Watermark, int64(next())<<56)
		}
		for range next() & 3 {
			scan.Ranges = append(scan.Ranges, remoteRange{next(), int64(next()), int64(next()), data[:min(len(data), next()&31)]})
		}
		q.Objects, q.Scans, q.Writes = append(q.Objects, id), append(q.Scans, scan), append(q.Writes, write)
	}
	if next()&1 == 1 {
		q.Token = new(exec.Token)
	}
	q.Sender, q.Depth, q.Turn.For = next(), exec.Depth(next()), time.Duration(next())
	return q
}

// FuzzTask gives a task any recipe as an entry of the catalog or, if there are numbers, any request of
// another node. Either may be refused, but must cause no panic and no failure of the task.
func FuzzTask(f *testing.F) {
	atHome, away := smallTask(f, home), smallTask(f, home+1)
	verifier, err := password.NewVerifier("secret")
	must(f, err)
	for _, o := range atHome.engine.catalog.Load().ofKind(sql.ViewObject) {
		standIn := o.recipe
		standIn.outline = o.AppendStored(wire.AppendBytes(nil, o.Name))
		f.Add([]byte{}, standIn.encode())
	}
	for _, r := range []recipe{
		{early: true, text: `ALTER TABLE t ADD COLUMN more INT DEFAULT 1`, zone: "Asia/Tokyo", now: 1e15},
		{text: `CREATE STREAM u (n INT)`, zone: "UTC", path: []string{"other", userSchema}, sourceNotes: sourceNotes{"memo", 1, 1, source.End{"0": 7}}},
		{text: `CREATE SINK k AS SELECT n FROM s WITH (connector = 'none')`, zone: "UTC", uuid: "6ba7b810-9dad-11d1-80b4-00c04fd430c8"},
		recipeOf(`CREATE USER ann PASSWORD '` + verifier.Text() + `'`),
	} {
		f.Add([]byte{}, r.encode())
	}
	row := smallRow(1)
	key, admin := vector.EncodeKeys([]*vector.Vector{row[1], row[0]}, 1).Data, byte(sql.AdminRole)
	for e := toAwait; e <= toDeliver; e++ {
		data := map[errand][]byte{toCommit: smallChanges(2, 1), toList: []byte("views")}[e]
		f.Add([]byte{byte(e), 1, admin, 1, streamEntry, 2, 0, 2, 0, 1, 2, 0, 9, 0, 1, 0, 1, 1}, data)
	}
	f.Add([]byte{byte(toRead), 1, admin, 2, tableEntry, 1, 2, 1, 0, 0, viewEntry, 1, 1, 0, 1, 0, 0, 0, 4}, key)
	f.Add([]byte{byte(toCommit), 1, admin, 1, tableEntry}, smallChanges(1, -1))
	f.Add([]byte{byte(toCommit), 1, admin, 1, streamEntry}, smallChanges(1, -1))
	weightsOfNoRows := vector.NewBatch(row, 1).Slice(0, 0)
	weightsOfNoRows.Weights = []int64{}
	f.Add([]byte{byte(toCommit), 1, admin, 1, tableEntry}, smallCodec().Append(nil, weightsOfNoRows))
	f.Fuzz(func(t *testing.T, numbers, data []byte) {
		if len(numbers) == 0 {
			checkRecipe(t, away, data)
			return
		}
		q, task := requestOf(numbers, data), atHome
		if q.Errand == toCommit {
			task = smallTask(t, home) // so that no input depends on those before it
		}
		if err := ask(t, task, q); err != nil && !errors.Is(err, wire.ErrMalformed) && sql.AsError(err, "").Code == sql.InternalError {
			t.Fatalf("errand %d: %v", q.Errand, err)
		}
		if must(t, task.Err()); q.Errand == toCommit {
			must(t, ask(t, task, request{Errand: toRead, Scans: []remoteScan{{Object: viewEntry}, {Object: windowsEntry}}}))
		}
	})
}

// checkRecipe wants a recipe, and the verifier or the outline in it, to mean the same when it is stored again.
func checkRecipe(t *testing.T, task *Task, stored []byte) {
	r, err := decodeRecipe(stored)
	if err != nil {
		return
	}
	again, err := decodeRecipe(r.encode())
	if must(t, err); !reflect.DeepEqual(again.encode(), r.encode()) || again.text != r.text || again.uuid != r.uuid || again.now != r.now {
		t.Fatalf("%+v comes back as %+v", r, again)
	}
	made, _ := r.statement()
	if user, ok := made.(*sql.CreateUser); ok {
		if v, err := password.NewVerifier(user.Password); err == nil && v.IsSet() {
			if same, err := password.NewVerifier(v.Text()); err != nil || !reflect.DeepEqual(same, v) {
				t.Fatalf("the verifier %q comes back as %+v, %v", user.Password, same, err)
			}
		}
	}
	_, _ = task.editsFor([]Entry{{ID: 9, Definition: stored}}, task.engine.catalog.Load()) // it may refuse
	if len(r.outline) == 0 {
		return
	}
	if shape, err := standInOf(t, r); err == nil {
		d := wire.NewDecoder(shape.AppendStored(nil))
		if same := planner.ReadShape(&d); d.End() != nil || !reflect.DeepEqual(same.Types(), shape.Types()) || len(vector.Pick(same.Types(), same.Key)) != len(shape.Key) {
			t.Fatalf("the shape %+v comes back as %+v", shape, same)
		}
	}
}

// standInOf returns the shape that a single node restores from the recipe of a replaced view.
func standInOf(t *testing.T, r recipe) (planner.Shape, error) {
	e, err := Open(smallConfig())
	must(t, err)
	defer func() { must(t, e.Close()) }()
	if _, err := e.rebuild(9, r.encode()); err != nil {
		return planner.Shape{}, err
	}
	return e.catalog.Load().objects[0].Shape, nil
}

func TestRecipesThatNoStatementWritesAreMalformed(t *testing.T) {
	outlined := func(text string, key ...int) error {
		r := recipeOf(text)
		r.outline = planner.Shape{Columns: []planner.Column{{Name: "n", Type: sql.Int.Type()}}, Key: key}.AppendStored(wire.AppendBytes(nil, "v"))
		_, err := standInOf(t, r)
		return err
	}
	must(t, outlined(`CREATE VIEW v AS SELECT 1 AS n`, 0))
	away := smallTask(t, home+1)
	_, withoutUUID := away.editsFor([]Entry{{Definition: recipeOf(`CREATE SINK k AS SELECT 1 WITH (connector = 'none')`).encode()}}, &catalog{})
	_, overInferred := recipe{text: `CREATE STREAM s (n INT)`, sourceNotes: sourceNotes{inferred: 2}}.statement()
	for name, err := range map[string]error{
		"too many inferred":      overInferred,
		"the outline of a table": outlined(`CREATE TABLE t (n INT)`),
		"a key past the columns": outlined(`CREATE VIEW v AS SELECT 1 AS n`, 1),
		"a sink without a UUID":  withoutUUID,
	} {
		if !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := away.rebuild(markID, newMark(-1).Definition); err == nil || sql.AsError(err, "").Code != sql.DataCorrupted {
		t.Errorf("a negative number of revisions: got %v", err)
	}
}

func TestRequestsThatDoNotFitAreRefused(t *testing.T) {
	task, write := smallTask(t, home), remoteWrite{Object: tableEntry, Width: 3}
	for name, q := range map[string]request{
		"a negative revision":        {Errand: toAwait, Revision: -1},
		"an unknown role":            {Errand: toList, Role: sql.AdminRole + 1},
		"a read of a schema":         {Errand: toRead, Scans: []remoteScan{{Object: schemaEntry}}},
		"a column that is not":       {Errand: toRead, Scans: []remoteScan{{Object: tableEntry, Columns: []int{3}}}},
		"half a key":                 {Errand: toRead, Scans: []remoteScan{{Object: tableEntry, Keys: [][]byte{[]byte("\x01a\x00\x01")}}}},
		"a key where there is none":  {Errand: toRead, Scans: []remoteScan{{Object: streamEntry, Keys: [][]byte{{}}}}},
		"a range of no column":       {Errand: toRead, Scans: []remoteScan{{Object: streamEntry, Ranges: []remoteRange{{Column: -1}}}}},
		"a string without an end":    {Errand: toRead, Scans: []remoteScan{{Object: tableEntry, Ranges: []remoteRange{{Column: 1, Only: []byte("\x01a\x00\xff")}}}}},
		"nothing to follow":          {Errand: toFollow},
		"a column of no reject":      {Errand: toFollow, Scans: []remoteScan{{Columns: []int{99}}}},
		"a commit without writes":    {Errand: toCommit, Token: new(exec.Token)},
		"a write to a view":          {Errand: toCommit, Writes: []remoteWrite{{Object: viewEntry, Width: 3}}},
		"a retraction from a stream": {Errand: toCommit, Writes: []remoteWrite{{Object: streamEntry, Width: 3, Changes: smallChanges(1, -1)}}},
		"two writes to a table":      {Errand: toCommit, Writes: []remoteWrite{write, write}},
		"no token to recall":         {Errand: toRecall, Objects: []uint64{tableEntry}},
		"a load without a source":    {Errand: toLoad, Objects: []uint64{tableEntry}},
	} {
		if err := ask(t, task, q); err == nil || sql.AsError(err, "").Code != sql.ProtocolViolation {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
