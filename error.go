package streamsql

import (
	"errors"

	"github.com/streamsql/streamsql/sql"
)

// Error is an error in SQL or in data. Find it with errors.As. A context's errors
// are returned as they are.
type Error struct {
	// Code is the SQLSTATE, as in PostgreSQL: "42P01" for a missing relation.
	Code    string
	Message string
	// Detail and Hint may be empty.
	Detail, Hint string
	// Position is the place in the SQL text, in bytes counted from 1, or 0.
	Position int

	cause error
}

// Error returns the message and the code.
func (e *Error) Error() string {
	text := e.Message + " (SQLSTATE " + e.Code + ")"
	if e.Hint != "" {
		text += ": " + e.Hint
	}
	return text
}

// Unwrap returns the error of a connector or of the system behind e, or nil.
func (e *Error) Unwrap() error { return e.cause }

func publicError(err error) error {
	var e *sql.Error
	if !errors.As(err, &e) {
		return err
	}
	return &Error{Code: string(e.Code), Message: e.Message, Detail: e.Detail, Hint: e.Hint, Position: int(e.Pos), cause: e.Unwrap()}
}
