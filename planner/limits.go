package planner

import "github.com/streamsql/streamsql/sql"

// The limits on a statement's size. docs/limits.md lists them for users. They do not hold for what is
// stored, which has to open whatever a later release refuses.
const (
	// Subqueries, joins and windows stack operators, and planning is cubic in the height of a stack.
	maxQueries, maxJoins, maxWindows = 200, 250, 250
	// maxColumns also bounds each list of keys, since every key is compared with the others.
	maxColumns = 1600
	// maxSetKeys bounds the keys of all grouping sets together.
	maxSetKeys = 100_000
	// Each join copies the columns of those below it, and each aggregate is compared with the others.
	maxJoinedColumns, maxAggregates = 10_000, 5000
)

// statementSize counts what a statement has had so far.
type statementSize struct{ queries, joins, windows, aggregates int }

func (b *binder) sizeSoFar() *statementSize {
	if b.size == nil {
		b.size = &statementSize{}
	}
	return b.size
}

// addTo adds to one of the counts of a statementSize.
func (b *binder) addTo(count *int, limit int, what string, pos sql.Pos) error {
	*count++
	return b.checkCount(*count, limit, what, pos)
}

func (b *binder) checkCount(count, limit int, what string, pos sql.Pos) error {
	if count > limit && !b.Rebuilding {
		return sql.Errorf(sql.StatementTooComplex, "statement has more than %d %s", limit, what).At(pos)
	}
	return nil
}

func (b *binder) checkKeys(keys int, clause string, pos sql.Pos) error {
	if keys > maxColumns && !b.Rebuilding {
		return sql.Errorf(sql.TooManyColumns, "%s can have at most %d keys", clause, maxColumns).At(pos)
	}
	return nil
}
