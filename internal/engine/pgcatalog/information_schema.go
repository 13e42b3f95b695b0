package pgcatalog

import (
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// Runs of columns that several views of information_schema have.
const (
	tableName      = `table_catalog name = streamsql, table_schema, table_name`
	constraintName = `constraint_catalog name = streamsql, constraint_schema, constraint_name`
	specificName   = `specific_catalog name = streamsql, specific_schema, specific_name`
	typeAndLength  = `data_type varchar, character_maximum_length int4, character_octet_length int4`
	characterSet   = `character_set_catalog, character_set_schema, character_set_name, collation_catalog, collation_schema, collation_name`
	precisions     = `numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
		interval_type varchar, interval_precision int4`
	underlyingType = `udt_catalog name = streamsql, udt_schema name = pg_catalog, udt_name`
	scopeAndPlace  = `scope_catalog, scope_schema, scope_name, maximum_cardinality int4, dtd_identifier`
)

func join(columns ...string) string { return strings.Join(columns, ", ") }

var standardRelationViews = []table{
	{oid: 13227, name: "information_schema_catalog_name", columns: `catalog_name`, fixed: these(Row{"catalog_name": DatabaseName})},
	{oid: 13250, name: "character_sets", columns: `character_set_catalog, character_set_schema, character_set_name,
		character_repertoire name = UCS, form_of_use name = UTF8, default_collate_catalog name = streamsql,
		default_collate_schema name = pg_catalog, default_collate_name name = C`, fixed: these(Row{"character_set_name": "UTF8"})},
	{oid: 13382, name: "schemata", columns: `catalog_name name = streamsql, schema_name, schema_owner name = streamsql,
		default_character_set_catalog, default_character_set_schema, default_character_set_name, sql_path varchar`,
		of: func(o *Objects) []Row {
			return each(o.Schemas, func(s Schema) Row { return Row{"schema_name": s.Name} })
		}},
	{oid: 13425, name: "tables", columns: join(tableName, `table_type varchar, self_referencing_column_name, reference_generation varchar,
		user_defined_type_catalog, user_defined_type_schema, user_defined_type_name, is_insertable_into varchar, is_typed varchar = NO,
		commit_action varchar`),
		of: func(o *Objects) []Row {
			return each(o.readable(), func(r *Relation) Row {
				return r.named().with(Row{"table_type": choose(r.Kind == View, "VIEW", "BASE TABLE"), "is_insertable_into": yesOrNo(!r.ReadOnly)})
			})
		}},
	{oid: 13295, name: "columns", columns: join(tableName, `column_name, ordinal_position int4, column_default varchar, is_nullable varchar`,
		typeAndLength, precisions, characterSet, `domain_catalog, domain_schema, domain_name`, underlyingType, scopeAndPlace,
		`is_self_referencing varchar = NO, is_identity varchar = NO, identity_generation varchar, identity_start varchar,
		identity_increment varchar, identity_maximum varchar, identity_minimum varchar, identity_cycle varchar = NO,
		is_generated varchar, generation_expression varchar, is_updatable varchar`),
		of: func(o *Objects) []Row { return eachColumn(o.readable(), standardColumnRow) }},
	{oid: 13493, name: "element_types", columns: join(`object_catalog name = streamsql, object_schema, object_name,
		object_type varchar = TABLE, collection_type_identifier`, typeAndLength, characterSet, precisions, `domain_default varchar`,
		underlyingType, scopeAndPlace),
		of: func(o *Objects) []Row { return eachColumn(o.readable(), elementRow) }},
	{oid: 13483, name: "views", columns: join(tableName, `view_definition varchar, check_option varchar = NONE, is_updatable varchar = NO,
		is_insertable_into varchar = NO, is_trigger_updatable varchar = NO, is_trigger_deletable varchar = NO,
		is_trigger_insertable_into varchar = NO`),
		of: func(o *Objects) []Row {
			return each(o.ofKind(View), func(r *Relation) Row { return r.named().with(Row{"view_definition": nonZero(r.viewDefinition())}) })
		}},
	{oid: 13478, name: "view_table_usage", columns: join(`view_catalog name = streamsql, view_schema, view_name`, tableName),
		of: (*Objects).viewUsageRows},
	{oid: 13411, name: "table_constraints", columns: join(constraintName, tableName, `constraint_type varchar = PRIMARY KEY,
		is_deferrable varchar = NO, initially_deferred varchar = NO, enforced varchar = YES, nulls_distinct varchar`),
		of: func(o *Objects) []Row { return each(o.ofKind(index), (*Relation).constraintNamed) }},
	{oid: 13305, name: "constraint_table_usage", columns: join(tableName, constraintName),
		of: func(o *Objects) []Row { return each(o.ofKind(index), (*Relation).constraintNamed) }},
	{oid: 13329, name: "key_column_usage", columns: join(constraintName, tableName, `column_name, ordinal_position int4,
		position_in_unique_constraint int4`),
		of: func(o *Objects) []Row {
			return eachColumn(o.ofKind(index), func(ix *Relation, number int, c Column) Row {
				return ix.constraintNamed().with(Row{"column_name": c.Name, "ordinal_position": number})
			})
		}},
	{oid: 13300, name: "constraint_column_usage", columns: join(tableName, `column_name`, constraintName),
		of: func(o *Objects) []Row {
			return eachColumn(o.ofKind(index), func(ix *Relation, _ int, c Column) Row {
				return ix.constraintNamed().with(Row{"column_name": c.Name})
			})
		}},
	{oid: 13416, name: "table_privileges", columns: grantColumns, live: (*Database).grantRows},
	{oid: 13421, name: "role_table_grants", columns: grantColumns, live: (*Database).grantRows},
}

const grantColumns = `grantor name = streamsql, grantee, ` + tableName + `, privilege_type varchar, is_grantable varchar = NO,
	with_hierarchy varchar = NO`

var standardRoutineViews = []table{
	{oid: 13377, name: "routines", columns: join(specificName, `routine_catalog name = streamsql, routine_schema, routine_name,
		routine_type varchar, module_catalog, module_schema, module_name, udt_catalog, udt_schema, udt_name`, typeAndLength, characterSet,
		precisions, `type_udt_catalog name = streamsql, type_udt_schema name = pg_catalog, type_udt_name`, scopeAndPlace,
		`routine_body varchar, routine_definition varchar, external_name varchar, external_language varchar,
		parameter_style varchar = GENERAL, is_deterministic varchar = NO, sql_data_access varchar = READS, is_null_call varchar,
		sql_path varchar, schema_level_routine varchar = YES, max_dynamic_result_sets int4 = 0, is_user_defined_cast varchar,
		is_implicitly_invocable varchar, security_type varchar = INVOKER, to_sql_specific_catalog, to_sql_specific_schema,
		to_sql_specific_name, as_locator varchar = NO, created timestamptz, last_altered timestamptz, new_savepoint_level varchar,
		is_udt_dependent varchar = NO, result_cast_from_data_type varchar, result_cast_as_locator varchar,
		result_cast_char_max_length int4, result_cast_char_octet_length int4, result_cast_char_set_catalog,
		result_cast_char_set_schema, result_cast_char_set_name, result_cast_collation_catalog, result_cast_collation_schema,
		result_cast_collation_name, result_cast_numeric_precision int4, result_cast_numeric_precision_radix int4,
		result_cast_numeric_scale int4, result_cast_datetime_precision int4, result_cast_interval_type varchar,
		result_cast_interval_precision int4, result_cast_type_udt_catalog, result_cast_type_udt_schema, result_cast_type_udt_name,
		result_cast_scope_catalog, result_cast_scope_schema, result_cast_scope_name, result_cast_maximum_cardinality int4,
		result_cast_dtd_identifier`),
		of: func(o *Objects) []Row { return each(o.Functions, (*Function).routineRow) }},
	{oid: 13334, name: "parameters", columns: join(specificName, `ordinal_position int4, parameter_mode varchar = IN, is_result varchar = NO,
		as_locator varchar = NO, parameter_name`, typeAndLength, characterSet, precisions, underlyingType, scopeAndPlace,
		`parameter_default varchar`), of: (*Objects).parameterRows},
}

// readable returns the relations that information_schema lists. Tools take those for what they
// can select from, so sinks are not among them.
func (o *Objects) readable() []*Relation { return o.ofKind(Table, Stream, View) }

func yesOrNo(b bool) string { return choose(b, "YES", "NO") }

func (r *Relation) named() Row { return Row{"table_schema": r.Schema.Name, "table_name": r.Name} }

// constraintNamed returns the names of an index's constraint and table.
func (r *Relation) constraintNamed() Row {
	return r.indexed.named().with(Row{"constraint_schema": r.Schema.Name, "constraint_name": r.Name})
}

func (t *pgType) standardName() string { return choose(t.category == "A", "ARRAY", t.String()) }

func standardColumnRow(r *Relation, number int, c Column) Row {
	t := c.pgType()
	return r.named().with(limitsOf(t, c.Type)).with(Row{
		"column_name": c.Name, "ordinal_position": number, "dtd_identifier": strconv.Itoa(number), "is_nullable": yesOrNo(!c.NotNull),
		"data_type": t.standardName(), "udt_name": t.name, "is_generated": choose(c.Computed, "ALWAYS", "NEVER"),
		"is_updatable": yesOrNo(r.Kind == Table && !r.ReadOnly), choose(c.Computed, "generation_expression", "column_default"): nonZero(c.Expr),
	})
}

// limitsOf returns the length or the precision of a type, if it has one.
func limitsOf(listed *pgType, t sql.Type) Row {
	const bytesPerCharacter, longestText = 4, 1 << 30
	switch name := listed.name; {
	case t.Length > 0:
		return Row{"character_maximum_length": t.Length, "character_octet_length": min(t.Length*bytesPerCharacter, longestText)}
	case name == "text", name == "varchar":
		return Row{"character_octet_length": longestText}
	case name == "int2", name == "int4", name == "int8":
		return Row{"numeric_precision": 8 * listed.size, "numeric_precision_radix": 2, "numeric_scale": 0}
	case t.Kind.IsFloat():
		return Row{"numeric_precision": choose(t.Kind == sql.Real, 24, 53), "numeric_precision_radix": 2}
	case t.Kind == sql.Numeric && t.Precision > 0:
		return Row{"numeric_precision": t.Precision, "numeric_precision_radix": 10, "numeric_scale": t.Scale}
	case t.Kind == sql.Numeric:
		return Row{"numeric_precision_radix": 10}
	case t.Kind == sql.Date:
		return Row{"datetime_precision": 0}
	case t.Kind == sql.Time, t.Kind.IsTimestamp(), t.Kind == sql.Interval:
		return Row{"datetime_precision": 6 - t.DroppedDigits}
	}
	return nil
}

func elementRow(r *Relation, number int, c Column) Row {
	t, place := c.pgType().element, strconv.Itoa(number)
	if t == nil {
		return nil
	}
	return Row{
		"object_schema": r.Schema.Name, "object_name": r.Name, "collection_type_identifier": place, "dtd_identifier": "a" + place,
		"data_type": t.String(), "udt_name": t.name,
	}
}

func (o *Objects) viewUsageRows() (rows []Row) {
	for _, view := range o.ofKind(View) {
		for _, oid := range view.Needs {
			if r := o.classByOID[oid]; r != nil {
				rows = append(rows, r.named().with(Row{"view_schema": view.Schema.Name, "view_name": view.Name}))
			}
		}
	}
	return rows
}

// grantRows lists what the session's own role may do.
func (db *Database) grantRows() (rows []Row) {
	role, _ := db.roleNamed(db.state().User)
	for _, o := range db.parts() {
		for _, r := range o.readable() {
			for _, privilege := range []string{"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE"} {
				if role.mayUse(r, privilege) {
					rows = append(rows, r.named().with(Row{"grantee": role.Name, "privilege_type": privilege}))
				}
			}
		}
	}
	return rows
}

func (f *Function) named() Row {
	return Row{"specific_schema": f.Schema.Name, "specific_name": f.Name + "_" + strconv.Itoa(int(f.OID))}
}

func (f *Function) routineRow() Row {
	t := f.Result.pgType()
	return f.named().with(Row{
		"routine_schema": f.Schema.Name, "routine_name": f.Name, "routine_type": choose[any](f.Aggregate || f.window, nil, "FUNCTION"),
		"data_type": t.standardName(), "type_udt_name": t.name, "dtd_identifier": "0", "is_null_call": yesOrNo(f.Strict),
		"routine_body": choose(f.Language == SQL, "SQL", "EXTERNAL"), "routine_definition": f.source(),
		"external_language": strings.ToUpper(f.Language.String()),
	})
}

func (o *Objects) parameterRows() (rows []Row) {
	for _, f := range o.Functions {
		for i, p := range f.Params {
			rows = append(rows, f.named().with(Row{
				"ordinal_position": i + 1, "dtd_identifier": strconv.Itoa(i + 1), "parameter_name": nonZero(p.Name),
				"data_type": p.pgType().standardName(), "udt_name": p.pgType().name, "parameter_default": nonZero(p.Expr),
			}))
		}
	}
	return rows
}
