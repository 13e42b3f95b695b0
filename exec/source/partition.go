package source

import (
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// partition is how far a partition has come into the queue, in this process.
type partition struct {
	connector.Partition
	// index is the connector's number for the partition, or -1 until it lists it.
	index int
	// from is the latest chunk that had a start, and read and records are how much of
	// the partition precedes the next chunk.
	from          place
	read, records int64
	// fetchedLast says that the last chunk is fetched, and queuedLast that it is decoded.
	fetchedLast, queuedLast bool
	// caughtUp is that of the latest chunk to be fetched, and behindSince the time of the first
	// in a row that were not.
	caughtUp    bool
	behindSince time.Time
	// err is that of a chunk, past which records cannot be numbered.
	err error
}

func newPartition(p connector.Partition, from place) partition {
	return partition{Partition: p, index: -1, from: from, read: from.read, records: from.records}
}

// number gives the partition's next slot its place.
func (p *partition) number(s *slot) {
	if s.chunk.Start != "" {
		p.from = place{s.chunk.Start, p.read, p.records}
	}
	s.part.partition, s.part.first = p.Name, p.records
	s.decoded.partition, s.decoded.first = p.Name, p.records
	s.part.locator, s.decoded.locator = locator{s.chunk.After, p.records}, locator{s.chunk.After, p.records}
	p.read, p.records, p.queuedLast = p.read+s.chunk.Size, s.part.end(), s.chunk.Last
	s.from, s.read = p.from, p.read
}

// lacks reports whether to fetch more for the sake of an item.
func (p *partition) lacks(it item) bool {
	return it.needsInput() && p.records < it.to && !p.fetchedLast && p.err == nil
}

// shortOf returns the error of a partition that has no more to give, and once had.
func (p *partition) shortOf(records int64) error {
	if p.index < 0 {
		return inputChanged("partition %q is gone, and had not been read to its end", p.Name)
	}
	return inputChanged("partition %q ends after %d records, but %d were read from it before", p.Name, p.records, records)
}

func inputChanged(format string, args ...any) error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, format, args...).
		WithHint("Put the input back as it was and resume the stream, or drop what reads it and create that again.")
}

// assignPartitions matches the partitions that the connector lists to the feed's, by name.
func (f *Feed) assignPartitions(partitions []connector.Partition, fixed bool) {
	f.mu.Lock()
	f.fetched.Grow(len(partitions))
	for index, p := range partitions {
		if index == len(f.listed) {
			f.listed = append(f.listed, f.claimPartition(f.aliases.stored(p.Name), index))
		}
		own := &f.partitions[f.listed[index]]
		own.Size, own.Label = p.Size, p.Label
	}
	// A Retake may be waiting for a partition that will not come.
	missing := fixed && !f.allListed && len(f.unlisted) > 0
	f.allListed = fixed
	f.mu.Unlock()
	if missing {
		f.Wake()
	}
}

func (f *Feed) claimPartition(name string, index int) int {
	i, known := f.unlisted[name]
	if !known {
		i, f.partitions = len(f.partitions), append(f.partitions, newPartition(connector.Partition{Name: name}, place{}))
	}
	delete(f.unlisted, name)
	if f.partitions[i].index = index; f.ledger.hasEnded(i) {
		f.fetched.EndPartition(index)
	}
	return i
}

// lagging returns the connector's number for the partition to read next: the one
// that the receipts need first, and after them the one that is furthest behind.
func (f *Feed) lagging() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.wanted) > 0 && !f.partitions[f.wanted[0].partition].lacks(f.wanted[0]) {
		f.wanted = f.wanted[1:]
	}
	if len(f.wanted) > 0 {
		if index := f.partitions[f.wanted[0].partition].index; index >= 0 {
			return index
		}
	}
	return f.fetched.Lagging()
}
