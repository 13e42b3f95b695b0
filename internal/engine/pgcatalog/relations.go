package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/sql"
)

// The OIDs of the tables that list each class of object.
const (
	typeClass       = 1247
	functionClass   = 1255
	relationClass   = 1259
	constraintClass = 2606
	schemaClass     = 2615
	ruleClass       = 2618
)

// The OIDs of the access methods.
const (
	heapMethod   = 2
	btreeMethod  = 403
	streamMethod = 14999
)

// sinkWrapper is the OID of the foreign data wrapper that all sinks belong to.
const sinkWrapper = 14998

var relationTables = []table{
	{oid: schemaClass, name: "pg_namespace", columns: `oid oid, nspname, nspowner oid = 10, nspacl _aclitem`,
		of: func(o *Objects) []Row {
			return each(o.Schemas, func(s Schema) Row { return Row{"oid": s.OID, "nspname": s.Name} })
		}},
	{oid: relationClass, name: "pg_class", columns: `oid oid, relname, relnamespace oid, reltype oid = 0, reloftype oid = 0, relowner oid = 10,
		relam oid, relfilenode oid = 0, reltablespace oid = 0, relpages int4 = 0, reltuples float4 = -1, relallvisible int4 = 0,
		reltoastrelid oid = 0, relhasindex bool, relisshared bool = f, relpersistence char = p, relkind char, relnatts int2,
		relchecks int2 = 0, relhasrules bool, relhastriggers bool = f, relhassubclass bool = f, relrowsecurity bool = f,
		relforcerowsecurity bool = f, relispopulated bool = t, relreplident char, relispartition bool = f, relrewrite oid = 0,
		relfrozenxid xid = 0, relminmxid xid = 0, relacl _aclitem, reloptions _text, relpartbound pg_node_tree`,
		of: func(o *Objects) []Row { return each(o.classes, (*Relation).classRow) }},
	{oid: 1249, name: "pg_attribute", columns: `attrelid oid, attname, atttypid oid, attstattarget int4 = -1, attlen int2, attnum int2,
		attndims int4, attcacheoff int4 = -1, atttypmod int4, attbyval bool, attalign char, attstorage char, attcompression char = '',
		attnotnull bool, atthasdef bool, atthasmissing bool = f, attidentity char = '', attgenerated char, attisdropped bool = f,
		attislocal bool = t, attinhcount int4 = 0, attcollation oid, attacl _aclitem, attoptions _text, attfdwoptions _text,
		attmissingval anyarray`,
		of: func(o *Objects) []Row { return eachColumn(o.classes, o.attributeRow) }},
	{oid: 2604, name: "pg_attrdef", columns: `oid oid, adrelid oid, adnum int2, adbin pg_node_tree`, of: (*Objects).defaultRows},
	{oid: 2610, name: "pg_index", columns: `indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool = t,
		indnullsnotdistinct bool = f, indisprimary bool = t, indisexclusion bool = f, indimmediate bool = t, indisclustered bool = f,
		indisvalid bool = t, indcheckxmin bool = f, indisready bool = t, indislive bool = t, indisreplident bool = f,
		indkey int2vector, indcollation oidvector, indclass oidvector, indoption int2vector, indexprs pg_node_tree, indpred pg_node_tree`,
		of: func(o *Objects) []Row { return each(o.ofKind(index), (*Relation).indexRow) }},
	{oid: constraintClass, name: "pg_constraint", columns: `oid oid, conname, connamespace oid, contype char = p, condeferrable bool = f,
		condeferred bool = f, convalidated bool = t, conrelid oid, contypid oid = 0, conindid oid, conparentid oid = 0, confrelid oid = 0,
		confupdtype char = ' ', confdeltype char = ' ', confmatchtype char = ' ', conislocal bool = t, coninhcount int4 = 0,
		connoinherit bool = t, conkey _int2, confkey _int2, conpfeqop _oid, conppeqop _oid, conffeqop _oid, confdelsetcols _int2,
		conexclop _oid, conbin pg_node_tree`,
		of: func(o *Objects) []Row { return each(o.ofKind(index), (*Relation).constraintRow) }},
	{oid: ruleClass, name: "pg_rewrite", columns: `oid oid, rulename name = _RETURN, ev_class oid, ev_type char = 1, ev_enabled char = O,
		is_instead bool = t, ev_qual pg_node_tree = <>, ev_action pg_node_tree`,
		of: func(o *Objects) []Row {
			return each(o.ofKind(View), func(r *Relation) Row {
				return choose(o.builtIn, nil, Row{"oid": r.OID + ruleOffset, "ev_class": r.OID, "ev_action": r.Query})
			})
		}},
	{oid: 2608, name: "pg_depend", columns: `classid oid, objid oid, objsubid int4 = 0, refclassid oid, refobjid oid, refobjsubid int4 = 0,
		deptype char`, of: (*Objects).dependencyRows},
	{oid: 2609, name: "pg_description", columns: `objoid oid, classoid oid, objsubid int4, description text`, of: (*Objects).commentRows},
	{oid: 2601, name: "pg_am", columns: `oid oid, amname, amhandler regproc = 0, amtype char`,
		fixed: these(
			Row{"oid": heapMethod, "amname": "heap", "amtype": "t"},
			Row{"oid": btreeMethod, "amname": "btree", "amtype": "i"},
			Row{"oid": streamMethod, "amname": "stream", "amtype": "t"})},
	{oid: 3118, name: "pg_foreign_table", columns: `ftrelid oid, ftserver oid, ftoptions _text`,
		of: func(o *Objects) []Row {
			return each(o.ofKind(Sink), func(r *Relation) Row {
				return Row{"ftrelid": r.OID, "ftserver": o.serverOf(r), "ftoptions": nonEmpty(r.Options)}
			})
		}},
	{oid: 1417, name: "pg_foreign_server", columns: `oid oid, srvname, srvowner oid = 10, srvfdw oid, srvtype text, srvversion text,
		srvacl _aclitem, srvoptions _text`,
		of: func(o *Objects) []Row {
			return each(o.ofKind(Sink), func(r *Relation) Row {
				oid := r.OID + serverOffset
				return choose(o.serverOf(r) == oid, Row{"oid": oid, "srvname": r.connector(), "srvfdw": sinkWrapper}, nil)
			})
		}},
	{oid: 2328, name: "pg_foreign_data_wrapper", columns: `oid oid, fdwname, fdwowner oid = 10, fdwhandler oid = 0, fdwvalidator oid = 0,
		fdwacl _aclitem, fdwoptions _text`, fixed: these(Row{"oid": sinkWrapper, "fdwname": "sink"})},
}

var relationViews = []table{
	{oid: 12033, name: "pg_tables", columns: `schemaname, tablename, tableowner name = streamsql, tablespace, hasindexes bool,
		hasrules bool = f, hastriggers bool = f, rowsecurity bool = f`,
		of: func(o *Objects) []Row {
			return each(o.ofKind(Table, Stream), func(r *Relation) Row {
				return Row{"schemaname": r.Schema.Name, "tablename": r.Name, "hasindexes": len(r.Key) > 0}
			})
		}},
	{oid: 12028, name: "pg_views", columns: `schemaname, viewname, viewowner name = streamsql, definition text`,
		of: func(o *Objects) []Row {
			return each(o.ofKind(View), func(r *Relation) Row {
				return Row{"schemaname": r.Schema.Name, "viewname": r.Name, "definition": nonZero(r.viewDefinition())}
			})
		}},
	// No statistics are gathered, but tools look for tables here.
	{oid: 12161, name: "pg_stat_user_tables", columns: `relid oid, schemaname, relname, seq_scan int8, seq_tup_read int8, idx_scan int8,
		idx_tup_fetch int8, n_tup_ins int8, n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8, n_live_tup int8, n_dead_tup int8,
		n_mod_since_analyze int8, n_ins_since_vacuum int8, last_vacuum timestamptz, last_autovacuum timestamptz, last_analyze timestamptz,
		last_autoanalyze timestamptz, vacuum_count int8, autovacuum_count int8, analyze_count int8, autoanalyze_count int8`,
		of: func(o *Objects) []Row {
			return each(o.ofKind(Table, Stream), func(r *Relation) Row {
				return choose(r.OID < firstUserOID, nil, Row{"relid": r.OID, "schemaname": r.Schema.Name, "relname": r.Name})
			})
		}},
	{oid: 12043, name: "pg_indexes", columns: `schemaname, tablename, indexname, tablespace, indexdef text`,
		of: func(o *Objects) []Row {
			return each(o.ofKind(index), func(ix *Relation) Row {
				return Row{
					"schemaname": ix.Schema.Name, "tablename": ix.indexed.Name, "indexname": ix.Name,
					"indexdef": ix.indexDefinition(qualify(ix.Schema, ix.indexed.Name)),
				}
			})
		}},
}

func (r *Relation) classRow() Row {
	return Row{
		"oid": r.OID, "relname": r.Name, "relnamespace": r.Schema.OID, "relnatts": len(r.Columns),
		"relkind":     [...]string{Table: "r", Stream: "r", View: "v", Sink: "f", index: "i"}[r.Kind],
		"relam":       [...]int{Table: heapMethod, Stream: streamMethod, index: btreeMethod}[r.Kind],
		"relhasindex": len(r.Key) > 0, "relhasrules": r.Kind == View,
		"relreplident": choose(r.Kind <= Stream && r.Schema != catalogSchema, "d", "n"),
		"reloptions":   choose(r.Kind == Sink, nil, nonEmpty(r.Options)),
	}
}

// eachColumn is each for the columns of relations, which it numbers from 1.
func eachColumn(relations []*Relation, row func(r *Relation, number int, c Column) Row) (rows []Row) {
	for _, r := range relations {
		for i, c := range r.Columns {
			if made := row(r, i+1, c); made != nil {
				rows = append(rows, made)
			}
		}
	}
	return rows
}

func (o *Objects) attributeRow(r *Relation, number int, c Column) Row {
	t, modifier := c.pgType(), int(pgformat.Describe(c.Type).Modifier)
	if inner := innermost(c.Type); inner.Kind == sql.StructKind {
		modifier = slices.Index(o.structs, inner)
	}
	return Row{
		"attrelid": r.OID, "attname": c.Name, "attnum": number, "atttypid": t.oid, "atttypmod": modifier, "attlen": t.size,
		"attndims": choose(t.element != nil, 1, 0), "attbyval": t.byValue(), "attalign": t.alignment(), "attstorage": t.storage(),
		"attcollation": t.collation(), "attnotnull": c.NotNull, "atthasdef": c.Expr != "", "attgenerated": choose(c.Computed, "s", ""),
	}
}

// defaultRows numbers its rows anew each time. Nothing refers to them.
func (o *Objects) defaultRows() []Row {
	oid := firstUserOID
	return eachColumn(o.Relations, func(r *Relation, number int, c Column) Row {
		if c.Expr == "" {
			return nil
		}
		oid += oidsPerObject
		return Row{"oid": oid - 1, "adrelid": r.OID, "adnum": number, "adbin": c.Expr}
	})
}

// keyNumbers returns the numbers that an index's columns have in its table.
func (r *Relation) keyNumbers() (numbers []int) {
	for _, i := range r.indexed.Key {
		numbers = append(numbers, i+1)
	}
	return numbers
}

func (r *Relation) indexRow() Row {
	n := len(r.Columns)
	collations := make([]uint32, n)
	for i, c := range r.Columns {
		collations[i] = c.pgType().collation()
	}
	return Row{
		"indexrelid": r.OID, "indrelid": r.indexed.OID, "indnatts": n, "indnkeyatts": n, "indkey": r.keyNumbers(),
		"indcollation": collations, "indclass": make([]uint32, n), "indoption": make([]int, n),
	}
}

func (r *Relation) constraintRow() Row {
	return Row{
		"oid": r.indexed.OID + constraintOffset, "conname": r.Name, "connamespace": r.Schema.OID,
		"conrelid": r.indexed.OID, "conindid": r.OID, "conkey": r.keyNumbers(),
	}
}

func (r *Relation) connector() string {
	for _, option := range r.Options {
		if name, ok := strings.CutPrefix(option, "connector="); ok {
			return name
		}
	}
	return ""
}

// serverOf returns the OID of a sink's connector, which it has from the first sink to use it.
func (o *Objects) serverOf(sink *Relation) uint32 {
	first := slices.IndexFunc(o.Relations, func(r *Relation) bool { return r.Kind == Sink && r.connector() == sink.connector() })
	return o.Relations[first].OID + serverOffset
}

// classOf returns the table that lists an object that is a relation, a function or a schema.
func (o *Objects) classOf(oid uint32) uint32 {
	switch {
	case o.classByOID[oid] != nil:
		return relationClass
	case o.funcByOID[oid] != nil:
		return functionClass
	}
	return schemaClass
}

func (o *Objects) dependencyRows() (rows []Row) {
	if o.builtIn {
		return nil
	}
	add := func(class, oid uint32, kind string, onClass, on uint32) {
		rows = append(rows, Row{"classid": class, "objid": oid, "deptype": kind, "refclassid": onClass, "refobjid": on})
	}
	needs := func(class, oid uint32, needed []uint32) {
		for _, on := range needed {
			add(class, oid, "n", o.classOf(on), on)
		}
	}
	for _, r := range o.Relations {
		add(relationClass, r.OID, "n", schemaClass, r.Schema.OID)
		if r.Kind == View {
			add(ruleClass, r.OID+ruleOffset, "i", relationClass, r.OID)
			needs(ruleClass, r.OID+ruleOffset, r.Needs)
		} else {
			needs(relationClass, r.OID, r.Needs)
		}
		if len(r.Key) > 0 {
			add(constraintClass, r.OID+constraintOffset, "a", relationClass, r.OID)
			add(relationClass, r.OID+indexOffset, "i", constraintClass, r.OID+constraintOffset)
		}
	}
	for _, f := range o.Functions {
		add(functionClass, f.OID, "n", schemaClass, f.Schema.OID)
		needs(functionClass, f.OID, f.Needs)
	}
	return rows
}

func (o *Objects) commentRows() []Row {
	subjects := slices.SortedFunc(maps.Keys(o.Comments), func(a, b Subject) int {
		return cmp.Or(cmp.Compare(a.OID, b.OID), cmp.Compare(a.Column, b.Column))
	})
	return each(subjects, func(s Subject) Row {
		return Row{"objoid": s.OID, "classoid": o.classOf(s.OID), "objsubid": s.Column, "description": o.Comments[s]}
	})
}
