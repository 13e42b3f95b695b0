// Package dbtest runs a database for the tests of connectors.
package dbtest

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql"
)

// DB is a database whose methods fail a test.
type DB struct {
	*streamsql.DB
	// Options are for the next Restart.
	Options streamsql.Options
	// Words are replaced in all statements, such as a name for some options.
	Words *strings.Replacer
	t     testing.TB
}

// Open returns a database that is closed with the test. Words are pairs for strings.NewReplacer.
func Open(t testing.TB, options streamsql.Options, words ...string) *DB {
	db := &DB{Options: options, Words: strings.NewReplacer(words...), t: t}
	db.Restart()
	t.Cleanup(func() { db.must(db.Close()) })
	return db
}

func (db *DB) must(err error) {
	if db.t.Helper(); err != nil {
		db.t.Fatal(Describe(err))
	}
}

// Describe returns an error's text with its SQLSTATE, detail and hint.
func Describe(err error) string {
	if e, ok := errors.AsType[*streamsql.Error](err); ok {
		return strings.Join([]string{e.Code, e.Message, e.Detail, e.Hint}, " ")
	}
	return err.Error()
}

// Restart closes the database, if it is open, and opens it again.
func (db *DB) Restart() {
	db.t.Helper()
	if db.DB != nil {
		db.must(db.Close())
	}
	opened, err := streamsql.Open(db.t.Context(), db.Options)
	db.must(err)
	db.DB = opened
}

const patience = 2 * time.Minute

// Try runs statements.
func (db *DB) Try(statements string) (streamsql.Result, error) {
	ctx, cancel := context.WithTimeout(db.t.Context(), patience)
	defer cancel()
	return db.Exec(ctx, db.Words.Replace(statements))
}

// Run runs statements that have to succeed, and returns their notices.
func (db *DB) Run(statements string) string {
	db.t.Helper()
	result, err := db.Try(statements)
	db.must(err)
	return strings.Join(result.Notices, "\n")
}

// Refuses runs statements whose error has to have some text, in any of its parts.
func (db *DB) Refuses(statements, text string) {
	db.t.Helper()
	if _, err := db.Try(statements); err == nil {
		db.t.Errorf("%s\nsucceeds, want: %s", statements, text)
	} else if !strings.Contains(Describe(err), text) {
		db.t.Errorf("%s\ngot:  %s\nwant: %s", statements, Describe(err), text)
	}
}

// Rows returns those of a query, each as the text of a record, sorted.
func (db *DB) Rows(query string) (lines []string, _ error) {
	ctx, cancel := context.WithTimeout(db.t.Context(), patience)
	defer cancel()
	reader := sql.OpenDB(db.DriverConnector())
	defer reader.Close()
	rows, err := reader.QueryContext(ctx, `SELECT q::text FROM (`+db.Words.Replace(query)+`) AS q`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		if lines = append(lines, ""); rows.Scan(&lines[len(lines)-1]) != nil {
			return nil, errors.New("a row has no text")
		}
	}
	slices.Sort(lines)
	return lines, rows.Err()
}

// Has compares the rows of a query, in any order.
func (db *DB) Has(query string, want ...string) {
	db.t.Helper()
	db.compare(0, query, want)
}

// Gets is Has for rows that may take their time.
func (db *DB) Gets(query string, want ...string) {
	db.t.Helper()
	db.compare(patience, query, want)
}

func (db *DB) compare(wait time.Duration, query string, want []string) {
	db.t.Helper()
	slices.Sort(want)
	for deadline := time.Now().Add(wait); ; time.Sleep(5 * time.Millisecond) {
		got, err := db.Rows(query)
		if err == nil && slices.Equal(got, want) {
			return
		}
		if time.Now().After(deadline) {
			db.must(err)
			db.t.Fatalf("%s\ngot:  %.2000s\nwant: %.2000s", query, strings.Join(got, " "), strings.Join(want, " "))
		}
	}
}

// Watch follows a query of one integer. Its result waits for a certain value, and returns all
// that the answer has had up to then.
func (db *DB) Watch(query string) (until func(last int64) []int64) {
	db.t.Helper()
	sub, err := db.Subscribe(db.t.Context(), db.Words.Replace(query))
	db.must(err)
	return func(last int64) (values []int64) {
		db.t.Helper()
		defer sub.Close()
		ctx, cancel := context.WithTimeout(db.t.Context(), patience)
		defer cancel()
		for !slices.Contains(values, last) {
			changes, err := sub.Next(ctx)
			if err != nil {
				db.t.Fatalf("%s has had %v, and then: %v", query, values, err)
			}
			for changes.Inserted.Next() {
				var value sql.NullInt64
				db.must(changes.Inserted.Scan(&value))
				values = append(values, value.Int64)
			}
		}
		return values
	}
}
