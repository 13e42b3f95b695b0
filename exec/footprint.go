package exec

import (
	"context"
	"slices"
)

// Footprint is what an object takes up.
type Footprint struct {
	Memory, Disk int64
	// PinnedBy lists the flows that keep retention from the object's rows, or have a backlog
	// of them.
	PinnedBy []*Flow
}

// Footprints describes some objects, and then what belongs to none of them.
type Footprints struct {
	Objects []Footprint
	Journal int64
	Rejects Footprint
	// Queries is the memory that queries and subscriptions have reserved.
	Queries int64
}

// Footprints measures objects, all as of one moment.
func (p *Pipeline) Footprints(ctx context.Context, objects ...*Object) (Footprints, error) {
	var all Footprints
	err := p.observe(ctx, func() bool {
		p.tidy()
		onDisk := func(id uint64) int64 {
			if p.checkpoints.folder == nil {
				return 0
			}
			return p.checkpoints.folder.DiskBytes(id)
		}
		for _, o := range objects {
			own := p.footprint(o)
			own.Disk = onDisk(o.ID)
			all.Objects = append(all.Objects, own)
		}
		if p.IsDurable() {
			all.Journal = p.journal.DiskBytes()
		}
		all.Rejects = p.footprint(&Object{Store: p.rejectStore})
		all.Rejects.Memory, all.Rejects.Disk = all.Rejects.Memory+p.rejects.Memory(), onDisk(rejectsID)
		all.Queries = p.memory.reserved.Load()
		return true
	})
	return all, err
}

func (p *Pipeline) memoryOf(o *Object) int64 {
	var u usage
	if o.Flow != nil {
		u.addFlow(o.Flow)
	}
	if o.Store != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		u.addStore(o.Store)
	}
	return u.spillable + u.queued
}

func (p *Pipeline) footprint(o *Object) Footprint {
	own := Footprint{Memory: p.memoryOf(o)}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.flows {
		if slices.ContainsFunc(f.inputs, func(in *input) bool {
			return o.isReadBy(in) && (f.isLive() && f.isHeld() || !in.backlog.isEmpty() || in.Store != nil && slices.Contains(in.Store.pinnedBy, in))
		}) {
			own.PinnedBy = append(own.PinnedBy, f)
		}
	}
	return own
}
