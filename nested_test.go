package streamsql

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql/internal/engine"
)

type parcel struct {
	ID     int
	SentAt time.Time `json:"sent_at"`
	Sizes  []*float64
	Note   string `json:"-"`
}

func openParcels(t *testing.T) *DB {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE t (tags TEXT[], p STRUCT(id INT, sent_at TIMESTAMP, sizes DOUBLE PRECISION[]), j JSONB)`)
	return db
}

func TestNestedGoValuesGoInAndComeOut(t *testing.T) {
	db, size := openParcels(t), 1.5
	p := parcel{ID: 7, SentAt: time.Date(2025, 1, 31, 9, 0, 0, 0, time.UTC), Sizes: []*float64{&size, nil}}
	tags, document := []string{"a", "b c"}, map[string]int64{"n": 9007199254740993}
	err := db.Append(t.Context(), "t",
		[]any{tags, &p, document},
		[]any{[2]any{"a", "b c"}, map[string]any{"id": 7, "SENT_AT": p.SentAt, "sizes": []any{1.5, nil}}, []byte(`{"n":9007199254740993}`)},
		[]any{`{a,"b c"}`, []any{7, "2025-01-31 09:00", p.Sizes}, struct {
			N int64 `json:"n"`
		}{document["n"]}},
		[]any{[]string(nil), (*parcel)(nil), map[string]any(nil)})
	if err != nil {
		t.Fatal(err)
	}
	mustExec(t, db, `INSERT INTO t VALUES ($1, $2, $3), ($1, $2, $4)`, tags, p, document, json.RawMessage(`{"n": 9007199254740993}`))
	expectRows(t, db, `SELECT *, count(*) FROM t GROUP BY 1, 2, 3 ORDER BY 1`,
		`{a,"b c"} (7,"2025-01-31 09:00:00","{1.5,NULL}") {"n": 9007199254740993} 5`, `NULL NULL NULL 1`)

	rows, err := db.Query(t.Context(), `SELECT tags, p, j, p, j, ROW(1, 2) FROM t WHERE p.id = ANY ($1) AND tags && $2 LIMIT 1`, []int{6, 7}, tags[:1])
	if err != nil || !rows.Next() {
		t.Fatal(err)
	}
	defer rows.Close()
	want := []any{
		tags, p, document, any(map[string]any{"id": int64(7), "sent_at": p.SentAt, "sizes": []any{1.5, nil}}),
		json.RawMessage(`{"n": 9007199254740993}`), map[string]int8{"f1": 1, "f2": 2},
	}
	dest := []any{new([]string), new(parcel), new(map[string]int64), new(any), new(json.RawMessage), new(map[string]int8)}
	if err := rows.Scan(dest...); err != nil {
		t.Fatal(err)
	}
	for i, d := range dest {
		if got := reflect.ValueOf(d).Elem().Interface(); !reflect.DeepEqual(got, want[i]) {
			t.Errorf("column %d is %#v, want %#v", i, got, want[i])
		}
	}
	dest[1] = new(struct{ Sizes []float64 })
	if err := rows.Scan(dest...); err == nil || !strings.Contains(err.Error(), `field "Sizes": element 2: it is NULL`) {
		t.Errorf("scanning a NULL element into a float64: %v", err)
	}
}

func TestBadNestedGoValues(t *testing.T) {
	db := openParcels(t)
	for want, row := range map[string][]any{
		`element 2: a Go value of type int`: {[]any{"a", 1}, nil, nil},
		`has no field "weight"`:             {nil, map[string]int{"weight": 1}, nil},
		`field "id": invalid input syntax`:  {nil, map[string]string{"id": "x"}, nil},
		`cannot be stored as struct`:        {nil, []int{1}, nil},
		`invalid input syntax for type js`:  {nil, nil, "{"},
	} {
		if err := db.Append(t.Context(), "t", row); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
	endless := []any{nil}
	endless[0] = endless
	if _, err := db.Exec(t.Context(), `SELECT $1`, endless); err == nil || !strings.Contains(err.Error(), "nested more than") {
		t.Errorf("a slice that holds itself: %v", err)
	}
}

func TestNestedArrowRecords(t *testing.T) {
	db := openParcels(t)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
		{Name: "p", Nullable: true, Type: arrow.StructOf(
			arrow.Field{Name: "sizes", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int32), Nullable: true},
			arrow.Field{Name: "sent_at", Type: arrow.BinaryTypes.String, Nullable: true})},
		{Name: "j", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"tags": ["cut off"], "j": "{"},
		{"tags": ["a", null], "p": {"sizes": [1, 2], "sent_at": "2025-01-31"}, "j": "[1.50]"},
		{"tags": [], "p": {}}, {}]`))
	if err != nil {
		t.Fatal(err)
	}
	if err := db.AppendRecord(t.Context(), "t", record); err == nil {
		t.Error("malformed JSON was appended")
	}
	if err := db.AppendRecord(t.Context(), "t", record.NewSlice(1, 4)); err != nil {
		t.Fatal(err)
	}
	rows, err := db.Query(t.Context(), `SELECT * FROM t`)
	if err != nil {
		t.Fatal(err)
	}
	for read := range rows.Records() {
		if err := db.AppendRecord(t.Context(), "t", read); err != nil {
			t.Fatal(err)
		}
	}
	expectRows(t, db, `SELECT *, count(*) FROM t GROUP BY 1, 2, 3 ORDER BY 1`,
		`{} (,,) NULL 2`, `{a,NULL} (,"2025-01-31 00:00:00","{1,2}") [1.5] 2`, `NULL NULL NULL 2`)
}
