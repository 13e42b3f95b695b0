package unnest

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// backlog is a queue of batches.
type backlog struct {
	*state.Backlog
	types []sql.Type
	// cursor is how much of the first batch's output has been given.
	cursor *cursor
}

func newBacklog(set *state.Set, types []sql.Type) *backlog {
	return &backlog{set.NewBacklog(), types, state.NewValue(set, "cursor", cursor{})}
}

func (q *backlog) push(b *vector.Batch) { q.Append(b.AppendStored(nil)) }

func (q *backlog) first() *vector.Batch {
	d := wire.NewDecoder(q.First())
	b := vector.ReadStored(&d, q.types)
	if err := d.End(); err != nil {
		panic(err)
	}
	return b
}
