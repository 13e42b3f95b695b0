package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// statementRows bounds a statement, and so the work that one bad row throws away.
const statementRows = 8192

// delivery writes one batch of changes, which has at most one for a key.
type delivery struct {
	*writer
	changes, rows *vector.Batch
	rejects       []connector.Reject
}

// refusal is a row that the table does not take.
type refusal struct {
	row int32
	err error
}

// clashes knows unique, foreign key and exclusion constraints.
func (r refusal) clashes() bool { return hasCode(r.err, "23505", "23503", "23P01") }

var errNullKey = sql.Errorf(sql.NullValueNotAllowed, "its key has a NULL, by which PostgreSQL would never find the row again")

func (d *delivery) appendAll(ctx context.Context) error {
	var rows []int32
	send := func() error {
		refused, err := d.run(ctx, d.insert, rows)
		d.leaveOut(refused, "")
		rows = rows[:0]
		return err
	}
	for row := range d.changes.Len {
		for range d.changes.Weight(row) {
			if rows = append(rows, int32(row)); len(rows) == statementRows { // one row may stand for billions
				if err := send(); err != nil {
					return err
				}
			}
		}
	}
	return send()
}

// split leaves out the changes whose key has a NULL.
func (d *delivery) split() (deleted, inserted []int32) {
	for row := range int32(d.changes.Len) {
		hasNull := slices.ContainsFunc(d.key, func(column int) bool { return d.changes.Columns[column].IsNull(int(row)) })
		switch inserts := d.changes.Weight(int(row)) > 0; {
		case hasNull && inserts:
			d.leaveOut([]refusal{{row, errNullKey}}, "")
		case inserts:
			inserted = append(inserted, row)
		case !hasNull:
			deleted = append(deleted, row)
		}
	}
	return deleted, inserted
}

// replaceSome leaves the deletions and the rows that are refused to a later delivery.
func (d *delivery) replaceSome(ctx context.Context) error {
	deleted, inserted := d.split()
	keys := d.changes.Take(deleted)
	for i, v := range keys.Columns {
		if !slices.Contains(d.key, i) {
			keys.Columns[i] = vector.Nulls(v.Type, keys.Len)
		}
	}
	refused, err := d.run(ctx, d.insert, inserted)
	d.hold(keys)
	d.hold(d.changes.Take(rowsOf(refused)))
	return err
}

// replaceAll also deletes the rows that the refused ones would have replaced, which are no longer true.
//
// A row that only clashes with others gets two more tries: in the opposite order, as when unique
// values move up by one, and then without the old rows, as when two swap theirs.
func (d *delivery) replaceAll(ctx context.Context) error {
	deleted, inserted := d.split()
	refused, err := d.run(ctx, d.delete, deleted)
	if err != nil {
		return err
	}
	// A key that the table cannot hold was rejected when it came, and has no row.
	d.leaveOut(slices.DeleteFunc(refused, func(r refusal) bool { return hasCode(r.err, "22") }), "cannot delete it: ")
	if refused, err = d.run(ctx, d.insert, inserted); err != nil {
		return err
	}
	clashing := slices.DeleteFunc(slices.Clone(refused), func(r refusal) bool { return !r.clashes() })
	bad := slices.DeleteFunc(refused, refusal.clashes)
	d.leaveOut(bad, "")
	slices.Reverse(clashing)
	if clashing, err = d.retry(ctx, clashing, bad); err != nil {
		return err
	}
	clashing, err = d.retry(ctx, clashing, clashing)
	d.leaveOut(clashing, "")
	return err
}

// retry first deletes the old rows of some. One that has to stay is reported with its successor.
func (d *delivery) retry(ctx context.Context, refused, outdated []refusal) ([]refusal, error) {
	if _, err := d.run(ctx, d.delete, rowsOf(outdated)); err != nil {
		return nil, err
	}
	return d.run(ctx, d.insert, rowsOf(refused))
}

func rowsOf(refused []refusal) (rows []int32) {
	for _, r := range refused {
		rows = append(rows, r.row)
	}
	return rows
}

// run runs a statement for some rows, and halves those that fail until it has found the bad ones.
func (d *delivery) run(ctx context.Context, s statement, rows []int32) ([]refusal, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	if len(rows) <= statementRows {
		batch := new(pgconn.Batch)
		batch.ExecParams(`SAVEPOINT rows`, nil, nil, nil, nil)
		s.add(batch, d.rows, rows, d.values)
		batch.ExecParams(`RELEASE rows`, nil, nil, nil, nil)
		_, failure := d.send(ctx, batch)
		if !isRowsFault(failure) {
			return nil, failure
		}
		batch = new(pgconn.Batch)
		batch.ExecParams(`ROLLBACK TO rows`, nil, nil, nil, nil)
		batch.ExecParams(`RELEASE rows`, nil, nil, nil, nil)
		if _, err := d.send(ctx, batch); err != nil {
			return nil, err
		} else if len(rows) == 1 {
			return []refusal{{rows[0], failure}}, nil
		}
	}
	first, err := d.run(ctx, s, rows[:len(rows)/2])
	if err != nil {
		return nil, err
	}
	second, err := d.run(ctx, s, rows[len(rows)/2:])
	return append(first, second...), err
}

// isRowsFault knows bad data, constraints and check options, two rows that the table takes for
// one, a value too large for an index, and a trigger's RAISE.
func isRowsFault(err error) bool { return hasCode(err, "22", "23", "44", "21000", "54000", "P0") }

func (d *delivery) leaveOut(refused []refusal, prefix string) {
	for _, r := range refused {
		reason := sql.AsError(r.err, sql.DataException)
		if e, ok := errors.AsType[*pgconn.PgError](r.err); ok {
			reason = quote(e)
		}
		d.rejects = append(d.rejects, connector.Reject{
			Place: d.place(), Record: column.RecordOf(d.changes, int(r.row), d.fields), Err: reason.Prefixed("%s", prefix),
		})
	}
}
