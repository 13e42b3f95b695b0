package engine

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/engine/pgcatalog"
	"github.com/streamsql/streamsql/internal/engine/setting"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// sessionRows returns the rows of pg_settings, pg_stat_activity, pg_prepared_statements or pg_cursors.
func (st *statement) sessionRows(view string) []pgcatalog.Row {
	switch view {
	case "pg_settings":
		return st.settingRows()
	case "pg_stat_activity":
		return st.activityRows()
	case "pg_prepared_statements":
		return st.keptRows()
	}
	return st.cursorRows()
}

func (st *statement) settingRows() (rows []pgcatalog.Row) {
	in, startup := st.settings(), st.shared.startup
	for _, d := range setting.All {
		row := pgcatalog.Row{
			"name": d.Name, "setting": st.valueOf(d, in), "short_desc": d.About, "vartype": d.Kind,
			"category": "Client Connection Defaults", "context": "user", "source": "default",
			"boot_val": d.Initial, "reset_val": startup.Get(d.Key()),
		}
		if d.CheckSettable() != nil {
			row["category"], row["context"] = "Preset Options", "internal"
		}
		if in.Get(d.Key()) != startup.Get(d.Key()) {
			row["source"] = "session"
		} else if startup.IsSet(d.Key()) {
			row["source"] = "client"
		}
		if d.Unit != "" {
			row["unit"] = d.Unit
		}
		if d.Least < d.Most {
			row["min_val"], row["max_val"] = strconv.FormatInt(d.Least, 10), strconv.FormatInt(d.Most, 10)
		}
		if d.Choices != nil {
			row["enumvals"] = d.Choices
		}
		rows = append(rows, row)
	}
	return rows
}

func (st *statement) activityRows() (rows []pgcatalog.Row) {
	oids := map[string]any{}
	for i, a := range st.accounts() {
		oids[a.name] = a.oid(i)
	}
	for _, s := range st.connected.all() {
		row := pgcatalog.Row{
			"pid": int64(s.ID()), "usename": s.userName(), "usesysid": oids[s.userName()],
			"application_name": s.settings().Get("application_name"), "query": "<insufficient privilege>",
		}
		if st.oversees(s) {
			s.describeActivity(row)
		}
		rows = append(rows, row)
	}
	return rows
}

// describeActivity fills in what not everybody may see. It may be called on any goroutine.
func (s *Session) describeActivity(row pgcatalog.Row) {
	c := s.connection
	c.mu.Lock()
	active, text, started, stopped := c.active, c.text, c.started, c.stopped
	c.mu.Unlock()

	row["backend_start"], row["query"], row["client_port"] = c.since, excerptOf(text), -1
	if address, err := netip.ParseAddrPort(c.Address); err == nil {
		row["client_addr"], row["client_port"] = address.Addr().Unmap().WithZone("").String(), int(address.Port())
	}
	if row["state_change"] = stopped; !started.IsZero() {
		row["query_start"] = started
	}
	b := s.block.Load()
	if b != nil {
		row["xact_start"] = time.UnixMicro(b.now)
	} else if active {
		row["xact_start"] = started
	}
	switch {
	case active:
		row["state"], row["state_change"] = "active", started
	case b == nil:
		row["state"] = "idle"
	case b.failed.Load():
		row["state"] = "idle in transaction (aborted)"
	default:
		row["state"] = "idle in transaction"
	}
}

// excerptOf returns the start of a statement, without anything secret.
func excerptOf(text string) string {
	const longest = 1023
	text = sql.MaskSecrets(text)
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}

func (st *statement) keptRows() (rows []pgcatalog.Row) {
	st.shared.mu.Lock()
	kept := maps.Clone(st.shared.kept)
	st.shared.mu.Unlock()
	delete(kept, "")
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		k, types := kept[name], []vector.RegValue{}
		for _, t := range k.Params {
			oid := pgformat.Describe(t).OID
			types = append(types, vector.RegValue{OID: oid, Name: st.pgCatalog(st.life).FormatType(oid, nil)})
		}
		rows = append(rows, pgcatalog.Row{
			"name": strings.ToValidUTF8(name, "?"), "statement": sql.MaskSecrets(cmp.Or(k.declaration, k.Source, k.Text)),
			"prepare_time": k.since, "parameter_types": types, "from_sql": k.declaration != "",
		})
	}
	return rows
}

func (st *statement) cursorRows() (rows []pgcatalog.Row) {
	st.shared.mu.Lock()
	portals := maps.Clone(st.shared.held)
	maps.Copy(portals, st.portals)
	st.shared.mu.Unlock()
	delete(portals, "")
	for _, name := range slices.Sorted(maps.Keys(portals)) {
		p := portals[name]
		rows = append(rows, pgcatalog.Row{
			"name": strings.ToValidUTF8(name, "?"), "statement": sql.MaskSecrets(p.Text),
			"is_holdable": p.hold, "is_binary": p.binary, "creation_time": p.since,
		})
	}
	return rows
}
