package source

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// fault is a value that is not fit for its column, or with connector.WholeRecord a
// row that is fit for no query.
type fault struct {
	row, column int
	err         error
}

func sortByRow(faults []fault) {
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.row, b.row) })
}

// completer fills in computed columns and checks rows against their definition.
// Each goroutine needs its own.
type completer struct {
	*planner.Definition
	maxFuture int64
	// programs has an entry for each computed column that is needed, and defaults one
	// for each column with a default, from when a record first lacks it.
	programs, defaults map[int]*expr.Program
	// chances has the definition's calls of chance. The programs read their values after
	// its columns.
	chances []*expr.Expr
	secret  string
}

func newCompleter(d *planner.Definition, o Options, needed []bool) *completer {
	c := &completer{Definition: d, maxFuture: o.MaxFuture, secret: o.Secret, programs: map[int]*expr.Program{}, defaults: map[int]*expr.Program{}}
	for column, rules := range d.Rules {
		// A call has the same number whichever columns are needed.
		if e := cmp.Or(rules.Computed, rules.Default); e != nil {
			if e = c.drawn(e); needed[column] && rules.Computed != nil {
				c.programs[column] = expr.Compile(e)
			}
		}
	}
	return c
}

func (c *completer) drawn(e *expr.Expr) *expr.Expr { return expr.Drawn(e, len(c.Columns), &c.chances) }

// draw adds the values of chance for consecutive rows, which are the same for the same group.
func (c *completer) draw(b *vector.Batch, group func() string, first int64) {
	if len(c.chances) == 0 {
		return
	}
	tickets := vector.Filled(b.Len, expr.Ticket{Group: xxh3.HashString128(group())})
	for row := range tickets {
		tickets[row].Number = first + int64(row)
	}
	b.Columns = append(b.Columns, expr.Draw(c.chances, tickets)...)
}

// portion returns the given columns of decoded records, as they are at the time now.
func (c *completer) portion(decoded portion, columns []int, now int64) portion {
	b := vector.NewBatch(make([]*vector.Vector, len(c.Columns)), decoded.Len())
	b.Origin, b.Weights = decoded.rows.Origin, decoded.rows.Weights
	for i, column := range decoded.columns {
		b.Columns[column] = decoded.rows.Columns[i]
	}
	// A replay has the same clock for the same records.
	c.draw(b, func() string { return fmt.Sprintf("%s %q %q %d", c.secret, c.Name, decoded.partition, now) }, decoded.first)
	faults, summary := c.complete(b, c.fillDefaults(b, slices.Clone(decoded.faults), now), decoded.stamps, now)
	if len(faults) > 0 {
		summary = nil // it has the times of bad records too
	}
	decoded.rows, decoded.columns, decoded.summary = b.Pick(columns), columns, summary
	decoded.faults, decoded.unchanged = setAsideUnchanged(faults)
	return decoded
}

// fillDefaults gives the NULLs of decoded columns their defaults. A record cannot
// say DEFAULT as an INSERT can, and a field that it leaves out is NULL.
func (c *completer) fillDefaults(b *vector.Batch, faults []fault, now int64) []fault {
	for column, rules := range c.Rules {
		v := b.Columns[column]
		if rules.Default == nil || v == nil || v.Valid == nil {
			continue
		}
		if c.defaults[column] == nil {
			c.defaults[column] = expr.Compile(expr.Conditional(expr.OpCoalesce, expr.Column(column, v.Type), c.drawn(rules.Default)))
		}
		values, failures := c.defaults[column].Run(b, now)
		b.Columns[column] = values[0]
		for _, f := range failures {
			faults = append(faults, fault{int(f.Row), column, inColumn(c.Columns[column].Name, f.Err)})
		}
	}
	return faults
}

// complete takes a dense batch with a place for every column, nil where it is not
// needed, and the faults of decoding. It returns all faults in the order of rows, and
// the summary of the event times if there are any.
func (c *completer) complete(b *vector.Batch, faults []fault, stamps []int64, now int64) (_ []fault, summary *window.Summary) {
	decoding := faults
	for column, rules := range c.Rules {
		if program := c.programs[column]; program != nil {
			values, failures := program.Run(b, now)
			b.Columns[column] = values[0]
			for _, f := range decoding {
				if rules.Computed.Reads(func(read int) bool { return read == f.column }) {
					faults = append(faults, fault{f.row, column, f.err})
				}
			}
			for _, f := range failures {
				faults = append(faults, fault{int(f.Row), column, inColumn(c.Columns[column].Name, f.Err)})
			}
		}
		if v := b.Columns[column]; v != nil && (rules.NotNull || column == c.EventTime) {
			for row := range v.Valid.Nulls(b.Len) {
				faults = append(faults, fault{row, column, c.nullError(column)})
			}
		}
	}
	for _, column := range c.Key {
		// -0 and 0 are one key.
		if f := function.Canonical(c.Columns[column].Type); f != nil {
			b.Columns[column], _ = f.Apply(b.Columns[column:column+1], b.Len, now)
		}
	}
	if c.EventTime >= 0 && b.Len > 0 {
		summary = new(window.Summarize(b.Columns[c.EventTime].Ints()))
		faults = c.checkEventTimes(b.Columns[c.EventTime], summary.Latest, faults, stamps, now)
	}
	faults = c.excuse(faults, b.Weights)
	sortByRow(faults)
	return faults, summary
}

func inColumn(name string, err error) error {
	return sql.AsError(err, sql.InvalidTextRepresentation).Prefixed("column %q: ", name)
}

func (c *completer) nullError(column int) error {
	name := c.Columns[column].Name
	if column == c.EventTime {
		return sql.Errorf(sql.NotNullViolation, "null value in column %q, the event time of stream %q", name, c.Name)
	}
	return sql.Errorf(sql.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", name, c.Name)
}

// checkEventTimes refuses times so far ahead that they would close every window
// and make all later rows late. A bad time spoils the whole record.
func (c *completer) checkEventTimes(times *vector.Vector, latest int64, faults []fault, stamps []int64, now int64) []fault {
	lead := c.maxFuture
	if times.Type.Kind == sql.Timestamp {
		lead += 14 * value.Hour // it may be the wall clock of any zone
	}
	suspects := times.Ints()
	if stamps == nil && latest <= now+lead {
		suspects = nil
	}
	for row, t := range suspects {
		present, stamped := now, stamps != nil && stamps[row] > 0
		if stamped {
			present = stamps[row]
		}
		if t > present+lead && !times.IsNull(row) {
			what := "the clock"
			if stamped {
				what = "the record's timestamp, " + string(value.AppendTimestamp(nil, present))
			}
			err := sql.Errorf(sql.DatetimeFieldOverflow, "column %q: event time %s is more than max_future ahead of %s",
				c.Columns[c.EventTime].Name, value.AppendTimestamp(nil, t), what).
				WithHint("If such times are right, raise max_future in the stream's WITH clause.")
			faults = append(faults, fault{row, c.EventTime, err})
		}
	}
	for i := range faults {
		if faults[i].column == c.EventTime {
			faults[i].column = connector.WholeRecord
		}
	}
	return faults
}

// Complete computes the computed columns of rows that are written to d, and returns
// the first thing that is wrong with any of them.
func Complete(d *planner.Definition, o Options, rows *vector.Batch, now int64) (*vector.Batch, error) {
	b, _, err := CompleteOrBlame(d, o, rows, now)
	return b, err
}

// CompleteOrBlame is Complete that also tells in which of the rows an error is.
func CompleteOrBlame(d *planner.Definition, o Options, rows *vector.Batch, now int64) (_ *vector.Batch, row int, _ error) {
	b := *rows.Dense()
	b.Columns, b.Watermarks, b.Origin = slices.Clone(b.Columns), nil, vector.Origin{}
	c := newCompleter(d, o, vector.Filled(len(d.Columns), true))
	c.draw(&b, rand.Text, 0)
	if faults, _ := c.complete(&b, nil, nil, now); len(faults) > 0 {
		return nil, faults[0].row, faults[0].err
	}
	b.Columns = b.Columns[:len(d.Columns)]
	return &b, 0, nil
}
