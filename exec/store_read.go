package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// Read returns the rows of some stores after one and the same input, once they are sure
// to be there after a crash. A single store's are just its latest.
func (p *Pipeline) Read(ctx context.Context, stores ...*Store) ([]*Rows, error) {
	r := &snapshotRead{pipeline: p, stores: stores, rows: make([]*Rows, len(stores))}
	var err error
	if len(stores) > 1 && slices.ContainsFunc(stores, func(s *Store) bool { return s.writer != nil }) {
		err = p.observe(ctx, r.tryTogether)
	} else if !r.tryLatest() {
		err = p.observe(ctx, r.tryTogether)
	}
	p.mu.Lock()
	r.err = cmp.Or(r.err, err) // an appointment that is kept later takes no rows
	p.mu.Unlock()
	if err = r.err; err == nil {
		err = p.sync(r.seq)
	}
	if err == nil {
		return r.rows, nil
	}
	for _, rows := range r.rows {
		if rows != nil {
			rows.Release()
		}
	}
	return nil, err
}

// snapshotRead is one Read. The pipeline's mutex guards it.
type snapshotRead struct {
	pipeline  *Pipeline
	stores    []*Store
	rows      []*Rows
	appointed bool
	// seq is the number of the latest input that changed any of the rows.
	seq uint64
	err error
}

func (r *snapshotRead) tryLatest() bool {
	r.pipeline.mu.Lock()
	defer r.pipeline.mu.Unlock()
	for i := range r.stores {
		r.take(i)
	}
	return r.isOver()
}

func (r *snapshotRead) tryTogether() bool {
	p := r.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, s := range r.stores {
		switch {
		case s.writer != nil && s.writer.blocked:
			r.err = cmp.Or(r.err, s.writer.trouble)
		case s.writer == nil || s.gone != nil || s.writer.barrier != noLimit && !s.writer.isOwed(noLimit):
			if r.take(i); r.rows[i] == nil && r.err == nil {
				r.err = sql.Errorf(sql.ObjectNotInPrerequisiteState, "view %q has no answer yet, since %q is paused", s.writer.Name, s.writer.pausedBy())
			}
		case !r.appointed:
			p.appoint(s, p.seq, func() { r.take(i) })
			p.wake()
		}
	}
	r.appointed = true
	return r.isOver()
}

func (r *snapshotRead) isOver() bool { return r.err != nil || !slices.Contains(r.rows, nil) }

// take gets the rows of the i-th store, if they are an answer.
func (r *snapshotRead) take(i int) {
	switch s := r.stores[i]; {
	case r.err != nil || r.rows[i] != nil:
	case s.gone != nil:
		r.err = s.gone
	case s.fragmented || s.writer != nil && s.err != nil: // a view that has failed is behind the others
		r.err = s.err
	default:
		r.pipeline.expireWritten(s)
		r.rows[i], r.seq = s.rows(), max(r.seq, s.seq)
	}
}
