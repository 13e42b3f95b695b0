// Package function is the registry of scalar functions, operators and casts:
// their signatures, with which the planner types an expression, and their
// kernels, with which it folds constants and exec computes columns.
package function

import (
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Env is what a function's meaning depends on besides its arguments. It is fixed
// when the function is resolved, so a view keeps the zone in which it was made.
type Env struct {
	Zone *time.Location
	// Session and Catalog are nil in a definition, which outlives its session.
	Session Session
	Catalog Catalog
}

// Arg is what the planner knows of an argument.
type Arg struct {
	Type sql.Type
	// Const holds the value in one row if the argument is a constant. It has the
	// argument's own type, which may be Unknown.
	Const *vector.Vector
}

// Scalar is one overload of a function, operator or cast, bound to its argument
// types. It is immutable, and its kernel may run on many goroutines at once.
type Scalar struct {
	Name string
	// Params are the types to which the planner casts the arguments.
	Params []sql.Type
	Result sql.Type
	// Lenient functions see NULL arguments. Any other is NULL when an argument is.
	Lenient bool
	// Cheap functions never fail and take a nanosecond or two a row, so that it
	// costs less to compute rows that are not needed than to skip them.
	Cheap bool
	// Volatile functions read the step's clock or chance, and are never folded.
	Volatile bool
	// Acts says that a volatile function has effects, or sees them. It must run for each row,
	// and only when its statement does.
	Acts bool
	// Stable functions read what can change between preparing a statement and running it.
	Stable bool
	Kernel Kernel
	// Draw is set for a function of chance. It makes a value of each 128 random bits.
	Draw func(bits [][2]uint64) *vector.Vector
	// Expand takes the place of Kernel in a function that returns rows.
	Expand Expander
}

// Kernel computes every row of a call. Constant arguments come as full vectors.
type Kernel func(c *Call) *vector.Vector

// Call is one run of a kernel over a vector of rows.
type Call struct {
	Args []*vector.Vector
	Len  int
	// Result is the type of the vector to return.
	Result sql.Type
	// Valid marks the rows to compute; the others are NULL because an argument
	// is. It may be an argument's own bitmap: copy it before adding NULLs.
	Valid vector.Bitmap
	// Now is the step's clock, as a TIMESTAMPTZ.
	Now int64

	failures []Failure
	// divisible says that the caller can try again with fewer rows.
	divisible bool
}

// MaxVectorSize bounds a vector of several rows that an expression makes, and with that the
// time that it takes.
const MaxVectorSize = 16 << 20

// TooLarge is the panic that asks for fewer rows at once.
type TooLarge struct{}

// claim tells the size that the result has reached.
func (c *Call) claim(bytes int) {
	if bytes > MaxVectorSize && c.divisible {
		panic(TooLarge{})
	}
}

// Failure is a row on which an expression failed.
type Failure struct {
	Row int32
	Err error
}

// Fail reports that a row has no value; the kernel goes on with the rest. It
// ignores NULL rows, so a tight loop need not test for them.
func (c *Call) Fail(row int, err error) {
	if c.Valid.Get(row) {
		c.failures = append(c.failures, Failure{Row: int32(row), Err: err})
	}
}

// Apply computes n rows. The value of a row that failed is arbitrary.
func (s *Scalar) Apply(args []*vector.Vector, n int, now int64) (*vector.Vector, []Failure) {
	return s.Attempt(args, n, now, false)
}

// Attempt is Apply, but if the rows are divisible it may panic with TooLarge.
func (s *Scalar) Attempt(args []*vector.Vector, n int, now int64, divisible bool) (*vector.Vector, []Failure) {
	c := &Call{Args: args, Len: n, Result: s.Result, Now: now, divisible: divisible}
	if !s.Lenient {
		for _, a := range args {
			c.Valid = c.Valid.And(a.Valid)
		}
	}
	return s.Kernel(c), c.failures
}

// Coercion is how explicitly a cast was asked for.
type Coercion uint8

// Each coercion allows the casts of those before it.
const (
	Implicit   Coercion = iota // to fit an argument or a branch
	Assignment                 // to store in a column
	Explicit                   // CAST and ::
)
