//go:build integration && linux

package streamsql

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/streamsql/streamsql/internal/function"
)

// form is a way to write an expression. Its pattern has a hole for each operand, which
// names a type or a vocabulary. {T} and {T[]} stand for one type throughout.
type form struct {
	name, pattern          string
	aggregate, returnsRows bool
}

// notCompared holds the functions that have no form, by the reason.
var notCompared = map[string]string{
	"reads the clock or chance": "now proctime transaction_timestamp statement_timestamp clock_timestamp current_timestamp " +
		"localtimestamp current_date current_time localtime random gen_random_uuid",
	"depends on the catalog": "getdatabaseencoding oidvectortypes pg_available_extensions pg_partition_tree pg_client_encoding " +
		"col_description format_type has_any_column_privilege has_column_privilege has_database_privilege " +
		"has_function_privilege has_schema_privilege has_table_privilege has_type_privilege obj_description " +
		"pg_char_to_encoding pg_collation_is_visible pg_conversion_is_visible pg_database_size pg_encoding_to_char " +
		"pg_function_is_visible pg_get_constraintdef pg_get_expr pg_get_function_arguments " +
		"pg_get_function_identity_arguments pg_get_function_result pg_get_function_sqlbody pg_get_functiondef " +
		"pg_get_indexdef pg_get_keywords pg_get_partition_constraintdef pg_get_partkeydef pg_get_ruledef " +
		"pg_get_serial_sequence pg_get_statisticsobjdef pg_get_statisticsobjdef_columns pg_get_triggerdef pg_get_userbyid " +
		"pg_get_viewdef pg_has_role pg_indexes_size pg_opclass_is_visible pg_operator_is_visible pg_opfamily_is_visible " +
		"pg_options_to_table pg_partition_ancestors pg_relation_is_publishable pg_relation_size " +
		"pg_statistics_obj_is_visible pg_table_is_visible pg_table_size pg_tablespace_location pg_tablespace_size " +
		"pg_total_relation_size pg_ts_config_is_visible pg_ts_dict_is_visible pg_ts_parser_is_visible " +
		"pg_ts_template_is_visible pg_type_is_visible shobj_description to_regclass to_regnamespace to_regproc " +
		"to_regprocedure to_regrole to_regtype",
	"depends on the session": "version current_user session_user current_role user current_database current_catalog current_schema " +
		"current_schemas current_setting set_config pg_backend_pid pg_cancel_backend pg_terminate_backend pg_sleep " +
		"pg_postmaster_start_time pg_is_in_recovery pg_advisory_unlock_all",
	"is not in PostgreSQL 15": "any_value arg_min arg_max min_by max_by approx_percentile approx_count_distinct",
	"is refused": "@? @@ jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first " +
		"json_to_record jsonb_to_record json_populate_record jsonb_populate_record",
}

// vocabularies says, by position, which arguments of a function are drawn from one. It
// applies to the overloads that have the vocabulary's type there.
var vocabularies = map[string]string{
	"round trunc": "_ count", "factorial": "count", "repeat lpad rpad": "_ count", "format": "template", "unistr": "escaped",
	"get_byte get_bit set_byte set_bit trim_array array_length array_upper array_lower generate_subscripts": "_ nth nth",
	"like ilike ~~ ~~* !~~ !~~*": "_ like", "like_escape": "like escape", "~ ~* !~ !~* substring": "_ regex",
	"regexp_like regexp_match regexp_matches regexp_split_to_array regexp_split_to_table": "_ regex flags", "regexp_count": "_ regex nth flags",
	"regexp_substr": "_ regex nth nth flags nth", "regexp_instr": "_ regex nth nth nth flags nth",
	"var_samp variance var_pop stddev_samp stddev stddev_pop corr covar_samp covar_pop regr_slope regr_intercept regr_r2 " +
		"regr_avgx regr_avgy regr_sxx regr_syy regr_sxy": "moderate moderate",
	"encode": "_ encoding", "decode": "encoded encoding", "to_number": "spelled_number number_layout",
	"date_part date_trunc": "unit _ zone", "timezone": "zone",
	"make_date make_timestamp make_timestamptz": "year count count count count moderate zone", "make_time": "count count moderate",
	"-> ->> ? jsonb_exists jsonb_extract_path jsonb_extract_path_text json_extract_path json_extract_path_text": "_ key key",
	"#> #>> #- ?| ?& jsonb_exists_any jsonb_exists_all jsonb_set jsonb_insert":                                  "_ path",
}

// spellings replaces the forms that the signatures of a function would give.
var spellings = map[string]string{
	"is distinct from":  "{T} IS DISTINCT FROM {T}¦{T} IS NOT DISTINCT FROM {T}¦{T[]} IS DISTINCT FROM {T[]}",
	"nullif":            "nullif({T}, {T})¦nullif({T[]}, {T[]})",
	"not":               "NOT {boolean}",
	"is null":           "{any} IS NULL¦{any} IS NOT NULL¦{boolean} IS UNKNOWN",
	"is true":           "{boolean} IS TRUE¦{boolean} IS NOT TRUE",
	"is false":          "{boolean} IS FALSE¦{boolean} IS NOT FALSE",
	"is all null":       "ROW({any}, {any}) IS NULL",
	"is nowhere null":   "ROW({any}, {any}) IS NOT NULL",
	"like":              "{text} LIKE {like}¦{text} NOT LIKE {like} ESCAPE {escape}",
	"ilike":             "{text} ILIKE {like}¦{text} NOT ILIKE {like}",
	"similar_to_escape": "{text} SIMILAR TO {similar}¦{text} NOT SIMILAR TO {similar} ESCAPE {escape}",
	"substring": "substring({text} FROM {int} FOR {int})¦substring({text} FOR {count})¦substring({bytea} FROM {count})¦" +
		"substring({text} FROM {regex})¦substring({text} SIMILAR {similar} ESCAPE '#')",
	"position":                           "position({text} IN {text})¦position({bytea} IN {bytea})",
	"strpos":                             "strpos({text}, {text})",
	"normalize":                          "normalize({text})¦normalize({text}, NFD)¦normalize({text}, NFKC)¦normalize({text}, NFKD)",
	"is_normalized":                      "{text} IS NORMALIZED¦{text} IS NOT NFKD NORMALIZED",
	"pg_typeof":                          "pg_typeof({any})::text",
	"parse_ident":                        "parse_ident({text})¦parse_ident({text}, {boolean})",
	"pg_size_bytes":                      "pg_size_bytes(pg_size_pretty({bigint}))",
	"information_schema._pg_expandarray": "information_schema._pg_expandarray({T[]})",
	"convert_to":                         "convert_to({text}, 'UTF8')",
	"convert_from":                       "convert_from({bytea}, 'UTF8')",
	"regexp_replace": "regexp_replace({text}, {regex}, {replacement})¦regexp_replace({text}, {regex}, {replacement}, {flags})¦" +
		"regexp_replace({text}, {regex}, {replacement}, {nth})¦regexp_replace({text}, {regex}, {replacement}, {nth}, {nth}, {flags})",
	"array":       "ARRAY[{T}]¦ARRAY[{T}, {T}, {T}]",
	"[]":          "({T[]})[{count}]",
	"[:]":         "({T[]})[{count}:{count}]¦({T[]})[:{int}]¦({T[]})[{int}:]",
	"array_fill":  "array_fill({T}, ARRAY[{nth}])",
	"row_to_json": "row_to_json(ROW({any}, {any}))",
	"age":         "age({timestamp}, {timestamp})¦age({timestamptz}, {timestamptz})",
	"date":        "date({timestamp})¦date({timestamptz})",
	"extract": "pg_catalog.extract({unit}, {date})¦pg_catalog.extract({unit}, {time})¦pg_catalog.extract({unit}, {timestamp})¦" +
		"pg_catalog.extract({unit}, {timestamptz})¦pg_catalog.extract({unit}, {interval})¦extract(epoch FROM {timestamptz})",
	"to_char": "to_char({timestamp}, {time_layout})¦to_char({timestamptz}, {time_layout})¦to_char({interval}, {time_layout})¦" +
		"to_char({int}, {number_layout})¦to_char({bigint}, {number_layout})¦to_char({numeric}, {number_layout})¦" +
		"to_char({real}, {number_layout})¦to_char({double}, {number_layout})",
	"to_timestamp":    "to_timestamp({double})¦" + roundTrips("to_timestamp"),
	"to_date":         roundTrips("to_date"),
	"percentile_cont": "percentile_cont(0.3) WITHIN GROUP (ORDER BY {moderate})¦percentile_cont(ARRAY[0, 0.5]) WITHIN GROUP (ORDER BY {moderate} * INTERVAL '1 hour' DESC)",
	"percentile_disc": "percentile_disc(0.5) WITHIN GROUP (ORDER BY {text})¦percentile_disc(ARRAY[0.2, 1]) WITHIN GROUP (ORDER BY {numeric} DESC)",
	"mode":            "mode() WITHIN GROUP (ORDER BY {smallint})",
	"generate_series": "generate_series({count}, {count})¦generate_series({count}, {count}, {nth})¦generate_series({count}, 9.5, 0.75)¦" +
		"generate_series({timestamptz}, '2024-11-04', '37 years 1 mon -1 day 1 hour'::interval)",
}

// roundTrips returns forms that read what to_char has written, in its layout and in others.
func roundTrips(name string) string {
	var all []string
	for _, layout := range alternatives(`YYYY-MM-DD HH24:MI:SS.US¦DD Mon YYYY BC¦FMMonth FMDDth, YY HH12:MI am¦YYYYMMDDHH24MISS¦IYYY-IW-ID¦` +
		`YYYY DDD SSSS¦J¦Dy DD/MM/YYYY"T"HH24 TZH:TZM¦Y,YYY RM¦IYYY IDDD`) {
		all = append(all, name+"(to_char({timestamptz}, '"+layout+"'), '"+layout+"')")
	}
	return strings.Join(append(all, name+"({spelling}, 'YYYY-MM-DD HH24:MI')", name+"({spelling}, 'MM/DD/YY')"), "¦")
}

// syntaxForms are what the registry does not list.
var syntaxForms = map[string]string{
	"and":           "{boolean} AND {boolean}¦{boolean} OR {boolean} AND NOT {boolean}",
	"between":       "{T} BETWEEN {T} AND {T}¦{T} NOT BETWEEN SYMMETRIC {T} AND {T}",
	"in":            "{T} IN ({T}, {T}, {T})¦{T} NOT IN ({T}, {T})",
	"any":           "{T} = ANY ({T[]})¦{T} < ALL ({T[]})¦{text} LIKE ANY (ARRAY[{like}, {like}])",
	"case":          "CASE WHEN {boolean} THEN {T} WHEN {boolean} THEN {T} END¦CASE {T} WHEN {T} THEN {text} ELSE {text} END",
	"coalesce":      "coalesce({T}, {T}, {T})¦coalesce({T[]}, {T[]})",
	"row":           "({T}, {int}) < ({T}, {int})¦({T}, {text}) = ({T}, {text})¦ROW({any}, {any})::text",
	"count":         "count(*) FILTER (WHERE {boolean})¦count(DISTINCT {T})",
	"collate":       `{text} COLLATE "C" < {text}`,
	"btrim":         "trim({text})¦trim(LEADING {text} FROM {text})",
	"overlay":       "overlay({text} PLACING {text} FROM {count} FOR {count})",
	"format":        "format('%*s|%-*3$L', {count}, {any}, {count}, {any})",
	"timezone":      "{timestamptz} AT TIME ZONE {zone}¦{timestamp} AT TIME ZONE {zone}",
	"overlaps":      "({date}, {date}) OVERLAPS ({date}, {interval})",
	"make_interval": "make_interval(days => {int}, secs => {double})¦make_interval({count}, mins => {int})",
}

// castForms casts anything to each type, and that type's neighbours more often.
func castForms() (patterns []string) {
	for targets, sources := range map[string]string{
		"boolean smallint int bigint numeric numeric(6,2) numeric(20,0) real float8":   "int bigint numeric real double jsonb",
		"date time time(1) timestamp timestamp(0) timestamptz timestamptz(2) interval": "timestamp timestamptz interval",
		"text varchar(3) bytea uuid json jsonb int[] text[]":                           "any",
	} {
		for target := range strings.FieldsSeq(targets) {
			for source := range strings.FieldsSeq(sources + " any spelling spelling") {
				patterns = append(patterns, "CAST({"+source+"} AS "+target+")")
			}
		}
	}
	return patterns
}

// expressionForms returns the forms of all functions. It takes their signatures from the
// reference, which is printed from the registry.
func expressionForms(t *testing.T) (forms []form) {
	reference, err := os.ReadFile("docs/functions.md")
	if err != nil {
		t.Fatal(err)
	}
	returnRows := regexp.MustCompile(`(?s)## Functions that return rows.*?\n## `).FindString(string(reference))
	add := func(name string, patterns ...string) {
		for _, pattern := range patterns {
			forms = append(forms, form{name, pattern, slices.Contains(function.AggregateNames, name), strings.Contains(returnRows, "| `"+name+"` |")})
		}
	}
	excluded := func(name string) bool {
		for _, names := range notCompared {
			if among(name, names) {
				return true
			}
		}
		return false
	}
	signatures := referenceSignatures(string(reference))
	for _, name := range slices.Concat(function.Names(), function.AggregateNames) {
		switch {
		case excluded(name):
		case spellings[name] != "":
			add(name, alternatives(spellings[name])...)
		case signatures[name] == nil:
			t.Errorf("%s has no signature, spelling or reason not to be compared", name)
		default:
			for _, params := range signatures[name] {
				add(name, patternsOf(name, params)...)
			}
		}
	}
	for name, patterns := range syntaxForms {
		add(name, alternatives(patterns)...)
	}
	add("cast", castForms()...)
	slices.SortFunc(forms, func(a, b form) int { return strings.Compare(a.pattern+a.name, b.pattern+b.name) })
	return forms
}

func among(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

// referenceSignatures returns the parameters of each overload, by name.
func referenceSignatures(reference string) map[string][]string {
	all, params := map[string][]string{}, regexp.MustCompile("`\\(([^)]*)\\) →")
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\| (`\\(.*?) \\|").FindAllStringSubmatch(reference, -1) {
		for name := range strings.SplitSeq(strings.ReplaceAll(row[1], `\|`, "|"), "`, `") {
			for _, m := range params.FindAllStringSubmatch(row[2], -1) {
				all[name] = append(all[name], m[1])
			}
		}
	}
	return all
}

// patternsOf returns a pattern for each number of arguments that an overload takes.
func patternsOf(name, signature string) (patterns []string) {
	if signature == "any, any" && among(name, "= <> < > <= >=") {
		return []string{"{T} " + name + " {T}", "{T} " + name + " {T}", "{T[]} " + name + " {T[]}"}
	}
	params := strings.Fields(signature)
	if strings.HasSuffix(signature, "...") {
		params = append(params, strings.Trim(params[len(params)-1], "?.")+"?")
	}
	var holes []string
	for i, param := range params {
		if strings.Contains(param, "?") && (i > 0 || name != "count") {
			patterns = append(patterns, spell(name, holes))
		}
		holes = append(holes, "{"+holeFor(name, i, strings.Trim(param, "?.,"))+"}")
	}
	return append(patterns, spell(name, holes))
}

func holeFor(name string, position int, kind string) string {
	for names, list := range vocabularies {
		if words := strings.Fields(list); among(name, names) && position < len(words) &&
			vocabularyKinds[words[position]] == strings.TrimPrefix(kind, "big") {
			return words[position]
		}
	}
	return kind
}

func spell(name string, holes []string) string {
	switch {
	case strings.HasSuffix(name, "_agg"):
		return name + "(" + strings.Join(holes, ", ") + " ORDER BY id DESC)"
	case unicode.IsLetter(rune(name[0])):
		return name + "(" + strings.Join(holes, ", ") + ")"
	case len(holes) == 1:
		return name + " " + holes[0]
	}
	return holes[0] + " " + name + " " + holes[1]
}
