package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// settings is the values of all settings at one moment. It is replaced, never changed.
type settings struct {
	// values has those that have been set, under their names in lower case.
	values map[string]string

	zone      *time.Location
	path      []string
	isolation sql.Isolation
	readOnly  bool
	// These follow client_min_messages.
	noNotices, noWarnings bool

	fetchTimeout                   time.Duration
	statementTimeout, lockTimeout  time.Duration
	idleSession, idleInTransaction time.Duration
}

// maxSettingBytes bounds the names and values that one session has set.
const maxSettingBytes = 1 << 20

// with returns the settings with some values replaced.
func (s *settings) with(changes map[string]string) *settings {
	next := *s
	next.values = overlaid(s.values, changes)
	for key, value := range changes {
		if d := settingsByKey[key]; d != nil && d.apply != nil {
			d.apply(&next, value)
		}
	}
	return &next
}

func overlaid(values, changes map[string]string) map[string]string {
	all := make(map[string]string, len(values)+len(changes))
	maps.Copy(all, values)
	maps.Copy(all, changes)
	return all
}

// get returns the value under a key, which is empty for a custom setting that was never set.
func (s *settings) get(key string) string {
	value, ok := s.values[key]
	if d := settingsByKey[key]; !ok && d != nil {
		return d.initial
	}
	return value
}

// check refuses settings that have grown too large.
func (s *settings) check() error {
	const entryBytes = 256 // each SET copies the map, so there must not be very many
	var bytes int
	for key, value := range s.values {
		bytes += entryBytes + len(key) + len(value)
	}
	if bytes > maxSettingBytes {
		return sql.Errorf(sql.ProgramLimitExceeded, "the settings of a session cannot take more than %d MB", maxSettingBytes>>20)
	}
	return nil
}

// settingsDraft is what a transaction has set. It is replaced, never changed.
type settingsDraft struct {
	*settings
	// lasting has the values that COMMIT keeps: all but those of SET LOCAL.
	lasting map[string]string
}

// current returns the settings that hold in a transaction, or with nil outside any.
func (s *Session) current(b *block) *settings {
	if b != nil {
		if draft := b.settings.Load(); draft != nil {
			return draft.settings
		}
	}
	return s.shared.settings.Load()
}

// settings returns those that hold now.
func (s *Session) settings() *settings { return s.current(s.block.Load()) }

// settings returns those that hold for the statement, even once its transaction has ended.
func (st *statement) settings() *settings {
	if own := st.ownSettings.Load(); own != nil {
		return own
	}
	return st.current(st.block)
}

// Zone returns the session's time zone.
func (s *Session) Zone() *time.Location { return s.settings().zone }

// changeSettings gives settings new values, which with local end with the transaction, or outside one
// with the statement. Functions call it, so it may run on any goroutine.
func (st *statement) changeSettings(changes map[string]string, local bool) error {
	st.shared.mu.Lock()
	defer st.shared.mu.Unlock()
	next := st.settings().with(changes)
	// As in PostgreSQL, a custom setting stays known, and empty, when its value is undone.
	base := st.shared.settings.Load()
	for key := range changes {
		if _, known := base.values[key]; !known && settingsByKey[key] == nil {
			base = base.with(map[string]string{key: ""})
		}
	}
	if err := cmp.Or(next.check(), base.check()); err != nil {
		return err
	}
	switch {
	case st.block != nil:
		draft := &settingsDraft{settings: next}
		if last := st.block.settings.Load(); last != nil {
			draft.lasting = last.lasting
		}
		if !local {
			draft.lasting = overlaid(draft.lasting, changes)
		}
		st.block.settings.Store(draft)
	case local:
		st.ownSettings.Store(next)
	default:
		base = base.with(changes)
		st.ownSettings.Store(next)
	}
	st.shared.settings.Store(base)
	return nil
}

// keepSettings makes what a transaction has set the session's.
func (s *Session) keepSettings(tx *transaction) {
	if draft := tx.settings.Load(); draft != nil {
		s.shared.mu.Lock()
		defer s.shared.mu.Unlock()
		s.shared.settings.Store(s.shared.settings.Load().with(draft.lasting))
	}
}

// customName matches the names that applications give their own settings.
var customName = regexp.MustCompile(`^[\pL_][\pL\d_$]*(\.[\pL_][\pL\d_$]*)+$`)

// findSetting returns a setting of the table, or else a custom one, which need not have a value.
func findSetting(name string) (*setting, error) {
	key := strings.ToLower(name)
	switch d := settingsByKey[key]; {
	case d != nil:
		return d, nil
	case customName.MatchString(key):
		return &setting{name: key, form: textForm}, nil
	}
	return nil, unknownSetting(name)
}

// lookUpSetting is findSetting for a setting that has a value, or once had one.
func (s *Session) lookUpSetting(name string) (*setting, error) {
	d, err := findSetting(name)
	if err == nil && settingsByKey[d.key()] == nil {
		if _, ok := s.current(nil).values[d.name]; !ok {
			return nil, unknownSetting(name)
		}
	}
	return d, err
}

func unknownSetting(name string) error {
	return sql.Errorf(sql.UndefinedObject, "unrecognized configuration parameter %.100q", name).
		Suggest(strings.ToLower(name), slices.Sorted(maps.Keys(settingsByKey)))
}

func (d *setting) checkSettable() error {
	if d.parse == nil {
		return sql.Errorf(sql.CantChangeRuntimeParam, "parameter %q cannot be changed", d.name)
	}
	return nil
}

// read returns the value that a text stands for, if the setting can take it.
func (d *setting) read(text string) (string, error) {
	if err := d.checkSettable(); err != nil {
		return "", err
	}
	value, err := d.parse(d.name, text)
	if err == nil && d.only != nil && !slices.Contains(d.only, value) {
		return "", sql.Errorf(sql.FeatureNotSupported, "%s %.100q is not supported", d.name, text).
			WithHint("It can be %s.", strings.Join(d.only, " or "))
	}
	return value, err
}
