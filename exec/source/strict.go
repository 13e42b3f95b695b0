package source

import "maps"

// BadRecord is the error of a Strict feed. The record has not been taken.
type BadRecord struct {
	partition string
	// record is how many of the partition's precede it.
	record int64
	error
}

func (b *BadRecord) Unwrap() error { return b.error }

// Skip returns Reading.Skipped with the record in it.
func (b *BadRecord) Skip(skipped map[string]int64) map[string]int64 {
	all := map[string]int64{}
	maps.Copy(all, skipped)
	all[b.partition] = b.record
	return all
}

// goodRecords returns how many records of a ready slot may be taken, and why no more.
func (f *Feed) goodRecords(s *slot) (int, error) {
	if !f.Strict {
		return f.left(s), nil
	}
	taken := f.ledger.taken(s.partition)
	for _, fault := range s.part.faults {
		record := s.part.first + int64(fault.row)
		if record >= taken && fault.spoils(f.Columns) && !f.skips(s.part.partition, record) {
			return int(record - taken), &BadRecord{s.part.partition, record, s.part.failure(fault)}
		}
	}
	return f.left(s), nil
}

// skips reports whether a bad record is to be passed. A reading that starts before the latest to
// be skipped, as it does within a transaction, passes those that were skipped before it too.
func (f *Feed) skips(partition string, record int64) bool {
	skipped, ok := f.Skipped[partition]
	return ok && record <= skipped
}
