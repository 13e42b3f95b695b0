package unnest

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// backlog is a queue of batches, each stored under its number.
type backlog struct {
	types   []sql.Type
	table   *state.Table
	batches *state.Lists[byte]
	at      *position
}

// position is stored.
type position struct {
	head, tail int64
	// cursor is how much of the first batch's output has been given.
	cursor cursor
}

func newBacklog(set *state.Set, types []sql.Type) *backlog {
	table := set.NewTables(state.TableConfig{Name: "backlog", Workers: 1, Owner: func([]byte) int { return 0 }}).Share(0)
	return &backlog{types: types, table: table, batches: state.NewLists[byte](table.Slots()), at: state.NewValue(set, "backlog", position{})}
}

func (q *backlog) isEmpty() bool { return q.at.head == q.at.tail }

func (q *backlog) slot(number int64) int32 {
	key := vector.MakeBytes(1, 0)
	key.Append(vector.AppendIntKey(nil, number))
	slots, _ := q.table.Peek(state.HashKeys(key), []int32{0})
	return slots[0]
}

func (q *backlog) push(b *vector.Batch) {
	q.batches.Set(q.slot(q.at.tail), b.AppendStored(nil))
	q.at.tail++
}

func (q *backlog) first() *vector.Batch {
	d := wire.NewDecoder(q.batches.Get(q.slot(q.at.head)))
	b := vector.ReadStored(&d, q.types)
	if err := d.End(); err != nil {
		panic(err)
	}
	return b
}

func (q *backlog) pop() {
	q.table.Delete([]int32{q.slot(q.at.head)})
	q.at.head++
}
