//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// checksum stands for rows in any order: their number, and the sum of their 64-bit hashes. A
// deleted row is subtracted, so all changes of an answer have the checksum of the answer.
type checksum struct{ rows, sum string }

// checksum reads a relation in which each row counts as many times as the expression sign says.
func (d duckdb) checksum(q query, columns []column, relation, sign string) (checksum, error) {
	var compared []string
	for _, c := range columns {
		switch {
		case len(q.compare) > 0 && !slices.Contains(q.compare, c.name):
		case c.kind == "DOUBLE":
			// A mean is compared to 6 places, nudged so that an exact half cannot round both ways.
			compared = append(compared, "round("+c.name+" + 1.3e-7, 6)")
		default:
			compared = append(compared, c.name)
		}
	}
	// The hash of several values is too weak a mix of theirs to be summed, so it is hashed again.
	answer, err := d.ask(request{Query: fmt.Sprintf("SELECT sum(%[1]s), sum(%[1]s * hash(hash(%s))::HUGEINT) FROM %s",
		sign+" * "+cmp.Or(q.weight, "1"), strings.Join(compared, ", "), relation)})
	if err != nil {
		return checksum{}, err
	}
	return checksum{answer.Rows[0][0], answer.Rows[0][1]}, nil
}

// encoding is how an engine's answer reaches DuckDB.
type encoding int

const (
	// csvChanges is what EMIT CHANGES prints.
	csvChanges encoding = iota
	// jsonRows has an object in each line.
	jsonRows
)

func (d duckdb) checksumOfInput(q query, columns []column, e encoding) (checksum, error) {
	if e == jsonRows {
		return d.checksum(q, columns, "read_ndjson('/dev/stdin', columns = "+typesByName(columns)+")", "1")
	}
	types := typesByName(append([]column{{"op", "TEXT"}}, columns...))
	return d.checksum(q, columns, "read_csv('/dev/stdin', auto_detect = false, header = true, allow_quoted_nulls = false, columns = "+types+")",
		"CASE op WHEN '+' THEN 1 WHEN '-' THEN -1 ELSE error('unknown change') END")
}

var errWrongAnswer = errors.New("the answer is wrong")

// verify fails unless write gives DuckDB's answer to a query over the events in a folder.
func (s *suite) verify(ctx context.Context, folder string, q query, e encoding, write func(io.Writer) error) error {
	stdin, pipe, err := os.Pipe()
	if err != nil {
		return err
	}
	defer pipe.Close()
	d, err := s.startDuckDB(ctx, folder, stdin)
	stdin.Close()
	if err != nil {
		return err
	}
	compared := make(chan error, 1)
	go func() {
		defer d.close() // which ends a write that is no longer read
		compared <- d.compareInput(q, e)
	}()
	err = cmp.Or(write(pipe), pipe.Close())
	return errors.Join(err, <-compared)
}

func (d duckdb) compareInput(q query, e encoding) error {
	columns, err := d.columns(q)
	if err != nil {
		return err
	}
	got, err := d.checksumOfInput(q, columns, e)
	if err != nil {
		return err
	}
	want, err := d.checksum(q, columns, "("+forDuckDB(q.sql)+")", "1")
	switch {
	case err != nil:
		return err
	case want.rows == "None":
		return errors.New("the answer has no rows, which checks nothing: use more events")
	case got != want:
		return fmt.Errorf("%w: it has %s rows with the checksum %s, and DuckDB's has %s with %s", errWrongAnswer, got.rows, got.sum, want.rows, want.sum)
	}
	return nil
}

type checkedRun struct {
	mode
	folder, query string
}

// check verifies streamsql's answers, but for those that another part has.
func (s *suite) check(ctx context.Context, m mode, folder string, queries []query) error {
	for _, q := range queries {
		run := checkedRun{m, folder, q.name}
		if s.checked[run] {
			continue
		}
		err := s.verify(ctx, folder, q, csvChanges, func(w io.Writer) error {
			_, err := s.streamsql(ctx, m, schema(folder)+q.sql+" EMIT CHANGES", w)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		s.checked[run] = true
		s.log.Printf("%s: the answer is right", q.name)
	}
	return nil
}
