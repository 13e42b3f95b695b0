package engine

import (
	"github.com/streamsql/streamsql/internal/engine/setting"
	"github.com/streamsql/streamsql/sql"
)

// set runs SET and RESET.
func (st *statement) set(s *sql.Set) error {
	if s.Reset && s.Name.Name == "all" {
		return st.resetAll()
	}
	d, err := setting.Find(s.Name.Name)
	if err != nil {
		return sql.ErrorAt(err, s.Name.Pos)
	}
	var text *string
	switch {
	case d.Join != nil && s.Values != nil:
		text = new(d.Join(s.Values))
	case len(s.Values) > 1:
		return sql.Errorf(sql.InvalidParameterValue, "SET %s takes only one argument", d.Name).At(s.Name.Pos)
	case len(s.Values) == 1:
		text = &s.Values[0]
	}
	if s.Local && st.block == nil {
		st.warning(sql.NoActiveSQLTransaction, "SET LOCAL can only be used in transaction blocks")
	}
	return sql.ErrorAt(st.assign(d, text, s.Local), s.Name.Pos)
}

// assign sets a setting, or with nil gives it the value that the session started with.
func (st *statement) assign(d *setting.Definition, text *string, local bool) error {
	if d.Name == setting.SessionAuthorization {
		if text != nil && *text != st.userName() {
			return sql.Unsupported(0, "SET SESSION AUTHORIZATION to another user")
		}
		return nil
	}
	value, err := st.shared.startup.Get(d.Key()), d.CheckSettable()
	if text != nil {
		value, err = d.Read(*text)
	}
	switch {
	case err != nil:
		return err
	case !d.Live:
		return st.changeSettings(map[string]string{d.Key(): value}, local)
	case st.block == nil:
		return nil // the statement is all of its transaction
	case d.Name == setting.TransactionIsolation:
		return st.block.setModes(sql.TransactionModes{Isolation: sql.Isolation(value)})
	}
	return st.block.setModes(sql.TransactionModes{ReadOnly: value == "on", ReadWrite: value == "off"})
}

func (st *statement) resetAll() error {
	changes := map[string]string{}
	for key := range st.settings().Keys() {
		changes[key] = st.shared.startup.Get(key)
	}
	return st.changeSettings(changes, false)
}

// discard runs DISCARD. A session has no sequences or temporary tables, and no plan goes stale.
func (st *statement) discard(s *sql.Discard) error {
	if s.What != "ALL" {
		return nil
	}
	if st.block != nil && !st.isGrouped() {
		return sql.Errorf(sql.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	st.closeAllPortals()
	st.forgetAll()
	return st.resetAll()
}

func (st *statement) setDefaultModes(s *sql.SetDefaultModes) error {
	changes := map[string]string{}
	if s.Modes.Isolation != "" {
		changes["default_"+setting.TransactionIsolation] = string(s.Modes.Isolation)
	}
	if s.Modes.ReadOnly || s.Modes.ReadWrite {
		changes["default_"+setting.TransactionReadOnly] = setting.OnOff(s.Modes.ReadOnly)
	}
	return st.changeSettings(changes, s.Local)
}

// valueOf returns a setting's value without a unit.
func (st *statement) valueOf(d *setting.Definition, in *setting.Values) string {
	switch d.Name {
	case setting.TransactionIsolation:
		return string(st.modes.Isolation)
	case setting.TransactionReadOnly:
		return setting.OnOff(st.modes.ReadOnly)
	case setting.IsSuperuser:
		return setting.OnOff(st.isAdmin())
	case setting.SessionAuthorization:
		return st.userName()
	}
	return in.Get(d.Key())
}

func (st *statement) show(s *sql.Show) (*Result, error) {
	if s.Name.Name == "all" {
		rows := make([][]any, len(setting.All))
		for i, d := range setting.All {
			rows[i] = []any{d.Name, d.Shown(st.valueOf(d, st.settings())), d.About}
		}
		return textTable([]string{"name", "setting", "description"}, rows), nil
	}
	d, err := st.current(nil).Find(s.Name.Name)
	if err != nil {
		return nil, sql.ErrorAt(err, s.Name.Pos)
	}
	return textTable([]string{d.Name}, [][]any{{d.Shown(st.valueOf(d, st.settings()))}}), nil
}
