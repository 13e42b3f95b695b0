package state

import "github.com/streamsql/streamsql/internal/vector"

// Backlog is a queue of records, for input that an operator has put off. Each is an entry
// under its number. Only one goroutine uses it at a time.
type Backlog struct {
	table   *Table
	records *Lists[byte]
	at      *backlogSpan
}

// backlogSpan has the first number, and the one after the last.
type backlogSpan struct{ first, end int64 }

// NewBacklog adds an empty queue to the set.
func (s *Set) NewBacklog() *Backlog {
	table := s.NewTables(TableConfig{Name: "backlog", Workers: 1, Owner: func([]byte) int { return 0 }}).Share(0)
	return &Backlog{table: table, records: NewLists[byte](table.Slots()), at: NewValue(s, "backlog", backlogSpan{})}
}

// IsEmpty reports whether there is no record.
func (b *Backlog) IsEmpty() bool { return b.at.first == b.at.end }

func (b *Backlog) slot(number int64) int32 {
	key := vector.MakeBytes(1, vector.IntKeyWidth)
	key.Append(vector.AppendIntKey(nil, number))
	slots, _ := b.table.Peek(HashKeys(key), []int32{0})
	return slots[0]
}

// Append adds a record at the end.
func (b *Backlog) Append(record []byte) {
	b.records.Set(b.slot(b.at.end), record)
	b.at.end++
}

// PutBack adds a record at the front.
func (b *Backlog) PutBack(record []byte) {
	b.at.first--
	b.records.Set(b.slot(b.at.first), record)
}

// First returns the first record, which is good until the next change. It is empty if it
// could not be read, which fails the step.
func (b *Backlog) First() []byte { return b.records.Get(b.slot(b.at.first)) }

// Pop removes the first record.
func (b *Backlog) Pop() {
	b.table.Delete([]int32{b.slot(b.at.first)})
	b.at.first++
}
