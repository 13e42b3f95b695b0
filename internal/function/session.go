package function

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Session is what functions can ask of the session that runs them.
type Session interface {
	Facts() SessionFacts
	// Settings returns a way to look up settings as they are now, for good. But once Act has
	// been called they may change with each row: then it is live, and follows them.
	Settings() (lookUp func(name string) (string, error), live bool)
	// Act is called when a function with effects is bound.
	Act() Effects
}

// SessionFacts do not change during a statement.
type SessionFacts struct {
	Version, Database, User string
	ID                      uint32
	// Schemas has those of search_path that exist.
	Schemas []string
	// Started is when the database was opened.
	Started time.Time
}

// Effects is what functions can do while their statement runs, on any goroutine.
type Effects interface {
	// Set is SET, or for a nil value RESET. It returns the new value.
	Set(name string, value *string, local bool) (string, error)
	// Signal cancels the statement of a session or ends it, and reports whether there is one.
	Signal(id int, terminate bool) (bool, error)
	// Sleep fails if the statement is canceled meanwhile.
	Sleep(time.Duration) error
}

var sessionFunctions = []definition{
	define("version", "The version of PostgreSQL that is followed, and the platform.", fact("-> text", func(f SessionFacts) any {
		return "PostgreSQL " + f.Version + " on " + runtime.GOARCH + "-" + runtime.GOOS
	})),
	define("current_user, session_user, current_role, user", "The session's user.", fact("-> name", func(f SessionFacts) any { return f.User })),
	define("current_database, current_catalog", "`streamsql`.", fact("-> name", func(f SessionFacts) any { return f.Database })),
	define("current_schema", "The first schema of `search_path` that exists, or NULL.", fact("-> name", func(f SessionFacts) any {
		if len(f.Schemas) == 0 {
			return nil
		}
		return f.Schemas[0]
	})),
	define("current_schemas", "All of them, and with true also `pg_catalog`.", ofFacts("boolean -> name[]", currentSchemas)),
	define("current_setting", "A [setting](sessions.md#settings). With true, an unknown one is NULL.", bound("text, boolean? -> text", bindCurrentSetting)),
	define("set_config", "Sets one and returns its value. With true, it is `SET LOCAL`.", acting("text, text, boolean -> text", setConfig).lenient()),
	define("pg_backend_pid", "The session's number.", fact("-> int", func(f SessionFacts) any { return int64(f.ID) })),
	define("pg_cancel_backend", "Cancels the statement of a session, and tells whether that is connected.",
		acting("int -> boolean", func(e Effects, a arguments) (any, error) { return e.Signal(a.int(0), false) })),
	define("pg_terminate_backend", "The same, but ends its connection.",
		acting("int -> boolean", func(e Effects, a arguments) (any, error) { return e.Signal(a.int(0), true) })),
	define("pg_sleep", "Waits for some seconds.", acting("double -> void", sleep)),
	define("pg_postmaster_start_time", "When the database was opened.", fact("-> timestamptz", func(f SessionFacts) any { return f.Started })),
	define("pg_is_in_recovery", "False: there are no replicas.", fact("-> boolean", func(SessionFacts) any { return false })),
	define("pg_advisory_unlock_all", "Nothing: there are no advisory locks. Pools call it.", fact("-> void", func(SessionFacts) any { return "" })),
}

func (b *binding) session() (Session, error) {
	if b.env.Session == nil {
		return nil, sql.Unsupported(0, b.Name+" in a definition").WithDetail("It depends on a session, which the definition would outlive.")
	}
	return b.env.Session, nil
}

func fact(signature string, f func(SessionFacts) any) overload {
	return ofFacts(signature, func(facts SessionFacts, _ arguments) any { return f(facts) })
}

func ofFacts(signature string, f func(SessionFacts, arguments) any) overload {
	return bound(signature, func(b *binding) error {
		session, err := b.session()
		if err != nil {
			return err
		}
		facts := session.Facts()
		b.Kernel = func(c *Call) *vector.Vector {
			return answers(c, func(a arguments) (any, error) { return f(facts, a), nil })
		}
		return nil
	})
}

// acting returns an overload with effects. Its rows take turns, as if there were one worker.
func acting(signature string, f func(Effects, arguments) (any, error)) overload {
	return bound(signature, func(b *binding) error {
		session, err := b.session()
		if err != nil {
			return err
		}
		effects, turn := session.Act(), new(sync.Mutex)
		b.Volatile, b.Acts, b.Kernel = true, true, func(c *Call) *vector.Vector {
			turn.Lock()
			defer turn.Unlock()
			return answers(c, func(a arguments) (any, error) { return f(effects, a) })
		}
		return nil
	})
}

func (a arguments) isTrue(i int) bool { return a.given(i) && a.columns[i].Bools()[a.row] }

func currentSchemas(f SessionFacts, a arguments) any {
	const implied = "pg_catalog"
	if a.isTrue(0) && !slices.Contains(f.Schemas, implied) {
		return append([]string{implied}, f.Schemas...)
	}
	return f.Schemas
}

func bindCurrentSetting(b *binding) error {
	session, err := b.session()
	if err != nil {
		return err
	}
	lookUp, live := session.Settings()
	b.Volatile, b.Acts, b.Stable = live, live, true
	b.Kernel = func(c *Call) *vector.Vector {
		return answers(c, func(a arguments) (any, error) {
			value, err := lookUp(a.text(0))
			if err != nil && a.isTrue(1) {
				return nil, errNull
			}
			return value, err
		})
	}
	return nil
}

func setConfig(e Effects, a arguments) (any, error) {
	if !a.given(0) {
		return nil, sql.Errorf(sql.NullValueNotAllowed, "SET requires parameter name")
	}
	var value *string
	if a.given(1) {
		value = new(a.text(1))
	}
	return e.Set(a.text(0), value, a.isTrue(2))
}

func sleep(e Effects, a arguments) (any, error) {
	const longest = math.MaxInt64 / 2
	if seconds := vector.Values[float64](a.columns[0])[a.row]; seconds > 0 {
		return "", e.Sleep(time.Duration(min(seconds*float64(time.Second), longest)))
	}
	return "", nil
}
