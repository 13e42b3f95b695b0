package streamsql

import (
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/gofunc"
	"github.com/streamsql/streamsql/sql"
)

// Function is a SQL function that is written in Go, for [Options.Functions]. [ScalarFunc]
// and [AggregateFunc] make one; if they are given something unfit, [Open] says so. Functions
// can share a name if their arguments differ. SQL reads a name as lower case unless it is
// in quotes.
//
// A function's input is one argument, or a struct with an exported field for each. The
// types of those and of the result are these, or are defined as one of them:
//
//	bool                 BOOLEAN
//	int16, int32         SMALLINT, INT
//	int64, int           BIGINT
//	float32, float64     REAL, DOUBLE PRECISION
//	string, []byte       TEXT, BYTEA
//	time.Time            TIMESTAMPTZ, in UTC
//	time.Duration        INTERVAL, with 30 days to a month
//
// A pointer to one is nil for NULL. If any other argument is NULL the function is not
// called: a scalar one is NULL, and an aggregate leaves out the row.
//
// A function is called from many goroutines, and again when a row is deleted or a crash is
// recovered from. So it must give the same result, or error, for the same input, for as long
// as a view uses it.
type Function struct {
	name   string
	custom function.Custom
	err    error
}

// ScalarFunc returns a function of one row. An error or a panic fails that row, as a
// division by zero would: a view leaves it out and lists it in streamsql.rejects.
func ScalarFunc[In, Out any](name string, f func(In) (Out, error)) Function {
	custom, err := gofunc.Scalar(name, f)
	return Function{name, custom, err}
}

// Aggregator defines an aggregate function by a State that stands for some rows. The
// engine splits rows among workers, steps and windows as it likes, so Merge has to give
// the same result in any order and any grouping. Sums of floats do so only roughly.
//
// A State is stored. It is made of bools, numbers, arrays and structs, or else its pointer
// implements [encoding.BinaryMarshaler] and [encoding.BinaryUnmarshaler].
type Aggregator[In, State, Out any] struct {
	// Row returns the state of one row. An error or a panic fails that row.
	Row func(In) (State, error)
	// Merge returns the state of the rows of both. It may change and return the first.
	Merge func(State, State) State
	// Subtract undoes Merge, and may be nil. It can be called for a row before Merge is,
	// and on the zero State, which must then stand for no rows.
	//
	// Without it, a group that rows can leave keeps the state of each, and merges them all
	// whenever it changes.
	Subtract func(State, State) State
	// Result is called for a group that has rows; for another the function is NULL. A group
	// is left out, and listed in streamsql.rejects, for as long as Result fails, and for good
	// once Merge or Subtract has panicked.
	Result func(State) (Out, error)
}

// AggregateFunc returns an aggregate function. It takes DISTINCT, FILTER and OVER as a
// built-in one does.
func AggregateFunc[In, State, Out any](name string, a Aggregator[In, State, Out]) Function {
	custom, err := gofunc.Aggregate(name, gofunc.Aggregator[In, State, Out](a))
	return Function{name, custom, err}
}

func newLibrary(functions []Function) (function.Library, error) {
	library := function.Library{}
	for _, f := range functions {
		switch {
		case f.name == "":
			return nil, sql.Errorf(sql.InvalidParameterValue, "a function has no name")
		case f.err != nil:
			return nil, sql.Errorf(sql.InvalidParameterValue, "function %s: %v", f.name, f.err)
		}
		if err := library.Add(f.name, f.custom); err != nil {
			return nil, err
		}
	}
	return library, nil
}
