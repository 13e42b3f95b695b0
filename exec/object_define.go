package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/sql"
)

// Change is an atomic change to the catalog. Only one may be under way at a time.
//
// It is made durable by a checkpoint, so that the journal holds only input. So are the writes of
// a Commit that comes with it: the journal only gives them a number. Until that checkpoint their
// stores stay locked, and no result that they may have affected leaves the engine. So after a crash
// without it, the rest of the journal is a history in which they never happened.
type Change struct {
	// Added has each after what it reads. A flow's history is all that is acknowledged by now, and
	// a source is not read for it until Start.
	Added []*Object
	// Late is how many of the last of them are added after the writes, which are then history to them.
	Late int
	// Dropped objects go on working until they are released.
	Dropped []*Object
	// Columns are added to stores whose writes are locked.
	Columns []Column
	// Publish, if set, is called once the change is sure to be there after a crash, and before its
	// writes can be read. It must not wait for the pipeline.
	Publish func()
}

// Column is one to be added to a store.
type Column struct {
	Store *Store
	Type  sql.Type
	Fill  result.Fill
}

// Define makes a change that comes with no writes.
func (p *Pipeline) Define(ctx context.Context, c *Change) error { return p.redefine(ctx, c, nil) }

// Provide lets a store be written to before its object is added by a Change, or dropped by one.
// Until then a restart drops it.
func (p *Pipeline) Provide(ctx context.Context, o *Object) error {
	return p.do(ctx, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		o.provisional, p.objects = true, append(p.objects, o)
		return true
	})
}

// Withdraw undoes Provide.
func (p *Pipeline) Withdraw(o *Object) {
	_ = p.do(context.Background(), func() bool { // as in Release
		p.mu.Lock()
		defer p.mu.Unlock()
		p.drop([]*Object{o})
		return true
	})
}

// gate holds back the results of all input from some number on.
type gate struct {
	from uint64
	// err is set before opened is closed.
	opened chan struct{}
	err    error
}

// redefine makes a change together with some writes, and waits for its checkpoint.
func (p *Pipeline) redefine(ctx context.Context, c *Change, writes []pendingWrite) error {
	if err := p.Err(); err != nil {
		return err
	}
	var (
		g   *gate
		seq uint64
	)
	err := p.do(ctx, func() bool {
		p.failProvisionalReaders(c.Dropped)
		p.mu.Lock()
		defer p.mu.Unlock()
		early := len(c.Added) - c.Late
		p.change(c, c.Added[:early])
		defer p.addObjects(c.Added[early:])
		if len(writes) == 0 {
			return true
		}
		now := p.readClock()
		seq = p.record(commitRecord(now), encodeWrites(nil, nil))
		// Nobody can get at a new store yet.
		if slices.ContainsFunc(writes, func(w pendingWrite) bool { return !c.adds(w.store) }) {
			g = &gate{from: seq, opened: make(chan struct{})}
			p.gate.Store(g)
		}
		p.applyAll(writes, now)
		return true
	})
	if err != nil {
		return err
	}
	// Readers go by the journal to tell which writes may have been acknowledged.
	if err = cmp.Or(p.Checkpoint(context.WithoutCancel(ctx)), p.syncJournal(seq)); err == nil && c.Publish != nil {
		c.Publish()
	}
	if g != nil {
		if g.err = err; err == nil {
			p.gate.Store(nil)
		}
		close(g.opened)
	}
	return err
}

func (c *Change) adds(s *Store) bool {
	return slices.ContainsFunc(c.Added, func(o *Object) bool { return o.Store == s })
}

func (c *Change) widens(s *Store) bool {
	return c != nil && slices.ContainsFunc(c.Columns, func(column Column) bool { return column.Store == s })
}

// failProvisionalReaders keeps a checkpoint from holding anything that reads what it drops.
func (p *Pipeline) failProvisionalReaders(dropped []*Object) {
	for _, f := range p.flows {
		if f.isProvisional() && slices.ContainsFunc(dropped, func(o *Object) bool { return slices.ContainsFunc(f.inputs, o.isReadBy) }) {
			f.whenIdle(func() { f.fail(sql.Errorf(sql.UndefinedTable, "an input of the new query was dropped")) })
		}
	}
}

// change needs the pipeline's mutex.
func (p *Pipeline) change(c *Change, added []*Object) {
	p.drop(c.Dropped)
	for _, column := range c.Columns {
		column.add()
	}
	p.addObjects(added)
}

// addObjects needs the pipeline's mutex.
func (p *Pipeline) addObjects(added []*Object) {
	for _, o := range added {
		if o.provisional {
			o.provisional, p.objects = false, slices.DeleteFunc(p.objects, func(other *Object) bool { return other == o })
		}
		place := len(p.objects)
		if o.Leading {
			place = 0
		}
		if p.objects = slices.Insert(p.objects, place, o); o.Flow != nil {
			p.add(o.Flow)
		}
	}
}

// AddColumn is for the rebuild of Open.
func (p *Pipeline) AddColumn(c Column) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.add()
}

// add leaves the writes that are still queued as they are: only flows that were there before
// take them, and those do not read the column. The pipeline's mutex must be held.
func (c Column) add() { c.Store.version, c.Store.former = c.Store.version.Widen(c.Type, c.Fill), nil }
