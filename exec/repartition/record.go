// Package repartition carries a plan's rows from the tasks of one stage to those of the next,
// through a log that may repeat records and has no transactions.
//
// A sender's commit reaches each receiver as one or more records, the last of which has the
// commit's step and the sender's progress. The receiver holds the others back until then, and drops
// a commit whose step it has had. That is exact on two conditions, which a sink's outbox meets:
//
//   - A commit is in the log, for all receivers, before the next one is begun.
//   - A commit that is tried again, by any process, ends at the same step and adds up to the same.
//
// It is a stage of the engine, not a supported API.
package repartition

import (
	"cmp"
	"fmt"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/wire"
)

// Attempt tells the tries of a sender's commits apart. It grows from one to the next, also when
// another process takes the sender over.
type Attempt struct{ Epoch, Number int64 }

func (a Attempt) compare(b Attempt) int {
	return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Number, b.Number))
}

// record is a part of a commit. It is stored as wire fields in this order, after a version.
type record struct {
	sender  int
	attempt Attempt
	part    int
	// continued says that its last message goes on in the next part.
	continued, last bool
	// These only the last part has. Previous is the step of the receiver's commit before, or 0 if
	// that is unknown.
	step, previous uint64
	progress       operator.Progress

	messages []byte
}

const recordVersion = 1

func (r *record) encode() []byte {
	b := wire.AppendInt(wire.AppendInt(make([]byte, 0, 64+len(r.messages)), recordVersion), r.sender)
	b = wire.AppendInt(wire.AppendInt(wire.AppendInt(b, r.attempt.Epoch), r.attempt.Number), r.part)
	if b = wire.AppendBool(wire.AppendBool(b, r.continued), r.last); r.last {
		b = r.progress.Append(wire.AppendInt(wire.AppendInt(b, r.step), r.previous))
	}
	return append(b, r.messages...)
}

func decodeRecord(encoded []byte) (r record, _ error) {
	d := wire.NewDecoder(encoded)
	if version := d.Int(); version != recordVersion {
		return r, fmt.Errorf("%w: that of an exchange has version %d, and this build reads %d", wire.ErrMalformed, version, recordVersion)
	}
	r = record{sender: int(d.Int()), attempt: Attempt{d.Int(), d.Int()}, part: int(d.Int()), continued: d.Bool(), last: d.Bool()}
	if r.last {
		r.step, r.previous, r.progress = uint64(d.Int()), uint64(d.Int()), operator.ReadProgress(&d)
	}
	r.messages = d.Rest()
	return r, d.Err()
}
