package pgcatalog

import (
	"slices"
)

const (
	defaultTablespace = 1663
	utf8Encoding      = 6
	// hiddenPassword is shown for every user, whether or not it has one.
	hiddenPassword = "********"
)

var clusterTables = []table{
	{oid: 1262, name: "pg_database", columns: `oid oid, datname, datdba oid = 10, encoding int4, datlocprovider char = c,
		datistemplate bool = f, datallowconn bool = t, datconnlimit int4 = -1, datfrozenxid xid = 0, datminmxid xid = 0,
		dattablespace oid, datcollate text = C, datctype text = C.UTF-8, daticulocale text, datcollversion text, datacl _aclitem`,
		fixed: these(Row{"oid": DatabaseOID, "datname": DatabaseName, "encoding": utf8Encoding, "dattablespace": defaultTablespace})},
	{oid: 1213, name: "pg_tablespace", columns: `oid oid, spcname, spcowner oid = 10, spcacl _aclitem, spcoptions _text`,
		fixed: these(Row{"oid": defaultTablespace, "spcname": "pg_default"})},
	{oid: 1260, name: "pg_authid", columns: `oid oid, rolname, rolsuper bool, rolinherit bool = t, rolcreaterole bool, rolcreatedb bool = f,
		rolcanlogin bool, rolreplication bool = f, rolbypassrls bool = f, rolconnlimit int4 = -1, rolpassword text, rolvaliduntil timestamptz`,
		live: func(db *Database) []Row { return each(db.roles(), Role.row) }},
}

var clusterViews = []table{
	{oid: 12000, name: "pg_roles", columns: `rolname, rolsuper bool, rolinherit bool = t, rolcreaterole bool, rolcreatedb bool = f,
		rolcanlogin bool, rolreplication bool = f, rolconnlimit int4 = -1, rolpassword text = ` + hiddenPassword + `,
		rolvaliduntil timestamptz, rolbypassrls bool = f, rolconfig _text, oid oid`,
		live: func(db *Database) []Row { return each(db.roles(), Role.row) }},
	{oid: 12005, name: "pg_shadow", columns: userColumns, live: (*Database).userRows},
	{oid: 12014, name: "pg_user", columns: userColumns, live: (*Database).userRows},
}

const userColumns = `usename, usesysid oid, usecreatedb bool = f, usesuper bool, userepl bool = f,
	usebypassrls bool = f, passwd text = ` + hiddenPassword + `, valuntil timestamptz, useconfig _text`

func (db *Database) userRows() []Row {
	return each(db.roles(), func(r Role) Row {
		return choose(r.cannotLogIn, nil, Row{"usename": r.Name, "usesysid": r.OID, "usesuper": r.Admin})
	})
}

// sessionViews get their rows from State.SessionRows.
var sessionViews = []table{
	ofSession(12104, "pg_settings", `name text, setting text, unit text, category text, short_desc text, extra_desc text, context text,
		vartype text, source text, min_val text, max_val text, enumvals _text, boot_val text, reset_val text, sourcefile text,
		sourceline int4, pending_restart bool = f`),
	ofSession(12222, "pg_stat_activity", `datid oid = 5, datname name = streamsql, pid int4, leader_pid int4, usesysid oid, usename,
		application_name text, client_addr inet, client_hostname text, client_port int4, backend_start timestamptz,
		xact_start timestamptz, query_start timestamptz, state_change timestamptz, wait_event_type text, wait_event text, state text,
		backend_xid xid, backend_xmin xid, query_id int8, query text, backend_type text = client backend`),
	ofSession(12095, "pg_prepared_statements", `name text, statement text, prepare_time timestamptz, parameter_types _regtype,
		from_sql bool, generic_plans int8 = 0, custom_plans int8 = 0`),
	ofSession(12077, "pg_cursors", `name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool = f,
		creation_time timestamptz`),
}

func ofSession(oid uint32, name, columns string) table {
	return table{oid: oid, name: name, columns: columns, live: func(db *Database) []Row { return db.state().SessionRows(name) }}
}

// roles returns the users, and the owner of all objects if that is none of them.
func (db *Database) roles() []Role {
	if slices.ContainsFunc(db.state().Roles, func(r Role) bool { return r.OID == OwnerOID }) {
		return db.state().Roles
	}
	return append([]Role{{OID: OwnerOID, Name: DatabaseName, Admin: true, Writes: true, cannotLogIn: true}}, db.state().Roles...)
}

func (r Role) row() Row {
	return Row{"oid": r.OID, "rolname": r.Name, "rolsuper": r.Admin, "rolcreaterole": r.Admin, "rolcanlogin": !r.cannotLogIn}
}
