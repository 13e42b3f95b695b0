package planner

import "github.com/streamsql/streamsql/sql"

// The limits on a statement's size. docs/limits.md lists them for users.
const (
	// Subqueries, joins and windows stack operators, and planning is cubic in the height of a stack.
	maxQueries, maxJoins, maxWindows = 200, 250, 250
	// maxColumns also bounds each list of keys, since every key is compared with the others.
	maxColumns = 1600
	// maxSetKeys bounds the keys of all grouping sets together.
	maxSetKeys = 100_000
)

// statementSize counts what a statement has had so far.
type statementSize struct{ queries, joins, windows int }

func (b *binder) sizeSoFar() *statementSize {
	if b.size == nil {
		b.size = &statementSize{}
	}
	return b.size
}

// addTo adds to one of the counts of a statementSize.
func addTo(count *int, n, limit int, what string, pos sql.Pos) error {
	if *count += n; *count > limit {
		return sql.Errorf(sql.StatementTooComplex, "statement has more than %d %s", limit, what).At(pos)
	}
	return nil
}

func tooManyKeys(clause string, pos sql.Pos) error {
	return sql.Errorf(sql.TooManyColumns, "%s can have at most %d keys", clause, maxColumns).At(pos)
}
