package setting

import (
	"math"

	"github.com/streamsql/streamsql/sql"
)

// The version of PostgreSQL whose behaviour clients should expect.
const (
	ServerVersion    = "15.0 (streamsql)"
	serverVersionNum = "150000"
)

var (
	isolations = oneOf(string(sql.Serializable), string(sql.RepeatableRead), string(sql.ReadCommitted), string(sql.ReadUncommitted))
	onlyOn     = []string{"on"}
	onlyOff    = []string{"off"}
)

// honoured change what the engine does.
var honoured = []Definition{
	{Name: "application_name", form: labelForm, Reported: true, About: "The name of the client in pg_stat_activity."},
	{
		Name: "client_min_messages", Initial: "notice", About: "The least level of the messages that are sent.",
		form:  oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"),
		apply: func(s *Values, v string) { s.NoNotices, s.NoWarnings = v == "warning" || v == "error", v == "error" },
	},
	{
		Name: "default_transaction_isolation", Initial: string(sql.ReadCommitted), form: isolations, About: "The isolation of new transactions.",
		apply: func(s *Values, v string) { s.Isolation = sql.Isolation(v) },
	},
	{
		Name: "default_transaction_read_only", Initial: "off", form: boolForm, Reported: true, About: "Whether new transactions are read-only.",
		apply: func(s *Values, v string) { s.ReadOnly = v == "on" },
	},
	{
		Name: "fetch_timeout", Initial: "1000", form: timeoutForm, About: "How long FETCH waits for a first change before it returns none.",
		apply: func(s *Values, v string) { s.FetchTimeout = timeoutOf(v) },
	},
	{
		Name: "idle_in_transaction_session_timeout", Initial: "0", form: timeoutForm, About: "How long a connection may be idle in a transaction.",
		apply: func(s *Values, v string) { s.IdleInTransaction = timeoutOf(v) },
	},
	{
		Name: "idle_session_timeout", Initial: "0", form: timeoutForm, About: "How long a connection may be idle outside a transaction.",
		apply: func(s *Values, v string) { s.IdleSession = timeoutOf(v) },
	},
	{
		Name: "lock_timeout", Initial: "0", form: timeoutForm, About: "How long a statement may wait for another that changes the catalog or the same table.",
		apply: func(s *Values, v string) { s.LockTimeout = timeoutOf(v) },
	},
	{
		Name: "search_path", Initial: `"$user", public`, form: pathForm, About: "The schemas in which names are looked for.",
		apply: func(s *Values, v string) { s.Path, _ = splitNames(v) },
	},
	{
		Name: "statement_timeout", Initial: "0", form: timeoutForm, About: "How long a statement may take.",
		apply: func(s *Values, v string) { s.StatementTimeout = timeoutOf(v) },
	},
	{
		Name: "TimeZone", Initial: "UTC", form: zoneForm, Reported: true, About: "The zone in which times are read and shown.",
		apply: func(s *Values, v string) { s.Zone, _ = parseZone(v) },
	},
	{
		Name: TransactionIsolation, Initial: string(sql.ReadCommitted), form: isolations, About: "The isolation of this transaction.",
		Live: true,
	},
	{
		Name: TransactionReadOnly, Initial: "off", form: boolForm, About: "Whether this transaction is read-only.",
		Live: true,
	},
}

// narrow would change what a client reads or what its text means, and take only the
// values that say what the engine does anyway.
var narrow = []Definition{
	{Name: "array_nulls", Initial: "on", form: boolForm, only: onlyOn, About: "NULL in the text of an array is a null."},
	{Name: "bytea_output", Initial: "hex", form: oneOf("escape", "hex"), only: []string{"hex"}, About: "The text of BYTEA."},
	{Name: "client_encoding", Initial: "UTF8", form: encodingForm, only: []string{"UTF8", "SQL_ASCII"}, Reported: true, About: "The encoding of the client's text."},
	{Name: "DateStyle", Initial: "ISO, MDY", form: dateStyleForm, only: []string{"ISO, MDY"}, Reported: true, About: "The text of dates."},
	{Name: "extra_float_digits", Initial: "1", form: integer("", -15, 3), only: []string{"1", "2", "3"}, About: "Floats have the shortest text that is exact."},
	{
		Name: "IntervalStyle", Initial: "postgres", form: oneOf("postgres", "postgres_verbose", "sql_standard", "iso_8601"),
		only: []string{"postgres"}, Reported: true, About: "The text of intervals.",
	},
	{Name: "lc_monetary", Initial: "C", form: textForm, only: plainLocales, About: "The locale of amounts of money."},
	{Name: "lc_numeric", Initial: "C", form: textForm, only: plainLocales, About: "The locale of numbers."},
	{Name: "lc_time", Initial: "C", form: textForm, only: plainLocales, About: "The locale of dates and times."},
	{Name: "password_encryption", Initial: "scram-sha-256", form: oneOf("md5", "scram-sha-256"), only: []string{"scram-sha-256"}, About: "How passwords are stored."},
	{Name: "quote_all_identifiers", Initial: "off", form: boolForm, only: onlyOff, About: "Names are quoted only where they need it."},
	{Name: "role", Initial: "none", form: textForm, only: []string{"none"}, About: "A session has the role of its user."},
	{Name: "standard_conforming_strings", Initial: "on", form: boolForm, only: onlyOn, Reported: true, About: "A backslash in '...' is a backslash."},
	{Name: "transform_null_equals", Initial: "off", form: boolForm, only: onlyOff, About: "x = NULL is null."},
}

var plainLocales = []string{"C", "POSIX", "C.UTF-8"}

const noEffect = "Has no effect."

// idle cannot change an answer here. Clients and dumps set them.
var idle = []Definition{
	{Name: "check_function_bodies", Initial: "on", form: boolForm, About: "Has no effect: bodies are always checked."},
	{Name: "cursor_tuple_fraction", Initial: "0.1", form: realForm, About: noEffect},
	{Name: "default_table_access_method", Initial: "heap", form: textForm, About: noEffect},
	{Name: "default_tablespace", form: textForm, About: noEffect},
	{Name: "default_transaction_deferrable", Initial: "off", form: boolForm, About: noEffect},
	{Name: "default_with_oids", Initial: "off", form: boolForm, only: onlyOff, About: noEffect},
	{Name: "enable_bitmapscan", Initial: "on", form: boolForm, About: noEffect},
	{Name: "enable_hashjoin", Initial: "on", form: boolForm, About: noEffect},
	{Name: "enable_indexscan", Initial: "on", form: boolForm, About: noEffect},
	{Name: "enable_mergejoin", Initial: "on", form: boolForm, About: noEffect},
	{Name: "enable_nestloop", Initial: "on", form: boolForm, About: noEffect},
	{Name: "enable_seqscan", Initial: "on", form: boolForm, About: noEffect},
	{Name: "escape_string_warning", Initial: "on", form: boolForm, About: noEffect},
	{Name: "jit", Initial: "off", form: boolForm, About: noEffect},
	{Name: "lc_messages", Initial: "C", form: textForm, About: "Has no effect: messages are in English."},
	{Name: "maintenance_work_mem", Initial: "65536", form: integer("kB", 1024, math.MaxInt32), About: noEffect},
	{Name: "max_parallel_workers_per_gather", Initial: "2", form: integer("", 0, 1024), About: noEffect},
	{Name: "plan_cache_mode", Initial: "auto", form: oneOf("auto", "force_generic_plan", "force_custom_plan"), About: noEffect},
	{Name: "random_page_cost", Initial: "4", form: realForm, About: noEffect},
	{Name: "row_security", Initial: "on", form: boolForm, About: noEffect},
	{Name: "synchronize_seqscans", Initial: "on", form: boolForm, About: noEffect},
	{Name: "synchronous_commit", Initial: "on", form: commitForm, About: "Has no effect: a commit always waits for the disk."},
	{Name: "transaction_deferrable", Initial: "off", form: boolForm, About: noEffect},
	{Name: "work_mem", Initial: "4096", form: integer("kB", 64, math.MaxInt32), About: "Has no effect: queries share the memory limit."},
	{Name: "xmloption", Initial: "content", form: oneOf("content", "document"), About: noEffect},
}

// facts cannot be set.
var facts = []Definition{
	{Name: "in_hot_standby", Initial: "off", form: form{Kind: "bool"}, Reported: true, About: "The server is not a replica."},
	{Name: "integer_datetimes", Initial: "on", form: form{Kind: "bool"}, Reported: true, About: "Times are whole microseconds."},
	{
		Name: IsSuperuser, form: form{Kind: "bool"}, Reported: true, About: "Whether the user is an admin.",
		Live: true,
	},
	{Name: "lc_collate", Initial: "C", About: "Text is sorted by its bytes."},
	{Name: "lc_ctype", Initial: "C.UTF-8", About: "The locale of upper and lower case."},
	{Name: "max_identifier_length", Initial: "63", form: form{Kind: "integer"}, About: "The length of a name that clients can count on."},
	{Name: "max_index_keys", Initial: "32", form: form{Kind: "integer"}, About: "The columns of a key that clients can count on."},
	{Name: "max_prepared_transactions", Initial: "0", form: form{Kind: "integer"}, About: "There is no two-phase commit."},
	{Name: "server_encoding", Initial: "UTF8", Reported: true, About: "The encoding of stored text."},
	{Name: "server_version", Initial: ServerVersion, Reported: true, About: "The version of PostgreSQL that is followed."},
	{Name: "server_version_num", Initial: serverVersionNum, form: form{Kind: "integer"}, About: "That version as a number."},
	{
		Name: SessionAuthorization, Reported: true, About: "The session's user.",
		Live: true,
	},
}

// The names of the settings that are Live.
const (
	IsSuperuser          = "is_superuser"
	TransactionIsolation = "transaction_isolation"
	TransactionReadOnly  = "transaction_read_only"
	SessionAuthorization = "session_authorization"
)
