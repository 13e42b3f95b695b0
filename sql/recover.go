package sql

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// RecoverAs turns a panic into an error, so that a bug fails one query and not the
// process. A panic with an *Error is no bug, and gives that. It has to be the deferred function itself.
func RecoverAs(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		message, stack, hasStack := strings.Cut(fmt.Sprint(cause), "\n")
		if !hasStack {
			stack = panicSite()
		}
		*err = &Error{Code: InternalError, Message: "internal error: " + message, Detail: stack}
	}
}

// Guard calls f, and returns its panic as an error.
func Guard(f func() error) (err error) {
	defer RecoverAs(&err)
	return f()
}

// panicSite names the innermost calls of a panic that is being recovered, for a bug report.
func panicSite() string {
	const shown = 4
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	var calls []string
	for more := true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); f.Function == "runtime.gopanic" {
			calls = nil // what came before has only passed it on
		} else if len(calls) < shown && !strings.HasPrefix(f.Function, "runtime.") {
			calls = append(calls, fmt.Sprintf("%s (%s:%d)", path.Base(f.Function), path.Base(f.File), f.Line))
		}
	}
	return "In " + strings.Join(calls, ", from ") + "."
}
