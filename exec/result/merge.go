package result

import (
	"bytes"
	"slices"
)

// merger adds up sorted runs, and the stored rows under them, a piece at a time.
type merger struct {
	// runs has what is left of each.
	runs []*run
	// fetch returns the next piece of the stored rows, which is empty after the last. It
	// is nil once there are no more.
	fetch func() (*run, error)
	// stored is what is left of the latest piece.
	stored *run
}

// merged returns a merger of the rows from a key on, and before another unless that is nil.
func (r Rows) merged(from, to []byte) *merger {
	m := newMerger(r.runs, from)
	for i, run := range m.runs {
		if to != nil {
			m.runs[i] = run.slice(0, run.search(to))
		}
	}
	if !r.hasStoredRows {
		return m
	}
	m.fetch = func() (*run, error) {
		piece := newRun(0, 0)
		err := r.Disk.Scan(r.rowSpace(), from, to, func(key, value []byte) bool {
			r.addStored(piece, key, value)
			return piece.len() < segmentRows && piece.rows.Total() < segmentBytes
		})
		if piece.len() > 0 {
			from = successor(piece.last())
		}
		return piece, err
	}
	return m
}

func newMerger(runs []*run, from []byte) *merger {
	m := &merger{stored: newRun(0, 0)}
	for _, r := range runs {
		m.runs = append(m.runs, r.slice(r.search(from), r.len()))
	}
	return m
}

// next returns the next rows, or nil after the last.
func (m *merger) next() (*run, error) {
	for {
		if m.stored.len() == 0 && m.fetch != nil {
			var err error
			if m.stored, err = m.fetch(); err != nil {
				return nil, err
			}
			if m.stored.len() == 0 {
				m.fetch = nil
			}
		}
		if m.runs = slices.DeleteFunc(m.runs, func(r *run) bool { return r.len() == 0 }); len(m.runs)+m.stored.len() == 0 {
			return nil, nil
		}
		if piece := m.take(m.bound()); piece.len() > 0 {
			return piece, nil
		}
	}
}

// bound returns a key before which all rows are at hand, and no run has many.
func (m *merger) bound() []byte {
	var last []byte
	for _, r := range append(slices.Clip(m.runs), m.stored) {
		if r.len() == 0 {
			continue
		}
		if row := r.rows.At(min(r.len(), segmentRows) - 1); last == nil || bytes.Compare(row, last) < 0 {
			last = row
		}
	}
	return successor(last)
}

func (m *merger) take(bound []byte) *run {
	piece := newRun(0, 0)
	add := func(r *run) (rest *run) {
		n := r.search(bound)
		if piece.len() == 0 {
			piece = r.slice(0, n)
		} else if n > 0 {
			piece = merge(r.slice(0, n), piece)
		}
		return r.slice(n, r.len())
	}
	for i, r := range slices.Backward(m.runs) {
		m.runs[i] = add(r)
	}
	m.stored = add(m.stored)
	return piece
}
