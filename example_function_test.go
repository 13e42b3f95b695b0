package streamsql_test

import (
	"context"
	"fmt"
	"net/url"

	"github.com/streamsql/streamsql"
)

func ExampleScalarFunc() {
	host := streamsql.ScalarFunc("host", func(address string) (string, error) {
		u, err := url.Parse(address)
		if err != nil {
			return "", err
		}
		return u.Hostname(), nil
	})

	ctx := context.Background()
	db, err := streamsql.Open(ctx, streamsql.Options{Functions: []streamsql.Function{host}})
	check(err)
	defer db.Close()
	_, err = db.Exec(ctx, `
		CREATE STREAM visits (referrer TEXT);
		CREATE VIEW hosts AS SELECT host(referrer), count(*) FROM visits GROUP BY 1;
		INSERT INTO visits VALUES ('https://example.org/a'), ('https://example.org:8443/b'), (':')`)
	check(err)

	printTexts(db, `SELECT host || ' ' || count FROM hosts`)
	printTexts(db, `SELECT reason FROM streamsql.rejects`)
	// Output:
	// example.org 2
	// host: parse ":": missing protocol scheme
}

func ExampleAggregateFunc() {
	type trade struct{ Cents, Units int64 }
	type totals struct{ cents, units int64 }
	averagePrice := streamsql.AggregateFunc("average_price", streamsql.Aggregator[trade, totals, float64]{
		Row:      func(t trade) (totals, error) { return totals{t.Cents * t.Units, t.Units}, nil },
		Merge:    func(a, b totals) totals { return totals{a.cents + b.cents, a.units + b.units} },
		Subtract: func(a, b totals) totals { return totals{a.cents - b.cents, a.units - b.units} },
		Result:   func(t totals) (float64, error) { return float64(t.cents) / float64(t.units) / 100, nil },
	})

	ctx := context.Background()
	db, err := streamsql.Open(ctx, streamsql.Options{Functions: []streamsql.Function{averagePrice}})
	check(err)
	defer db.Close()
	_, err = db.Exec(ctx, `
		CREATE TABLE trades (id INT PRIMARY KEY, cents INT, units INT);
		CREATE VIEW price AS SELECT average_price(cents, units) FROM trades;
		INSERT INTO trades VALUES (1, 100, 3), (2, 200, 1), (3, 9000, 50);
		DELETE FROM trades WHERE id = 3`)
	check(err)

	printTexts(db, `SELECT * FROM price`)
	// Output: 1.25
}

func printTexts(db *streamsql.DB, query string) {
	rows, err := db.Query(context.Background(), query)
	check(err)
	defer rows.Close()
	for rows.Next() {
		var text string
		check(rows.Scan(&text))
		fmt.Println(text)
	}
	check(rows.Err())
}
