package source

import (
	"errors"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// setAsideUnchanged splits off the faults that only say that a value was not sent, or is computed
// from one that was not. What else was found wrong with the NULL in its place does not count.
func setAsideUnchanged(all []fault) (faults, unchanged []fault) {
	type cell struct{ row, column int }
	var cells map[cell]bool
	for _, f := range all {
		if !errors.Is(f.err, connector.ErrUnchanged) {
			continue
		}
		if unchanged = append(unchanged, f); cells == nil {
			cells = map[cell]bool{}
		}
		cells[cell{f.row, f.column}] = true
	}
	if cells == nil {
		return all, nil
	}
	return slices.DeleteFunc(all, func(f fault) bool { return cells[cell{f.row, f.column}] }), unchanged
}

// Lookup finds a table's rows by their keys, as result.Rows.Lookup does.
type Lookup func(keys vector.Bytes) (rows *vector.Batch, places []int32, err error)

// Records returns all columns of a cut's records, with weights of 1, 0 and -1, or nil if there are
// none. The table's rows supply the values that were not sent. Records that turn out bad only
// then are reported by the second result, which is for after the write.
func (c Cut) Records(stored Lookup) (_ *vector.Batch, report func(), _ error) {
	if len(c.portions) == 0 {
		return nil, func() {}, nil
	}
	m := merger{Feed: c.feed, portion: joinPortions(c.portions)}
	m.rows = m.rows.Replace(slices.Clone(m.rows.Columns))
	if m.rows.Weights = slices.Clone(m.rows.Weights); m.rows.Weights == nil {
		m.rows.Weights = vector.Filled(m.Len(), int64(1))
	}
	m.discard(m.faults)
	if m.faults = nil; len(m.unchanged) > 0 {
		if err := m.restore(stored); err != nil {
			return nil, nil, err
		}
	}
	var bad operator.Report
	for faults := range m.faultsByRow() {
		if record := m.first + int64(faults[0].row); m.Strict && !m.skips(m.partition, record) {
			return nil, nil, &BadRecord{m.partition, record, m.portion.failure(faults[0])}
		}
		bad.Failed, bad.Rejects = bad.Failed+1, append(bad.Rejects, m.reject(faults[0]))
	}
	return m.rows, func() { c.feed.source.reporter.add(bad) }, nil
}

// merger completes a portion, whose columns and weights are its own.
type merger struct {
	*Feed
	portion
}

// discard turns the records with some faults into deletions, if their keys are known.
func (m *merger) discard(faults []fault) {
	for _, f := range faults {
		if weight := &m.rows.Weights[f.row]; f.spoils(m.source.Key) {
			*weight = 0
		} else if *weight > 0 {
			*weight = -1
		}
	}
}

var errNoEarlierRow = sql.Errorf(sql.DataException, "the value was not sent since it is unchanged, but the row that had it is not in the table").
	WithDetail("That row was rejected.").WithHint("Load the table again with ALTER TABLE ... SEEK 'earliest'.")

// The parts that a vector.Place can name.
const inRecords, inTable, nowhere = 0, 1, -1

// restore gives each unchanged value the one that it stands for.
func (m *merger) restore(stored Lookup) error {
	keys := vector.EncodeKeys(m.rows.Pick(m.source.Key).Columns, m.Len())
	seen := state.NewTable()
	numbers, _ := seen.Open(state.HashKeys(keys), vector.Sequence(m.Len()))
	old, found, err := stored(keys)
	if err != nil {
		return err
	}
	// latest has, for each key, where its row is after the records so far.
	latest := make([]vector.Place, seen.Len())
	for row, n := range numbers {
		if latest[n] = (vector.Place{Part: inTable, Row: found[row]}); found[row] < 0 {
			latest[n].Part = nowhere
		}
	}
	origins, deleted, rest := map[int][]vector.Place{}, vector.Place{Part: nowhere}, m.unchanged
	var restored []int32
	for row, n := range numbers {
		for ; len(rest) > 0 && rest[0].row == row; rest = rest[1:] {
			switch column := rest[0].column; {
			case m.rows.Weights[row] <= 0 || m.source.Rules[column].Computed != nil:
			case deleted.Part == nowhere:
				m.faults = append(m.faults, fault{row, column, inColumn(m.source.Columns[column].Name, errNoEarlierRow)})
				m.rows.Weights[row] = -1
			default:
				if origins[column] == nil {
					origins[column] = ownPlaces(m.Len())
				}
				if origins[column][row] = deleted; deleted.Part == inRecords {
					origins[column][row] = origins[column][deleted.Row]
				}
				restored = append(restored, int32(row))
			}
		}
		switch deleted = (vector.Place{Part: nowhere}); m.rows.Weights[row] {
		case 1:
			latest[n] = vector.Place{Part: inRecords, Row: int32(row)}
		case -1:
			deleted, latest[n] = latest[n], deleted
		}
	}
	for column, places := range origins {
		parts := []*vector.Vector{m.rows.Columns[column]}
		if old.Len > 0 {
			parts = append(parts, old.Columns[column])
		}
		m.rows.Columns[column] = vector.Collect(parts, places).Clone()
	}
	m.recompute(slices.Compact(restored))
	return nil
}

func ownPlaces(rows int) []vector.Place {
	places := make([]vector.Place, rows)
	for row := range places {
		places[row] = vector.Place{Part: inRecords, Row: int32(row)}
	}
	return places
}

// recompute computes the columns of some records again, now that they have all of their values.
func (m *merger) recompute(rows []int32) {
	c := m.newCompleter()
	if len(c.programs) == 0 || len(rows) == 0 {
		return
	}
	some := portion{partition: m.partition, first: m.first, rows: m.rows.Take(rows), columns: m.columns}
	some = c.portion(some, m.columns, m.source.clock())
	places := ownPlaces(m.Len())
	for i, row := range rows {
		places[row] = vector.Place{Part: 1, Row: int32(i)}
	}
	for column := range c.programs {
		m.rows.Columns[column] = vector.Collect([]*vector.Vector{m.rows.Columns[column], some.rows.Columns[column]}, places).Clone()
	}
	for _, f := range some.faults {
		m.faults = append(m.faults, fault{int(rows[f.row]), f.column, f.err})
	}
	sortByRow(m.faults)
	m.discard(m.faults)
}
