package exec

import "sync"

// pins counts the parts of stored rows that parked queries keep in memory, even after a write
// or a checkpoint has replaced them. A part is reserved once, however many queries have it.
type pins struct {
	mu      sync.Mutex
	holders map[any]int
}

// Park prepares a query to stay open for long: the stored rows that it reads count toward the
// memory for queries until it is closed. It fails if that is used up, however small the query.
func (q *Query) Park() error {
	m := q.memory.memory
	if !q.parked {
		q.parked = true
		q.pin(1)
	}
	reserved := m.reserved.Load()
	if reserved > m.share(queryShare) {
		return m.exceeded()
	}
	if reserved+m.held.Load() > m.share(spillShare) {
		m.wake()
	}
	return nil
}

func (q *Query) unpark() {
	if q.parked {
		q.parked = false
		q.pin(-1)
	}
}

// pin adds one to the holders of the query's parts, or takes one away.
func (q *Query) pin(change int) {
	m := q.memory.memory
	m.pins.mu.Lock()
	defer m.pins.mu.Unlock()
	if m.pins.holders == nil {
		m.pins.holders = map[any]int{}
	}
	for _, input := range q.config.Inputs {
		if input.Rows.Version == nil {
			continue
		}
		for part, bytes := range input.Rows.Parts() {
			before := m.pins.holders[part]
			if m.pins.holders[part] += change; before+change == 0 {
				delete(m.pins.holders, part)
			}
			if before == 0 || before+change == 0 {
				m.reserved.Add(int64(change * bytes))
			}
		}
	}
}
