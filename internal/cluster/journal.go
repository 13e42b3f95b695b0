package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// errFenced stops a task that another run has taken over.
var errFenced = errors.New("the task has been taken over")

// journal is one run's hold on a task's partition of the journal topic.
//
// A run begins by appending a claim, whose offset is its epoch. Each later record names its run's
// epoch, and counts only if no other claim has come between. A writer knows that from the offset that
// its record gets: if that is not the next, it looks at what it has missed. So whatever a run has been
// told is durable lies before its successor's claim, and is read by that.
//
// A transactional id would fence as well, but takes three round trips for each sync in place of one.
type journal struct {
	brokers *brokers
	partition
	// life ends when the run has to stop at once.
	life  context.Context
	epoch int64

	mu sync.Mutex
	// next is the offset that its next record should get.
	next int64
	// starts has where each frame since the latest checkpoint does.
	starts []frameStart
	fenced bool
}

type frameStart struct {
	first  uint64
	offset int64
}

// A record is wire fields: its kind and, unless it is a claim, its epoch. The kinds are a stored format.
const (
	claimKind = iota + 1
	// The frame's first number and its entries, this part's number, whether it is the last, and its bytes.
	frameKind
	// The chain of the latest checkpoint.
	chainKind
)

// history is what the runs before a claim have left.
type history struct {
	chain  chain
	frames []storage.Frame
	starts []frameStart

	// epoch is that of the records that count, or -1 before the first. Parts are those of begun so far.
	epoch int64
	begun storage.Frame
	parts int64
	start int64
}

// claim takes a task over.
func claim(life context.Context, b *brokers, task int) (*journal, *history, error) {
	j := &journal{brokers: b, partition: partition{b.topic(journalTopic), int32(task)}, life: life}
	_, epoch, err := produce(life, b.prompt, j.partition, wire.AppendInt(nil, claimKind))
	if err != nil {
		return nil, nil, err
	}
	start, err := bound(life, b.admin.ListStartOffsets, j.partition)
	if err != nil {
		return nil, nil, err
	} else if start > epoch {
		return nil, nil, errFenced
	}
	h := &history{epoch: -1}
	if err := j.scan(start, epoch, h.add); err != nil {
		return nil, nil, err
	}
	if start > 0 && len(h.chain) == 0 {
		return nil, nil, fmt.Errorf("the first %d records of %s have been removed, and it has no checkpoint", start, j.partition)
	}
	j.epoch, j.next, j.starts = epoch, epoch+1, h.starts
	return j, h, nil
}

func (j *journal) scan(from, to int64, visit func(offset int64, record []byte) error) error {
	if from >= to {
		return nil
	}
	s := &scanner{brokers: j.brokers, partition: j.partition}
	defer s.close()
	return s.scan(j.life, from, to, visit)
}

func (h *history) add(offset int64, record []byte) error {
	d := wire.NewDecoder(record)
	kind := d.Int()
	if kind == claimKind {
		h.epoch, h.parts = offset, 0
		return nil
	}
	// Records are deleted only up to one that counts.
	epoch := d.Int()
	if h.epoch < 0 {
		h.epoch = epoch
	}
	switch {
	case d.Err() == nil && epoch != h.epoch:
		return nil
	case kind == frameKind:
		h.addPart(offset, &d)
	case kind == chainKind:
		h.chain = readChain(&d)
		covered := slices.IndexFunc(h.frames, func(f storage.Frame) bool { return f.First > h.chain.cut() })
		if covered < 0 {
			covered = len(h.frames)
		}
		h.frames, h.starts = h.frames[covered:], h.starts[covered:]
	default:
		d.Fail()
	}
	if err := d.End(); err != nil {
		return fmt.Errorf("the record at offset %d of the journal topic: %w", offset, err)
	}
	return nil
}

// addPart passes over one that a producer has sent twice.
func (h *history) addPart(offset int64, d *wire.Decoder) {
	frame, part, last, payload := storage.Frame{First: uint64(d.Int()), Entries: uint64(d.Int())}, d.Int(), d.Bool(), d.Rest()
	had := h.chain.cut()
	if n := len(h.frames); n > 0 {
		had = h.frames[n-1].First
	}
	if part != h.parts || frame.First <= had {
		return
	}
	if part == 0 {
		h.begun, h.start = frame, offset
	} else if frame.First != h.begun.First || frame.Entries != h.begun.Entries {
		d.Fail()
		return
	}
	if h.begun.Payload, h.parts = append(h.begun.Payload, payload...), part+1; last {
		h.frames, h.starts, h.parts = append(h.frames, h.begun), append(h.starts, frameStart{frame.First, h.start}), 0
	}
}

// Append implements storage.Mirror.
func (j *journal) Append(f storage.Frame) error {
	var records [][]byte
	for rest := f.Payload; len(rest) > 0; {
		n := min(len(rest), maxValueBytes)
		record := wire.AppendInt(wire.AppendInt(wire.AppendInt(j.begin(frameKind), f.First), f.Entries), len(records))
		records, rest = append(records, append(wire.AppendBool(record, n == len(rest)), rest[:n]...)), rest[n:]
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	offset, err := j.write(records...)
	j.starts = append(j.starts, frameStart{f.First, offset})
	return err
}

func (j *journal) begin(kind int) []byte { return wire.AppendInt(wire.AppendInt(nil, kind), j.epoch) }

// write returns the offset of the first record. The mutex must be held.
func (j *journal) write(records ...[]byte) (int64, error) {
	if j.fenced {
		return 0, errFenced
	}
	first, last, err := produce(j.life, j.brokers.prompt, j.partition, records...)
	if err == nil && last != j.next+int64(len(records))-1 {
		err = j.scan(j.next, last, func(_ int64, record []byte) error {
			if d := wire.NewDecoder(record); d.Int() == claimKind {
				return errFenced
			}
			return nil
		})
		if isLoss(err) || last < j.next {
			err = errFenced // only a successor deletes what this run has not seen
		}
	}
	j.next, j.fenced = last+1, err != nil
	return first, err
}

// commit makes a chain the task's latest checkpoint. It returns the offset before which nothing is needed.
func (j *journal) commit(c chain) (needed int64, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	needed, err = j.write(c.append(j.begin(chainKind)))
	if j.starts = slices.DeleteFunc(j.starts, func(s frameStart) bool { return s.first <= c.cut() }); len(j.starts) > 0 {
		needed = min(needed, j.starts[0].offset)
	}
	return needed, err
}
