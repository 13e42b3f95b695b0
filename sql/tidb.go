package sql

import (
	"fmt"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"

	// TiDB's parser needs a driver to build literals. The smallest will do, as
	// the user's literals never reach it.
	_ "github.com/pingcap/tidb/pkg/parser/test_driver"
)

// A TiDB parser holds state, and takes longer to make than a short query takes
// to parse.
var tidbParsers = sync.Pool{New: func() any { return parser.New() }}

// parseQuery reads a query: it rewrites the tokens, has TiDB parse the skeleton,
// and lowers the result.
func (c *cursor) parseQuery() *Query {
	r := rewriter{cursor: c}
	r.query()
	return lowering{c, r.leaves}.query(r.parseSkeleton())
}

// parseExpr reads an expression, as the one item of a SELECT.
func (c *cursor) parseExpr() Expr {
	r := rewriter{cursor: c}
	r.write("SELECT")
	r.expr()
	return lowering{c, r.leaves}.expr(r.parseSkeleton().(*ast.SelectStmt).Fields.Fields[0].Expr)
}

func (r *rewriter) parseSkeleton() ast.Node {
	p := tidbParsers.Get().(*parser.Parser)
	statement, err := p.ParseOneStmt(string(r.skeleton), "", "")
	tidbParsers.Put(p)
	if err != nil {
		fail(r.translate(err))
	}
	return statement
}

// translate turns TiDB's complaint about the skeleton, which would mean nothing
// to the user, into one about the script. TiDB reports the column at which the
// offending token ends.
func (r *rewriter) translate(err error) *Error {
	var column int
	if _, scanErr := fmt.Sscanf(err.Error(), "line 1 column %d", &column); scanErr == nil {
		for i := len(r.keywords) - 1; i >= 0; i-- {
			if k := r.keywords[i]; k.offset < column {
				return r.syntaxErrorAt(k.token)
			}
		}
	}
	return Errorf(InternalError, "internal error in the parser: %v", err)
}
