package sql

import (
	"errors"
	"fmt"
	"io"
)

// Pos is a place in the text that was parsed: a byte offset counted from 1.
// Zero means no place.
type Pos int

// Position returns p. Syntax nodes embed a Pos and so have this method.
func (p Pos) Position() Pos { return p }

// Error is a failure as a PostgreSQL client expects it. Errors may be shared,
// so the methods that add to one return a copy.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	Pos     Pos
	// Context is the place in the data that a statement was reading.
	Context string
	// Constraint is the one that a row violates.
	Constraint string
	// Routine is the function of PostgreSQL that raises the same error, if drivers know it by that.
	Routine string

	cause error
}

// Errorf returns an error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported returns the error for a construct that the engine does not run.
func Unsupported(pos Pos, construct string) *Error {
	return Errorf(FeatureNotSupported, "%s is not supported", construct).At(pos)
}

// AsError returns the *Error in err's chain, or err as an error with the given
// code.
func AsError(err error, code Code) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return Errorf(code, "%v", err).WithCause(err)
}

// WithCause returns e with an error for errors.Is to find in it. A failure must
// never pass for the end of an input, so io.EOF is not kept.
func (e *Error) WithCause(cause error) *Error {
	out := *e
	if out.cause = cause; errors.Is(cause, io.EOF) {
		out.cause = io.ErrUnexpectedEOF
	}
	return &out
}

// Unwrap returns the cause, or nil.
func (e *Error) Unwrap() error { return e.cause }

// ErrorAt gives err a position unless it has one. It passes nil through.
func ErrorAt(err error, pos Pos) error {
	if e, ok := errors.AsType[*Error](err); ok && e.Pos == 0 {
		return e.At(pos)
	}
	return err
}

func (e *Error) Error() string { return e.Message }

// At returns e with a position.
func (e *Error) At(pos Pos) *Error {
	c := *e
	c.Pos = pos
	return &c
}

// Prefixed returns e with text before its message, such as the place of a bad value.
func (e *Error) Prefixed(format string, args ...any) *Error {
	out := *e
	out.Message = fmt.Sprintf(format, args...) + e.Message
	return &out
}

// WithDetail returns e with a detail: a full sentence that states a fact.
func (e *Error) WithDetail(format string, args ...any) *Error {
	c := *e
	c.Detail = fmt.Sprintf(format, args...)
	return &c
}

// WithHint returns e with a hint: a full sentence that says what to do.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithContext returns e with a context, such as "COPY t, line 3".
func (e *Error) WithContext(format string, args ...any) *Error {
	c := *e
	c.Context = fmt.Sprintf(format, args...)
	return &c
}

// Suggest returns e with a hint that names the candidate nearest to name, if
// one is near enough to be what the user meant.
func (e *Error) Suggest(name string, candidates []string) *Error {
	if near := Nearest(name, candidates); near != "" {
		return e.WithHint("Did you mean %q?", near)
	}
	return e
}
