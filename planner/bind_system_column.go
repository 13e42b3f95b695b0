package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// withTableOID notes the TableOID of n, whose columns s has, if that is a relation.
func (s *scope) withTableOID(n Node) *scope {
	if scan, ok := n.(*Scan); ok {
		for i := range s.columns {
			s.columns[i].tableOID = scan.Relation.TableOID
		}
	}
	return s
}

// tableOID binds tableoid, by which clients join a table of the catalog with pg_description. It
// returns nil unless the reference is to that of one table, which no outer join can leave out.
func (s *scope) tableOID(ref *sql.ColumnRef) *expr.Expr {
	if ref.Parts[len(ref.Parts)-1] != "tableoid" {
		return nil
	}
	var found *scopeColumn
	for _, c := range s.columns {
		if table := tableOf(ref.Parts[:len(ref.Parts)-1]); c.tableOID == 0 || table != "" && c.table != table {
			continue
		}
		if c.optional || found != nil && found.table != c.table {
			return nil
		}
		found = &c
	}
	if found == nil {
		return nil
	}
	return expr.Constant(vector.Of(sql.OID.Type(), []int64{int64(found.tableOID)}, nil))
}
