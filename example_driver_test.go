package streamsql_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"time"

	"github.com/streamsql/streamsql"
)

func Example_databaseSQL() {
	db, err := sql.Open("streamsql", "?parallelism=2")
	check(err)
	defer db.Close()

	_, err = db.Exec(`
		CREATE TABLE orders (id INT PRIMARY KEY, amount NUMERIC(8, 2));
		CREATE VIEW revenue AS SELECT sum(amount) AS total FROM orders`)
	check(err)
	_, err = db.Exec(`INSERT INTO orders VALUES (1, $1), (2, $2)`, 9.5, "20.25")
	check(err)

	var total string
	check(db.QueryRow(`SELECT total FROM revenue`).Scan(&total))
	fmt.Println(total)
	// Output: 29.75
}

func ExampleDB_DriverConnector() {
	ctx := context.Background()
	engine, err := streamsql.Open(ctx, streamsql.Options{})
	check(err)
	defer engine.Close()
	db := sql.OpenDB(engine.DriverConnector())
	defer db.Close()

	_, err = db.Exec(`CREATE STREAM clicks (page TEXT)`)
	check(err)
	rows, err := db.Query(`SELECT page FROM clicks EMIT CHANGES LIMIT 1`)
	check(err)
	defer rows.Close()
	check(engine.Append(ctx, "clicks", []any{"/home"}))
	for rows.Next() {
		var op, page string
		check(rows.Scan(&op, &page))
		fmt.Println(op, page)
	}
	check(rows.Err())
	// Output: + /home
}

// exampleT stands for the *testing.T that an example does not have.
type exampleT struct{}

func (exampleT) Helper()                           {}
func (exampleT) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (exampleT) Cleanup(func())                    {}

func ExampleSandbox() {
	const production = `
		CREATE STREAM clicks (at TIMESTAMPTZ, page TEXT, WATERMARK FOR at AS at - INTERVAL '5 seconds')
		  WITH (connector = 'kafka', brokers = 'kafka:9092', topic = 'clicks', idle_timeout = '10s');
		CREATE SINK hits WITH (connector = 'kafka', brokers = 'kafka:9092', topic = 'hits') AS
		  SELECT page, count(*) FROM TUMBLE(clicks, at, INTERVAL '1 minute') GROUP BY window_end, page`

	s := streamsql.NewSandbox(exampleT{}, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
	defer s.Close()
	s.Run(production)
	s.Run(`INSERT INTO clicks VALUES (now(), '/home'), (now(), '/home')`)
	fmt.Println(s.Lines(`SELECT * FROM hits`))

	s.Advance(2 * time.Minute) // the stream falls idle, so the clock closes the window
	fmt.Println(s.Lines(`SELECT * FROM hits`))
	// Output:
	// []
	// [/home | 2]
}
