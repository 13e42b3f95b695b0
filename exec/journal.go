package exec

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// A record of the journal starts with its kind. They are a stored format.
const (
	// The clock, the number of writes, and for each its store's id and the write.
	commitKind = iota + 1
	// A reading's id, the clock, and the receipt of what a step took from it.
	receiptKind
	// The number of input at which a sink's output ended.
	stopKind
	// A sink's id, and the step that it has committed.
	committedKind
	// The id of a source or 0, its marks that moved, and rejects.
	rejectsKind
	// A flow's id, the number of the input up to which its rejects are known, and the
	// latest of them.
	flowRejectsKind
	// The clock at a restart.
	restartKind
	// The id of a source, and the bookmark at which a query of it stopped.
	queriedKind
	// A sink's id, the step that it was writing, and rejects with the hash of each before them.
	refusalsKind
	// The clock, and a record with rejects, which flows are to get.
	followedKind
	// A sink's id, and the step up to which it is about to commit.
	intentKind
	// A token for the first store of a commit, and what a record of commitKind has.
	tokenKind
)

func beginRecord(kind int, fields ...int64) []byte {
	record := wire.AppendInt(make([]byte, 0, 32), kind)
	for _, x := range fields {
		record = wire.AppendInt(record, x)
	}
	return record
}

// record numbers some input, and appends it to the journal if there is one. The
// pipeline's mutex must be held.
func (p *Pipeline) record(parts ...[]byte) uint64 {
	if p.seq++; p.IsDurable() {
		p.seq = p.journal.Append(parts...)
	}
	return p.seq
}

func (p *Pipeline) lockAndRecord(parts ...[]byte) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.record(parts...)
}

func commitRecord(now int64) []byte { return beginRecord(commitKind, now) }

func (p *Pipeline) recordStop(seq uint64) uint64 {
	return p.lockAndRecord(beginRecord(stopKind, int64(seq)))
}

func (p *Pipeline) recordCommitted(sink, step uint64) uint64 {
	return p.lockAndRecord(beginRecord(committedKind, int64(sink), int64(step)))
}

// record numbers a delivery of the reading's feed.
func (r *reading) record(d source.Delivery) {
	switch p := r.pipeline; {
	case d.Receipt != nil:
		r.seq = p.lockAndRecord(beginRecord(receiptKind, int64(r.id), d.Now), d.Receipt)
	case !p.IsDurable():
		r.seq = p.lockAndRecord()
	case r.id == 0:
		r.seq = p.latestInput()
	}
}

// recordQueried keeps how far a query has read a source, for its status after a restart.
func (p *Pipeline) recordQueried(s *source.Source, bookmark []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.objects {
		if o.Source == s && !bytes.Equal(o.queried, bookmark) {
			o.queried = bookmark
			p.record(beginRecord(queriedKind, int64(o.ID)), bookmark)
		}
	}
}

func encodeWrites(stores []*Store, writes []Write) []byte {
	size := 0
	for _, w := range writes {
		size += 32 + vector.TotalSize(w.Changes)
	}
	record := wire.AppendInt(make([]byte, 0, size), len(writes))
	for i, w := range writes {
		record = appendBatches(wire.AppendInt(record, stores[i].id), w.Changes)
		if record = wire.AppendBool(record, w.Watermark != nil); w.Watermark != nil {
			record = wire.AppendInt(record, *w.Watermark)
		}
		record = wire.AppendBytes(wire.AppendBool(wire.AppendBytes(record, w.Bookmark), w.Last), encodeFailure(w.Err))
	}
	return record
}

// readWrite reads what follows a store's id.
func readWrite(d *wire.Decoder, types []sql.Type) Write {
	w := Write{Changes: readBatches(d, types)}
	if d.Bool() {
		w.Watermark = new(d.Int())
	}
	if bookmark := d.Bytes(); len(bookmark) > 0 {
		w.Bookmark = append(w.Bookmark, bookmark...)
	}
	w.Last, w.Err = d.Bool(), decodeFailure(d.Bytes())
	return w
}

// appendBatches adds the number of batches, and each with the number of its columns.
func appendBatches(record []byte, batches []*vector.Batch) []byte {
	record = wire.AppendInt(record, len(batches))
	for _, b := range batches {
		record = b.AppendStored(wire.AppendInt(record, len(b.Columns)))
	}
	return record
}

// readBatches skips them if types is nil, which leaves them without columns. Those from
// before a column was added lack it.
func readBatches(d *wire.Decoder, types []sql.Type) (batches []*vector.Batch) {
	for range d.Count() {
		switch columns := d.Count(); {
		case types == nil:
			batches = append(batches, vector.ReadStoredColumns(d, make([]sql.Type, columns), nil))
		case columns <= len(types):
			batches = append(batches, vector.ReadStored(d, types[:columns]))
		default:
			d.Fail()
		}
	}
	return batches
}

// encodeFailure returns nothing for an error that a restart is to forget.
func encodeFailure(err error) (record []byte) {
	if lasting(err) == nil {
		return nil
	}
	e := sql.AsError(err, sql.IOError)
	for _, text := range []string{string(e.Code), e.Message, e.Detail, e.Hint} {
		record = wire.AppendBytes(record, text)
	}
	return record
}

func decodeFailure(record []byte) error {
	if len(record) == 0 {
		return nil
	}
	d := wire.NewDecoder(record)
	return &sql.Error{Code: sql.Code(d.Bytes()), Message: string(d.Bytes()), Detail: string(d.Bytes()), Hint: string(d.Bytes())}
}

// latestInput returns the number of the latest record.
func (p *Pipeline) latestInput() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seq
}
