package exec

// Snapshot is the rows of all streams and tables at one moment. It must be released.
type Snapshot struct {
	pipeline *Pipeline
	rows     map[*Store]*Rows
	seq      uint64
}

// Snapshot returns the latest rows, once they are sure to be there after a crash.
func (p *Pipeline) Snapshot(stores []*Store) (*Snapshot, error) {
	p.mu.Lock()
	s := &Snapshot{pipeline: p, rows: map[*Store]*Rows{}, seq: p.seq}
	for _, store := range stores {
		if store.gone == nil {
			p.expireWritten(store)
			s.rows[store] = store.rows()
		}
	}
	p.mu.Unlock()
	if err := p.sync(s.seq); err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

// Rewind takes a store's rows back to the snapshot, if it has them.
func (s *Snapshot) Rewind(store *Store, rows *Rows) {
	if held := s.rows[store]; held != nil {
		rows.Rows = held.Rows
		holdSnapshot(&rows.snapshot, held.snapshot)
	}
}

// IsCurrent reports whether no write has changed a store's rows since.
func (s *Snapshot) IsCurrent(store *Store) bool {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	return store.seq <= s.seq
}

// Release lets the disk space of the rows be used again.
func (s *Snapshot) Release() {
	for _, rows := range s.rows {
		rows.Release()
	}
}
