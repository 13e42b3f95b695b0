package connector

import "errors"

// Transactional may be implemented by a Log that has a database's changes to one table. It has
// one partition, and fills a table with a key.
//
// Its offsets are places in the database's order of commits. Chunk.After returns the place of a
// transaction for that transaction's last record, and the empty Position for its others. A chunk
// without records tells that there is no transaction up to a later place. A transaction is held
// in memory until it is whole, and then takes effect at once.
//
// Before its first Position the source gives the first load, which takes effect as it comes. If
// that is interrupted, the next Reading has no From, and so it should start with a Truncate.
//
// A record that is rejected deletes the row with its key, which is no longer true. An
// Acknowledger is told of each write to the table, as soon as that is durable.
type Transactional interface {
	// Timeline names the order of commits. Tables on one timeline are changed together, so that a
	// transaction that has changed several is never half visible.
	Timeline() string
}

// Truncate is the weight of a Transactional source's record that deletes all rows. It needs no column.
const Truncate = -2

// ErrUnchanged is the Err of a Fault for a value that a Transactional source was not sent. The
// record before has to be a deletion, and the value is that of the row which it deletes.
var ErrUnchanged = errors.New("the value is unchanged, and was not sent")
