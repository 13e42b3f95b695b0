package sql

import "strconv"

// rewriter turns the tokens of a query or an expression into a skeleton: text
// that TiDB's MySQL grammar reads with the structure that PostgreSQL gives the
// original.
//
// TiDB must never see what the user wrote. It would accept much of it with
// another meaning: || is OR there, # starts a comment, $1 is a column, and
// a FULL JOIN b is an inner join of a table aliased "full". So only structural
// keywords pass through. Everything else goes into a side table as a leaf, and
// the skeleton names leaf N as mN:
//
//	SELECT a + 1 AS b FROM t FULL JOIN u USING (k) WHERE p OR q LIMIT 5
//
//	SELECT m0(), m1 ^ m2 ^ m3 AS m4 FROM m5 LEFT JOIN m6 ON m7
//	WHERE m8 OR m9 OR m10 ORDER BY m11, m12(m13)
//
// Most leaves are nodes of our own tree that still lack their children, which
// the lowering finds in TiDB's tree and fills in. What MySQL has no syntax for
// travels in a carrier, a construct that it does have:
//
//	a node with children       the call mN(children)
//	any operator but AND, OR   one more operand in a chain of ^; see operator
//	an optional clause         one more item in a nearby list; see slot
//	a table with expressions   (SELECT expressions) mN
//	every kind of join         LEFT JOIN ... ON mN(condition)
type rewriter struct {
	*cursor
	skeleton []byte
	leaves   []any
	keywords []passedKeyword

	// depth counts the levels open above the present token, and height the
	// levels in the tallest finished part of the innermost one.
	depth, height int
}

// slot is the leaf of the carrier mN(e), which stores e in the field that it
// points to. LIMIT, FILTER, QUALIFY and the like travel this way.
type slot *Expr

// passedKeyword ties a place in the skeleton to the user's token, so that an
// error from TiDB can point into the script.
type passedKeyword struct {
	offset int
	token  token
}

// maxLeaves bounds a skeleton. TiDB recurses once for every term of a flat
// a OR b OR ..., and some millions of them overflow the stack.
const maxLeaves = 500_000

// write appends text to the skeleton.
func (r *rewriter) write(text string) {
	r.skeleton = append(append(r.skeleton, text...), ' ')
}

// pass writes text for the keyword t, which TiDB may find to be out of place.
func (r *rewriter) pass(t token, text string) {
	r.keywords = append(r.keywords, passedKeyword{len(r.skeleton), t})
	r.write(text)
}

// leaf adds to the side table, and writes the name of the new entry.
func (r *rewriter) leaf(leaf any) {
	if len(r.leaves) == maxLeaves {
		fail(Errorf(StatementTooComplex, "statement is too complex").At(r.pos()).
			WithDetail("A query can have about %d names, operators and constants, not counting constants in VALUES.", maxLeaves))
	}
	r.skeleton = strconv.AppendInt(append(r.skeleton, 'm'), int64(len(r.leaves)), 10)
	r.skeleton = append(r.skeleton, ' ')
	r.leaves = append(r.leaves, leaf)
}

// carry writes the call mN(...), with children writing its arguments.
func (r *rewriter) carry(leaf any, children func()) {
	r.leaf(leaf)
	r.write("(")
	children()
	r.write(")")
}

// fill rewrites an expression that belongs in field, as an item of a list.
func (r *rewriter) fill(field *Expr) {
	r.comma()
	r.carry(slot(field), r.expr)
}

// comma starts an item of a list, unless it is the first inside parentheses.
func (r *rewriter) comma() {
	if r.skeleton[len(r.skeleton)-len("( ")] != '(' {
		r.write(",")
	}
}

// list rewrites one or more items with commas between them.
func (r *rewriter) list(item func()) {
	for item(); r.accept(","); item() {
		r.write(",")
	}
}

// group rewrites a list in parentheses, and leaves the parentheses out.
func (r *rewriter) group(item func()) {
	r.expect("(")
	r.list(item)
	r.expect(")")
}

// nest runs rewrite one level down and enforces maxDepth. A flat a + b + c is
// as tall a tree as a nested one, so rewrite returns how many links it chained.
func (r *rewriter) nest(rewrite func() (links int)) {
	pos, siblings := r.pos(), r.height
	r.height = 0
	if r.depth++; r.depth > maxDepth {
		fail(tooDeep(pos))
	}
	links := rewrite()
	r.depth--
	if r.height = max(siblings, r.height+links+1); r.height > maxDepth {
		fail(tooDeep(pos))
	}
}
