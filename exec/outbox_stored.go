package exec

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// A stored output is under the number of outputs before it, in eight big-endian bytes.
// It is its step, whether it is a snapshot and partial, the rows and bytes of all outputs
// up to and with it, its batches, and its progress if it has any.

func (out Output) encode() []byte {
	record := wire.AppendBool(wire.AppendBool(wire.AppendInt(nil, out.Step), out.Snapshot), out.Partial)
	record = appendBatches(wire.AppendInt(wire.AppendInt(record, out.through.Rows), out.through.Bytes), out.Changes)
	if out.Progress != nil {
		record = out.Progress.Append(record)
	}
	return record
}

// fetch reads an output that has left memory. The mutex must be held.
func (o *Outbox) fetch(number int64) (out Output, err error) {
	malformed := wire.ErrMalformed
	err = o.disk.Get(o.flow.space(outboxPart), 1, func(int) []byte { return wire.NumberKey(number) }, func(_ int, record []byte) {
		d := wire.NewDecoder(record)
		out = Output{Step: uint64(d.Int()), Snapshot: d.Bool(), Partial: d.Bool(), through: tally{number + 1, d.Int(), d.Int()}}
		if out.Changes = readBatches(&d, o.flow.Plan.Types()); d.Len() > 0 {
			out.Progress = new(operator.ReadProgress(&d))
		}
		malformed = d.End()
	})
	return out, cmp.Or(err, malformed)
}

// save returns what a checkpoint has to keep of the outbox.
func (o *Outbox) save() (*savedOutbox, []storage.Section) {
	o.mu.Lock()
	defer o.mu.Unlock()
	saved := &savedOutbox{Written: o.written, Done: o.done, Committed: o.committed, Ceiling: o.ceiling, Intent: o.intent, Open: o.open, Whole: o.whole}
	done, frees := o.done.Outputs, min(o.done.Outputs, o.stored) > o.freed
	added := slices.Clone(o.outputs[len(o.outputs)-int(o.written.Outputs-max(o.stored, done)):])
	if o.cut, o.freed = o.written.Outputs, done; len(added) == 0 && !frees {
		return saved, nil
	}
	return saved, []storage.Section{{Space: o.flow.space(outboxPart), Write: func(w storage.Writer) error {
		if frees {
			w.DeleteRange(nil, wire.NumberKey(done))
		}
		for _, out := range added {
			w.Set(wire.NumberKey(out.through.Outputs-1), out.encode())
		}
		return nil
	}}}
}

// restOn follows the commit of the checkpoint that save was for.
func (o *Outbox) restOn(disk *storage.Snapshot) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.released {
		holdSnapshot(&o.disk, disk)
		o.stored = o.cut
		o.forget()
	}
}

// release lets go of the disk for good, and so of a sink's outputs.
func (o *Outbox) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.released = true; o.disk != nil {
		holdSnapshot(&o.disk, nil)
		o.read = o.written
	}
}

func (o *Outbox) restore(s *savedOutbox, disk *storage.Snapshot) {
	o.latest = o.flow.taken.seq + 1
	o.written, o.read, o.done, o.committed, o.open = s.Written, s.Done, s.Done, s.Committed, s.Open
	o.ceiling, o.intent, o.cut, o.freed = s.Ceiling, s.Intent, s.Written.Outputs, s.Done.Outputs
	if o.whole = s.Whole; !s.Open {
		o.whole = s.Written.Rows // format 1 has no Whole
	}
	if o.told != nil && !s.Open {
		o.wholeTold = s.Written.Outputs
	}
	o.swollen = true
	o.restOn(disk)
}
