package streamsql_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	db, err := streamsql.Open(ctx, streamsql.Options{})
	check(err)
	defer db.Close()

	_, err = db.Exec(ctx, `
		CREATE STREAM clicks (page TEXT, ms INT);
		CREATE VIEW pages AS SELECT page, count(*) AS hits, max(ms) AS slowest FROM clicks GROUP BY page`)
	check(err)
	check(db.Append(ctx, "clicks", []any{"/home", 12}, []any{"/cart", 340}, []any{"/home", 31}))

	rows, err := db.Query(ctx, `SELECT * FROM pages WHERE slowest > $1 ORDER BY hits DESC`, 20)
	check(err)
	defer rows.Close()
	for rows.Next() {
		var page string
		var hits, slowest int
		check(rows.Scan(&page, &hits, &slowest))
		fmt.Println(page, hits, slowest)
	}
	check(rows.Err())
	// Output:
	// /home 2 31
	// /cart 1 340
}

func ExampleDB_Subscribe() {
	ctx := context.Background()
	db, err := streamsql.Open(ctx, streamsql.Options{})
	check(err)
	defer db.Close()
	_, err = db.Exec(ctx, `CREATE TABLE stock (item TEXT PRIMARY KEY, units INT); INSERT INTO stock VALUES ('nut', 5), ('bolt', 7)`)
	check(err)

	sub, err := db.Subscribe(ctx, `SELECT sum(units) FROM stock`)
	check(err)
	defer sub.Close()
	_, err = db.Exec(ctx, `UPDATE stock SET units = units - 1`)
	check(err)

	for range 2 {
		changes, err := sub.Next(ctx)
		check(err)
		var units int
		for changes.Deleted.Next() {
			check(changes.Deleted.Scan(&units))
			fmt.Println("no longer", units)
		}
		for changes.Inserted.Next() {
			check(changes.Inserted.Scan(&units))
			fmt.Println("now", units, "snapshot:", changes.Snapshot)
		}
	}
	// Output:
	// now 12 snapshot: true
	// no longer 12
	// now 10 snapshot: false
}

func ExampleDB_AppendRecord() {
	ctx := context.Background()
	db, err := streamsql.Open(ctx, streamsql.Options{})
	check(err)
	defer db.Close()
	_, err = db.Exec(ctx, `CREATE STREAM readings (celsius DOUBLE PRECISION)`)
	check(err)

	schema := arrow.NewSchema([]arrow.Field{{Name: "celsius", Type: arrow.PrimitiveTypes.Float64}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	builder.Field(0).(*array.Float64Builder).AppendValues([]float64{0, 37.5, 100}, nil)
	record := builder.NewRecordBatch()
	defer record.Release()
	check(db.AppendRecord(ctx, "readings", record))

	rows, err := db.Query(ctx, `SELECT celsius * 9 / 5 + 32 AS fahrenheit FROM readings`)
	check(err)
	for result := range rows.Records() {
		fmt.Println(result.ColumnName(0), result.Column(0).(*array.Float64).Float64Values())
	}
	check(rows.Err())
	// Output: fahrenheit [32 99.5 212]
}

// A clock of your own makes processing time testable.
func ExampleOptions_clock() {
	var seconds atomic.Int64
	ctx := context.Background()
	db, err := streamsql.Open(ctx, streamsql.Options{Clock: func() time.Time { return time.Unix(seconds.Load(), 0) }})
	check(err)
	defer db.Close()
	_, err = db.Exec(ctx, `
		CREATE STREAM pings (host TEXT);
		CREATE VIEW per_minute AS
			SELECT window_end, count(*) FROM TUMBLE(pings, proctime(), INTERVAL '1 minute') GROUP BY window_end`)
	check(err)

	for range 5 {
		check(db.Append(ctx, "pings", []any{"a"}))
		seconds.Add(25)
	}

	rows, err := db.Query(ctx, `SELECT * FROM per_minute`)
	check(err)
	defer rows.Close()
	for rows.Next() {
		var end time.Time
		var pings int
		check(rows.Scan(&end, &pings))
		fmt.Println(end.Format(time.TimeOnly), pings)
	}
	check(rows.Err())
	// Output:
	// 00:01:00 3
	// 00:02:00 2
}

func ExampleDB_Begin() {
	ctx := context.Background()
	db, err := streamsql.Open(ctx, streamsql.Options{})
	check(err)
	defer db.Close()

	_, err = db.Exec(ctx, `
		CREATE TABLE stock (item TEXT PRIMARY KEY, n INT); INSERT INTO stock VALUES ('pen', 10);
		CREATE STREAM sales (item TEXT, n INT)`)
	check(err)

	tx, err := db.Begin(ctx)
	check(err)
	defer tx.Rollback()
	check(tx.Append(ctx, "sales", []any{"pen", 3}))
	result, err := tx.Exec(ctx, `UPDATE stock SET n = n - $1 WHERE item = $2`, 3, "pen")
	check(err)
	check(tx.Commit(ctx))
	fmt.Println(result.RowsAffected)
	// Output: 1
}
