package engine

import "github.com/streamsql/streamsql/sql"

// set runs SET and RESET.
func (st *statement) set(s *sql.Set) error {
	if s.Reset && s.Name.Name == "all" {
		return st.resetAll()
	}
	d, err := findSetting(s.Name.Name)
	if err != nil {
		return sql.ErrorAt(err, s.Name.Pos)
	}
	var text *string
	switch {
	case d.join != nil && s.Values != nil:
		text = new(d.join(s.Values))
	case len(s.Values) > 1:
		return sql.Errorf(sql.InvalidParameterValue, "SET %s takes only one argument", d.name).At(s.Name.Pos)
	case len(s.Values) == 1:
		text = &s.Values[0]
	}
	if s.Local && st.block == nil {
		st.caution(sql.NoActiveSQLTransaction, "SET LOCAL can only be used in transaction blocks")
	}
	return sql.ErrorAt(st.assign(d, text, s.Local), s.Name.Pos)
}

// assign sets a setting, or with nil gives it the value that the session started with.
func (st *statement) assign(d *setting, text *string, local bool) error {
	if d.name == userSetting {
		if text != nil && *text != st.userName() {
			return sql.Unsupported(0, "SET SESSION AUTHORIZATION to another user")
		}
		return nil
	}
	value, err := st.shared.startup.get(d.key()), d.checkSettable()
	if text != nil {
		value, err = d.read(*text)
	}
	switch {
	case err != nil:
		return err
	case d.live == nil:
		return st.changeSettings(map[string]string{d.key(): value}, local)
	case st.block == nil:
		return nil // the statement is all of its transaction
	case d.name == isolationSetting:
		return st.block.setModes(sql.TransactionModes{Isolation: sql.Isolation(value)})
	}
	return st.block.setModes(sql.TransactionModes{ReadOnly: value == "on", ReadWrite: value == "off"})
}

func (st *statement) resetAll() error {
	changes := map[string]string{}
	for key := range st.settings().values {
		changes[key] = st.shared.startup.get(key)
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
		changes["default_"+isolationSetting] = string(s.Modes.Isolation)
	}
	if s.Modes.ReadOnly || s.Modes.ReadWrite {
		changes["default_"+readOnlySetting] = onOff(s.Modes.ReadOnly)
	}
	return st.changeSettings(changes, s.Local)
}

// valueOf returns a setting's value without a unit.
func (st *statement) valueOf(d *setting, in *settings) string {
	if d.live != nil {
		return d.live(st)
	}
	return in.get(d.key())
}

func (st *statement) show(s *sql.Show) (*Result, error) {
	if s.Name.Name == "all" {
		rows := make([][]any, len(allSettings))
		for i, d := range allSettings {
			rows[i] = []any{d.name, d.shown(st.valueOf(d, st.settings())), d.about}
		}
		return textTable([]string{"name", "setting", "description"}, rows), nil
	}
	d, err := st.lookUpSetting(s.Name.Name)
	if err != nil {
		return nil, sql.ErrorAt(err, s.Name.Pos)
	}
	return textTable([]string{d.name}, [][]any{{d.shown(st.valueOf(d, st.settings()))}}), nil
}
