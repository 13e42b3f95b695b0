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
	taken := f.ledger.taken(s.lane)
	skipped, skips := f.Skipped[s.part.partition]
	for _, fault := range s.part.faults {
		record := s.part.first + int64(fault.row)
		if record >= taken && fault.spoils(f.Columns) && (!skips || record != skipped) {
			return int(record - taken), &BadRecord{s.part.partition, record, s.part.failure(fault)}
		}
	}
	return f.left(s), nil
}
