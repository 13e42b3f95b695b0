package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// withStatus is an error whose SQLSTATE does not tell its HTTP status.
type withStatus struct {
	status int
	error
}

func (w withStatus) Unwrap() error { return w.error }

func sqlErrorOf(err error) *sql.Error {
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return sql.AsError(err, sql.QueryCanceled)
	case errors.Is(err, exec.ErrClosed):
		return errShutdown
	}
	return sql.AsError(err, sql.InternalError)
}

func statusOf(err error) int {
	if own, ok := errors.AsType[withStatus](err); ok {
		return own.status
	}
	if engine.IsBusy(err) {
		return http.StatusTooManyRequests
	}
	switch code := sqlErrorOf(err).Code; code {
	case sql.InvalidPassword:
		return http.StatusUnauthorized
	case sql.InvalidAuthorization, sql.InsufficientPrivilege:
		return http.StatusForbidden
	case sql.UndefinedTable, sql.UndefinedObject, sql.InvalidSchemaName, sql.WrongObjectType:
		return http.StatusNotFound
	case sql.UniqueViolation, sql.ObjectNotInPrerequisiteState:
		return http.StatusConflict
	case sql.ProgramLimitExceeded, sql.OutOfMemory:
		return http.StatusRequestEntityTooLarge
	case sql.DuplicateObject:
		return http.StatusUnprocessableEntity
	case sql.TooManyConnections:
		return http.StatusTooManyRequests
	case sql.AdminShutdown, sql.CannotConnectNow, sql.QueryCanceled, sql.ConnectionFailure:
		return http.StatusServiceUnavailable
	case sql.TransactionResolutionUnknown:
		return http.StatusInternalServerError
	default:
		if class := code[:2]; class == "53" || class == "58" || class == "XX" {
			return http.StatusInternalServerError
		}
		return http.StatusBadRequest
	}
}

// errorBody is an error in an answer or an event.
type errorBody struct {
	Error struct {
		SQLState sql.Code `json:"sqlstate"`
		Message  string   `json:"message"`
		Detail   string   `json:"detail,omitempty"`
		Hint     string   `json:"hint,omitempty"`
	} `json:"error"`
}

func bodyOf(err error) (body errorBody) {
	e := sqlErrorOf(err)
	body.Error.SQLState, body.Error.Message, body.Error.Detail, body.Error.Hint = e.Code, e.Message, e.Detail, e.Hint
	return body
}

// refuse answers a request with an error.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", challengeFor(r))
	case http.StatusRequestEntityTooLarge:
		if r.Method == http.MethodGet { // it is the answer that is too large
			status = http.StatusInternalServerError
		}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
		// An EventSource gives up for good at any other status than 200.
		if r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), eventStream) {
			w.Header().Set("Content-Type", eventStream)
			_, _ = w.Write(appendEvent([]byte(retryField), "error", marshal(bodyOf(err)))) // the client may have gone
			return
		}
	}
	reply(w, status, bodyOf(err))
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(marshal(body), '\n')) // the client may have gone
}

// marshal is for this package's own types, which cannot fail.
func marshal(body any) []byte {
	text, _ := json.Marshal(body)
	return text
}
