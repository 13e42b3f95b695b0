// Package pgformat knows how PostgreSQL numbers types and writes their values: in text, in
// binary, and in the formats of COPY.
package pgformat

import (
	"cmp"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/sql"
)

// TypeInfo is a type as pg_type lists it.
type TypeInfo struct {
	Type          sql.Type
	Name          string
	OID, ArrayOID uint32
	// Size is the length of a value in bytes, or negative if that varies.
	Size int16
}

// Types lists the types that are not arrays.
var Types = []TypeInfo{
	{sql.Boolean.Type(), "bool", pgtype.BoolOID, pgtype.BoolArrayOID, 1},
	{sql.SmallInt.Type(), "int2", pgtype.Int2OID, pgtype.Int2ArrayOID, 2},
	{sql.Int.Type(), "int4", pgtype.Int4OID, pgtype.Int4ArrayOID, 4},
	{sql.BigInt.Type(), "int8", pgtype.Int8OID, pgtype.Int8ArrayOID, 8},
	{sql.Numeric.Type(), "numeric", pgtype.NumericOID, pgtype.NumericArrayOID, -1},
	{sql.Real.Type(), "float4", pgtype.Float4OID, pgtype.Float4ArrayOID, 4},
	{sql.Double.Type(), "float8", pgtype.Float8OID, pgtype.Float8ArrayOID, 8},
	{sql.Text.Type(), "text", pgtype.TextOID, pgtype.TextArrayOID, -1},
	{sql.Text.Type(), "varchar", pgtype.VarcharOID, pgtype.VarcharArrayOID, -1},
	{sql.Bytea.Type(), "bytea", pgtype.ByteaOID, pgtype.ByteaArrayOID, -1},
	{sql.UUID.Type(), "uuid", pgtype.UUIDOID, pgtype.UUIDArrayOID, 16},
	{sql.Date.Type(), "date", pgtype.DateOID, pgtype.DateArrayOID, 4},
	{sql.Time.Type(), "time", pgtype.TimeOID, pgtype.TimeArrayOID, 8},
	{sql.Timestamp.Type(), "timestamp", pgtype.TimestampOID, pgtype.TimestampArrayOID, 8},
	{sql.TimestampTZ.Type(), "timestamptz", pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, 8},
	{sql.Interval.Type(), "interval", pgtype.IntervalOID, pgtype.IntervalArrayOID, 16},
	{sql.JSON.Type(), "json", pgtype.JSONOID, pgtype.JSONArrayOID, -1},
	{sql.JSONB.Type(), "jsonb", pgtype.JSONBOID, pgtype.JSONBArrayOID, -1},
	{sql.StructKind.Type(), "record", pgtype.RecordOID, pgtype.RecordArrayOID, -1},

	{sql.OID.Type(), "oid", 26, 1028, 4},
	{sql.XID.Type(), "xid", 28, 1011, 4},
	{sql.Identifier.Type(), "name", 19, 1003, 64},
	{sql.InternalChar.Type(), "char", 18, 1002, 1},
	{sql.Bpchar.Type(), "bpchar", 1042, 1014, -1},
	{sql.NodeTree.Type(), "pg_node_tree", 194, 0, -1},
	{sql.ACLItem.Type(), "aclitem", 1033, 1034, 12},
	{sql.Void.Type(), "void", 2278, 0, 4},
	{sql.Int2Vector.Type(), "int2vector", 22, 1006, -1},
	{sql.OIDVector.Type(), "oidvector", 30, 1013, -1},
	{sql.RegClass.Type(), "regclass", 2205, 2210, 4},
	{sql.RegType.Type(), "regtype", 2206, 2211, 4},
	{sql.RegProc.Type(), "regproc", 24, 1008, 4},
	{sql.RegProcedure.Type(), "regprocedure", 2202, 2207, 4},
	{sql.RegOperator.Type(), "regoperator", 2204, 2209, 4},
	{sql.RegNamespace.Type(), "regnamespace", 4089, 4090, 4},
	{sql.RegRole.Type(), "regrole", 4096, 4097, 4},
	{sql.RegConfig.Type(), "regconfig", 3734, 3735, 4},
}

// Description is what a client is told of a column's type.
type Description struct {
	OID      uint32
	Size     int16
	Modifier int32
}

// modifierOffset is what PostgreSQL adds to the modifiers of types whose values vary in length.
const modifierOffset = 4

// Describe returns the description of a type. An array of arrays is described as PostgreSQL
// describes an array of several dimensions, and a literal of unknown type as text.
func Describe(t sql.Type) Description {
	leaf, dimensions := leafOf(t)
	info := infoOf(leaf)
	if dimensions > 0 {
		return Description{cmp.Or(info.ArrayOID, pgtype.TextArrayOID), -1, modifierOf(leaf)}
	}
	return Description{info.OID, info.Size, modifierOf(leaf)}
}

// leafOf returns what an array of any depth holds, and that depth. An oidvector or an
// int2vector counts as one value.
func leafOf(t sql.Type) (_ sql.Type, dimensions int) {
	for ; t.Kind == sql.ArrayKind && !t.IsVector(); t = t.Element() {
		dimensions++
	}
	return t, dimensions
}

func infoOf(t sql.Type) *TypeInfo {
	kind, varchar := cmp.Or(t.Kind, sql.Text), t.Length > 0 && t.Flavor == sql.Plain
	if t.Flavor == sql.Varchar {
		t.Flavor, varchar = sql.Plain, true
	}
	for i := range Types {
		if info := &Types[i]; info.Type.Kind == kind && info.Type.Flavor == t.Flavor && varchar == (info.OID == pgtype.VarcharOID) {
			return info
		}
	}
	panic("pgformat: no OID for type " + t.String())
}

func modifierOf(t sql.Type) int32 {
	switch {
	case t.Kind == sql.Numeric && t.Precision > 0:
		return int32(t.Precision<<16|t.Scale) + modifierOffset
	case t.Length > 0:
		return int32(t.Length) + modifierOffset
	case t.DroppedDigits > 0:
		return int32(6 - t.DroppedDigits)
	}
	return -1
}

// TypeOf returns the type that an OID stands for. That of 0 is unknown, and so is that of a
// record, whose fields have to follow from its place.
func TypeOf(oid uint32) (sql.Type, error) {
	switch oid {
	case 0, pgtype.UnknownOID, pgtype.RecordOID, pgtype.RecordArrayOID:
		return sql.Type{}, nil
	case pgtype.TimetzOID: // which pgtype's map lacks
		return sql.Type{}, sql.Unsupported(0, "type timetz")
	}
	for _, info := range Types {
		switch oid {
		case info.OID:
			return info.Type, nil
		case info.ArrayOID:
			return sql.ArrayOf(info.Type), nil
		}
	}
	if known, ok := pgtype.NewMap().TypeForOID(oid); ok {
		return sql.Type{}, sql.Unsupported(0, "type "+known.Name)
	}
	return sql.Type{}, sql.Errorf(sql.UndefinedObject, "type with OID %d does not exist", oid)
}
