// Package value holds single SQL values: how they are represented, read,
// written and computed with. Its functions run once per row, so they do not
// allocate unless they fail.
//
// A DATE is an int64 of days since 1970-01-01, a TIME of microseconds since
// midnight, and a TIMESTAMP[TZ] of microseconds since 1970-01-01 00:00 (UTC).
//
// It is a stage of the engine, not part of the supported Go API.
//
// It is a stage of the engine, not a supported API.
package value

// Lengths of time in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// Decimal is a NUMERIC's digits as a 128-bit integer, laid out as Arrow's
// decimal128. The scale belongs to the type.
type Decimal struct {
	Lo uint64
	Hi int64
}

// Interval keeps months, days and time apart, because their lengths vary.
type Interval struct {
	Months, Days int32
	Micros       int64
}
