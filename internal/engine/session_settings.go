package engine

import (
	"cmp"
	"maps"
	"time"

	"github.com/streamsql/streamsql/internal/engine/setting"
)

// settingsDraft is what a transaction has set. It is replaced, never changed.
type settingsDraft struct {
	*setting.Values
	// lasting has the values that COMMIT keeps: all but those of SET LOCAL.
	lasting map[string]string
}

// current returns the settings that hold in a transaction, or with nil outside any.
func (s *Session) current(b *block) *setting.Values {
	if b != nil {
		if draft := b.settings.Load(); draft != nil {
			return draft.Values
		}
	}
	return s.shared.settings.Load()
}

// settings returns those that hold now.
func (s *Session) settings() *setting.Values { return s.current(s.block.Load()) }

// settings returns those that hold for the statement, even once its transaction has ended.
func (st *statement) settings() *setting.Values {
	if own := st.ownSettings.Load(); own != nil {
		return own
	}
	return st.current(st.block)
}

// Zone returns the session's time zone.
func (s *Session) Zone() *time.Location { return s.settings().Zone }

// changeSettings gives settings new values, which with local end with the transaction, or outside one
// with the statement. Functions call it, so it may run on any goroutine.
func (st *statement) changeSettings(changes map[string]string, local bool) error {
	st.shared.mu.Lock()
	defer st.shared.mu.Unlock()
	next := st.settings().With(changes)
	// As in PostgreSQL, a custom setting stays known, and empty, when its value is undone.
	base := st.shared.settings.Load()
	for key := range changes {
		if !base.Knows(key) {
			base = base.With(map[string]string{key: ""})
		}
	}
	if err := cmp.Or(next.Check(), base.Check()); err != nil {
		return err
	}
	switch {
	case st.block != nil:
		draft := &settingsDraft{Values: next, lasting: map[string]string{}}
		if last := st.block.settings.Load(); last != nil {
			maps.Copy(draft.lasting, last.lasting)
		}
		if !local {
			maps.Copy(draft.lasting, changes)
		}
		st.block.settings.Store(draft)
	case local:
		st.ownSettings.Store(next)
	default:
		base = base.With(changes)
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
		s.shared.settings.Store(s.shared.settings.Load().With(draft.lasting))
	}
}
