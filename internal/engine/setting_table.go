package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// The version of PostgreSQL whose behaviour clients should expect.
const (
	serverVersion    = "15.0 (streamsql)"
	serverVersionNum = "150000"
)

// setting is something that SHOW can show.
type setting struct {
	name, initial, about string
	// form is how values are written. A setting without a parse function cannot be set.
	form
	// only, unless it is nil, has the values that are honoured. Others are refused.
	only []string
	// reported says that a client is told of each change.
	reported bool
	// apply puts a value, as parse returned it, where the engine looks for it.
	apply func(s *settings, value string)
	// live gives the value of a setting that is kept elsewhere.
	live func(*statement) string
}

var (
	isolations = oneOf(string(sql.Serializable), string(sql.RepeatableRead), string(sql.ReadCommitted), string(sql.ReadUncommitted))
	onlyOn     = []string{"on"}
	onlyOff    = []string{"off"}
)

// honouredSettings change what the engine does.
var honouredSettings = []setting{
	{name: "application_name", form: labelForm, reported: true, about: "The name of the client in pg_stat_activity."},
	{
		name: "client_min_messages", initial: "notice", about: "The least level of the messages that are sent.",
		form:  oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"),
		apply: func(s *settings, v string) { s.noNotices, s.noWarnings = v == "warning" || v == "error", v == "error" },
	},
	{
		name: "default_transaction_isolation", initial: string(sql.ReadCommitted), form: isolations, about: "The isolation of new transactions.",
		apply: func(s *settings, v string) { s.isolation = sql.Isolation(v) },
	},
	{
		name: "default_transaction_read_only", initial: "off", form: boolForm, reported: true, about: "Whether new transactions are read-only.",
		apply: func(s *settings, v string) { s.readOnly = v == "on" },
	},
	{
		name: "fetch_timeout", initial: "1000", form: timeoutForm, about: "How long FETCH waits for a first change before it returns none.",
		apply: func(s *settings, v string) { s.fetchTimeout = timeoutOf(v) },
	},
	{
		name: "idle_in_transaction_session_timeout", initial: "0", form: timeoutForm, about: "How long a connection may be idle in a transaction.",
		apply: func(s *settings, v string) { s.idleInTransaction = timeoutOf(v) },
	},
	{
		name: "idle_session_timeout", initial: "0", form: timeoutForm, about: "How long a connection may be idle outside a transaction.",
		apply: func(s *settings, v string) { s.idleSession = timeoutOf(v) },
	},
	{
		name: "lock_timeout", initial: "0", form: timeoutForm, about: "How long a statement may wait for another that changes the catalog or the same table.",
		apply: func(s *settings, v string) { s.lockTimeout = timeoutOf(v) },
	},
	{
		name: "search_path", initial: `"$user", public`, form: pathForm, about: "The schemas in which names are looked for.",
		apply: func(s *settings, v string) { s.path, _ = splitNames(v) },
	},
	{
		name: "statement_timeout", initial: "0", form: timeoutForm, about: "How long a statement may take.",
		apply: func(s *settings, v string) { s.statementTimeout = timeoutOf(v) },
	},
	{
		name: "TimeZone", initial: "UTC", form: zoneForm, reported: true, about: "The zone in which times are read and shown.",
		apply: func(s *settings, v string) { s.zone, _ = parseZone(v) },
	},
	{
		name: isolationSetting, initial: string(sql.ReadCommitted), form: isolations, about: "The isolation of this transaction.",
		live: func(st *statement) string { return string(st.modes.Isolation) },
	},
	{
		name: readOnlySetting, initial: "off", form: boolForm, about: "Whether this transaction is read-only.",
		live: func(st *statement) string { return onOff(st.modes.ReadOnly) },
	},
}

// narrowSettings would change what a client reads or what its text means, and take only the
// values that say what the engine does anyway.
var narrowSettings = []setting{
	{name: "array_nulls", initial: "on", form: boolForm, only: onlyOn, about: "NULL in the text of an array is a null."},
	{name: "bytea_output", initial: "hex", form: oneOf("escape", "hex"), only: []string{"hex"}, about: "The text of BYTEA."},
	{name: "client_encoding", initial: "UTF8", form: encodingForm, only: []string{"UTF8", "SQL_ASCII"}, reported: true, about: "The encoding of the client's text."},
	{name: "DateStyle", initial: "ISO, MDY", form: dateStyleForm, only: []string{"ISO, MDY"}, reported: true, about: "The text of dates."},
	{name: "extra_float_digits", initial: "1", form: integer("", -15, 3), only: []string{"1", "2", "3"}, about: "Floats have the shortest text that is exact."},
	{
		name: "IntervalStyle", initial: "postgres", form: oneOf("postgres", "postgres_verbose", "sql_standard", "iso_8601"),
		only: []string{"postgres"}, reported: true, about: "The text of intervals.",
	},
	{name: "lc_monetary", initial: "C", form: textForm, only: plainLocales, about: "The locale of amounts of money."},
	{name: "lc_numeric", initial: "C", form: textForm, only: plainLocales, about: "The locale of numbers."},
	{name: "lc_time", initial: "C", form: textForm, only: plainLocales, about: "The locale of dates and times."},
	{name: "password_encryption", initial: "scram-sha-256", form: oneOf("md5", "scram-sha-256"), only: []string{"scram-sha-256"}, about: "How passwords are stored."},
	{name: "quote_all_identifiers", initial: "off", form: boolForm, only: onlyOff, about: "Names are quoted only where they need it."},
	{name: "role", initial: "none", form: textForm, only: []string{"none"}, about: "A session has the role of its user."},
	{name: "standard_conforming_strings", initial: "on", form: boolForm, only: onlyOn, reported: true, about: "A backslash in '...' is a backslash."},
	{name: "transform_null_equals", initial: "off", form: boolForm, only: onlyOff, about: "x = NULL is null."},
}

var plainLocales = []string{"C", "POSIX", "C.UTF-8"}

const noEffect = "Has no effect."

// idleSettings cannot change an answer here. Clients and dumps set them.
var idleSettings = []setting{
	{name: "check_function_bodies", initial: "on", form: boolForm, about: "Has no effect: bodies are always checked."},
	{name: "cursor_tuple_fraction", initial: "0.1", form: realForm, about: noEffect},
	{name: "default_table_access_method", initial: "heap", form: textForm, about: noEffect},
	{name: "default_tablespace", form: textForm, about: noEffect},
	{name: "default_transaction_deferrable", initial: "off", form: boolForm, about: noEffect},
	{name: "default_with_oids", initial: "off", form: boolForm, only: onlyOff, about: noEffect},
	{name: "enable_bitmapscan", initial: "on", form: boolForm, about: noEffect},
	{name: "enable_hashjoin", initial: "on", form: boolForm, about: noEffect},
	{name: "enable_indexscan", initial: "on", form: boolForm, about: noEffect},
	{name: "enable_mergejoin", initial: "on", form: boolForm, about: noEffect},
	{name: "enable_nestloop", initial: "on", form: boolForm, about: noEffect},
	{name: "enable_seqscan", initial: "on", form: boolForm, about: noEffect},
	{name: "escape_string_warning", initial: "on", form: boolForm, about: noEffect},
	{name: "jit", initial: "off", form: boolForm, about: noEffect},
	{name: "lc_messages", initial: "C", form: textForm, about: "Has no effect: messages are in English."},
	{name: "maintenance_work_mem", initial: "65536", form: integer("kB", 1024, math.MaxInt32), about: noEffect},
	{name: "max_parallel_workers_per_gather", initial: "2", form: integer("", 0, 1024), about: noEffect},
	{name: "plan_cache_mode", initial: "auto", form: oneOf("auto", "force_generic_plan", "force_custom_plan"), about: noEffect},
	{name: "random_page_cost", initial: "4", form: realForm, about: noEffect},
	{name: "row_security", initial: "on", form: boolForm, about: noEffect},
	{name: "synchronize_seqscans", initial: "on", form: boolForm, about: noEffect},
	{name: "synchronous_commit", initial: "on", form: commitForm, about: "Has no effect: a commit always waits for the disk."},
	{name: "transaction_deferrable", initial: "off", form: boolForm, about: noEffect},
	{name: "work_mem", initial: "4096", form: integer("kB", 64, math.MaxInt32), about: "Has no effect: queries share the memory limit."},
	{name: "xmloption", initial: "content", form: oneOf("content", "document"), about: noEffect},
}

// facts cannot be set.
var facts = []setting{
	{name: "in_hot_standby", initial: "off", form: form{kind: "bool"}, reported: true, about: "The server is not a replica."},
	{name: "integer_datetimes", initial: "on", form: form{kind: "bool"}, reported: true, about: "Times are whole microseconds."},
	{
		name: "is_superuser", form: form{kind: "bool"}, reported: true, about: "Whether the user is an admin.",
		live: func(st *statement) string { return onOff(st.isAdmin()) },
	},
	{name: "lc_collate", initial: "C", about: "Text is sorted by its bytes."},
	{name: "lc_ctype", initial: "C.UTF-8", about: "The locale of upper and lower case."},
	{name: "max_identifier_length", initial: "63", form: form{kind: "integer"}, about: "The length of a name that clients can count on."},
	{name: "max_index_keys", initial: "32", form: form{kind: "integer"}, about: "The columns of a key that clients can count on."},
	{name: "max_prepared_transactions", initial: "0", form: form{kind: "integer"}, about: "There is no two-phase commit."},
	{name: "server_encoding", initial: "UTF8", reported: true, about: "The encoding of stored text."},
	{name: "server_version", initial: serverVersion, reported: true, about: "The version of PostgreSQL that is followed."},
	{name: "server_version_num", initial: serverVersionNum, form: form{kind: "integer"}, about: "That version as a number."},
	{
		name: userSetting, reported: true, about: "The session's user.",
		live: func(st *statement) string { return st.userName() },
	},
}

// Settings that SET hands to something else.
const (
	isolationSetting = "transaction_isolation"
	readOnlySetting  = "transaction_read_only"
	userSetting      = "session_authorization"
)

var (
	// allSettings is in the order of SHOW ALL.
	allSettings []*setting
	// settingsByKey has them under their names in lower case.
	settingsByKey = map[string]*setting{}
	// initialSettings are those of a session that has set none.
	initialSettings = &settings{}
)

func init() {
	for _, d := range slices.Concat(honouredSettings, narrowSettings, idleSettings, facts) {
		d.kind = cmp.Or(d.kind, "string")
		allSettings, settingsByKey[d.key()] = append(allSettings, &d), &d
		if d.apply != nil {
			d.apply(initialSettings, d.initial)
		}
	}
	slices.SortFunc(allSettings, func(a, b *setting) int { return cmp.Compare(a.key(), b.key()) })
}

func (d *setting) key() string { return strings.ToLower(d.name) }
