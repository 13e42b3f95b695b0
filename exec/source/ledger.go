package source

import (
	"fmt"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/window"
)

// ledger is what has been taken from a feed. Only Take and Retake change it, and a
// bookmark is its encoding.
//
// Partitions are numbered in the order in which Takes met them, which outlives the
// process; a connector's own numbers do not. The tracker has the same partitions.
type ledger struct {
	accounts []account
	tracker  *window.Tracker
	ended    bool
}

// account is what has been taken from a partition. Its watermark is in the tracker.
type account struct {
	connector.Partition
	read, records int64
	busy          time.Duration
	ended         bool
	// drained says that the latest chunk to be taken had caught up, and heard is the clock at the latest
	// record, or when the feed met the partition. They are not stored.
	drained bool
	heard   int64
	// Nor are these, of a log: whether it has told this feed an offset, what it has noted for
	// the latest record, and the records' bytes.
	isLocated bool
	stamp     int64
	bytes     monitor.Rate
	// from is where to read on. The records between it and records are skipped.
	from place
	// whole is the end of the last transaction that is taken, and is not stored. It is past from while
	// deliveries end within transactions.
	whole place
}

// position returns the latest that the connector has named.
func (a *account) position() connector.Position { return later(a.whole, a.from).start }

// place is the start of a chunk or of a log's record, or with an empty start that of the partition.
type place struct {
	start connector.Position
	// read and records are how much of the partition precedes it. In a log, read is its offset.
	read, records int64
}

func (s *Source) newLedger() ledger { return ledger{tracker: s.newTracker()} }

func (l *ledger) hasEnded(partition int) bool {
	return partition < len(l.accounts) && l.accounts[partition].ended
}

// taken returns how many records of a partition have been taken.
func (l *ledger) taken(partition int) int64 {
	if partition < len(l.accounts) {
		return l.accounts[partition].records
	}
	return 0
}

func (l *ledger) endPartition(partition int) {
	l.accounts[partition].ended = true
	l.tracker.EndPartition(partition)
}

func (l *ledger) status() []PartitionStatus {
	var all []PartitionStatus
	now := time.Now()
	for i, a := range l.accounts {
		p := PartitionStatus{Partition: a.Partition, Read: a.read, Records: a.records, Busy: a.busy, Ended: a.ended, drained: a.drained, at: a.position()}
		p.Stamp, p.BytesPerSecond = a.stamp, a.bytes.PerSecond(now)
		p.Watermark, p.Idle = l.tracker.Partition(i)
		all = append(all, p)
	}
	return all
}

// resumption returns what to ask of the connector, columns apart.
func (l *ledger) resumption(aliases Aliases) connector.Reading {
	r := connector.Reading{From: map[string]connector.Position{}}
	for _, a := range l.accounts {
		if a.from.start != "" {
			r.From[aliases.current(a.Name)] = a.from.start
		}
		if a.ended {
			r.Ended = append(r.Ended, aliases.current(a.Name))
		}
	}
	return r
}

const (
	bookmarkVersion = 1
	// maxRecords leaves a partition's count room to grow without overflow.
	maxRecords = 1 << 62
)

// bookmark encodes the ledger. It is a stored format, of wire fields:
//
//	version, ended, the saved window.Tracker, the number of partitions
//	for each: name, size, read, records, busy in nanoseconds, ended,
//	          and the start, read and records of its place
func (l *ledger) bookmark() []byte {
	b := wire.AppendBool(wire.AppendInt(nil, bookmarkVersion), l.ended)
	b = wire.AppendInt(wire.AppendBytes(b, l.tracker.Save()), len(l.accounts))
	for _, a := range l.accounts {
		b = wire.AppendInt(wire.AppendBytes(b, a.Name), a.Size)
		b = wire.AppendInt(wire.AppendInt(b, a.read), a.records)
		b = wire.AppendBool(wire.AppendInt(b, a.busy), a.ended)
		b = wire.AppendInt(wire.AppendInt(wire.AppendBytes(b, a.from.start), a.from.read), a.from.records)
	}
	return b
}

// restore fills a new ledger from a bookmark, if there is one.
func (l *ledger) restore(bookmark []byte) error {
	if len(bookmark) == 0 {
		return nil
	}
	d := wire.NewDecoder(bookmark)
	if d.Int() != bookmarkVersion {
		d.Fail()
	}
	l.ended = d.Bool()
	if l.tracker.Restore(d.Bytes()) != nil || d.Count() != l.tracker.Len() {
		d.Fail()
	}
	for range l.tracker.Len() {
		a := account{
			Partition: connector.Partition{Name: string(d.Bytes()), Size: d.Int()},
			read:      d.Int(), records: d.Int(), busy: time.Duration(d.Int()), ended: d.Bool(),
			from: place{connector.Position(d.Bytes()), d.Int(), d.Int()},
		}
		if a.from.records < 0 || a.from.records > a.records || a.records > maxRecords {
			d.Fail()
		}
		l.accounts = append(l.accounts, a)
	}
	if err := d.End(); err != nil {
		return fmt.Errorf("the bookmark of a source: %w", err)
	}
	l.tracker.Interrupt()
	return nil
}
