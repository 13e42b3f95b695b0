package setting

import (
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// Values is the values of all settings at one moment. It is replaced, never changed.
type Values struct {
	// values has those that have been set, under their names in lower case.
	values map[string]string

	Zone      *time.Location
	Path      []string
	Isolation sql.Isolation
	ReadOnly  bool
	// These follow client_min_messages.
	NoNotices, NoWarnings bool

	FetchTimeout                   time.Duration
	StatementTimeout, LockTimeout  time.Duration
	IdleSession, IdleInTransaction time.Duration
}

// maxBytes bounds the names and values that one session has set.
const maxBytes = 1 << 20

// With returns the settings with some values replaced.
func (s *Values) With(changes map[string]string) *Values {
	next := *s
	next.values = make(map[string]string, len(s.values)+len(changes))
	maps.Copy(next.values, s.values)
	for key, value := range changes {
		next.values[key] = value
		if d := byKey[key]; d != nil && d.apply != nil {
			d.apply(&next, value)
		}
	}
	return &next
}

// Get returns the value under a key, which is empty for a custom setting that was never set.
func (s *Values) Get(key string) string {
	value, ok := s.values[key]
	if d := byKey[key]; !ok && d != nil {
		return d.Initial
	}
	return value
}

// Check refuses settings that have grown too large.
func (s *Values) Check() error {
	const entryBytes = 256 // each SET copies the map, so there must not be very many
	var bytes int
	for key, value := range s.values {
		bytes += entryBytes + len(key) + len(value)
	}
	if bytes > maxBytes {
		return sql.Errorf(sql.ProgramLimitExceeded, "the settings of a session cannot take more than %d MB", maxBytes>>20)
	}
	return nil
}

// IsSet reports whether a key has been given a value.
func (s *Values) IsSet(key string) bool {
	_, ok := s.values[key]
	return ok
}

// Keys returns those that have been given a value.
func (s *Values) Keys() iter.Seq[string] { return maps.Keys(s.values) }

// Knows reports whether a key is that of a built-in setting, or of a custom one that has been set.
func (s *Values) Knows(key string) bool { return byKey[key] != nil || s.IsSet(key) }

// Find is the function of that name for a setting that the values know.
func (s *Values) Find(name string) (*Definition, error) {
	if !s.Knows(strings.ToLower(name)) {
		return nil, unknown(name)
	}
	return Find(name)
}
