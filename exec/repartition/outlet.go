package repartition

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
)

const (
	// messageBytes is about how large a message is, unless a single row is larger.
	messageBytes = 256 << 10
	// maxRecordBytes leaves room for headers in the megabyte that Kafka takes by default.
	maxRecordBytes = 768 << 10
)

// Outlet makes the records that one sender has for one receiver.
type Outlet struct {
	codec *Codec
	send  func(record []byte)
	// next is the record that is being filled. It has the step and progress of the last commit.
	next record
	// committed says that there has been one.
	committed bool
}

// NewOutlet returns one that gives its records to send.
func NewOutlet(c *Codec, sender int, send func(record []byte)) *Outlet {
	return &Outlet{codec: c, send: send, next: record{sender: sender}}
}

// Begin comes before each commit.
func (o *Outlet) Begin(a Attempt) { o.next.attempt = a }

// Write adds the rows of a dense batch to the commit.
func (o *Outlet) Write(b *vector.Batch) {
	o.inPieces(b, func(piece *vector.Batch) []byte { return o.codec.Append(o.next.messages, piece) })
}

func (o *Outlet) writePartials(keys, states vector.Bytes) {
	b := vector.NewBatch([]*vector.Vector{vector.OfBytes(partialTypes[0], keys, nil), vector.OfBytes(partialTypes[1], states, nil)}, keys.Len())
	o.inPieces(b, func(piece *vector.Batch) []byte {
		return o.codec.append(o.next.messages, isPartial, piece.Columns, piece.Len)
	})
}

func (o *Outlet) inPieces(b *vector.Batch, add func(*vector.Batch) []byte) {
	rows := max(1, b.Len/(1+b.Size()/messageBytes))
	for from := 0; from < b.Len; from += rows {
		if o.next.messages = add(b.Slice(from, min(b.Len, from+rows))); len(o.next.messages) >= maxRecordBytes-messageBytes {
			o.flush(false)
		}
	}
}

// Commit ends the commit. One that would tell the receiver nothing has no record.
func (o *Outlet) Commit(step uint64, p operator.Progress) {
	r := &o.next
	if o.committed && r.part == 0 && len(r.messages) == 0 && p.Equal(r.progress) {
		return
	}
	r.step, r.previous, r.progress, o.committed = step, r.step, p, true
	o.flush(true)
	r.part = 0
}

func (o *Outlet) flush(last bool) {
	r, all := &o.next, o.next.messages
	for rest, more := all, true; more; r.part++ {
		n := min(len(rest), maxRecordBytes)
		r.messages, rest, more = rest[:n], rest[n:], n < len(rest)
		r.continued, r.last = more, last && !more
		o.send(r.encode())
	}
	// Many outlets take turns, and should not each keep the room of their largest commit.
	if r.messages = nil; cap(all) <= messageBytes/4 {
		r.messages = all[:0]
	}
}
