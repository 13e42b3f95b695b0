package exec

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/storage"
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

// Footprints measures objects. It waits a second at most for a step.
func (p *Pipeline) Footprints(ctx context.Context, objects ...*Object) (Footprints, error) {
	var (
		all    Footprints
		folder *storage.Folder
	)
	err := p.look(ctx, lookPatience, func() bool {
		p.tidy()
		pins := p.pins()
		for _, o := range objects {
			all.Objects = append(all.Objects, p.footprint(o, pins))
		}
		if folder = p.checkpoints.folder; p.IsDurable() {
			all.Journal = p.journal.DiskBytes()
		}
		all.Rejects = p.footprint(&Object{Store: p.rejectStore}, pins)
		all.Rejects.Memory, all.Queries = all.Rejects.Memory+p.rejects.Memory(), p.memory.reserved.Load()
		return true
	})
	if err != nil {
		return Footprints{}, err
	}
	for i, o := range objects {
		all.Objects[i].Disk = diskBytes(folder, o.ID)
	}
	all.Rejects.Disk = diskBytes(folder, rejectsID)
	return all, nil
}

// diskBytes may read from the disk, so it is not for one who has the turn. The folder may be nil.
func diskBytes(folder *storage.Folder, id uint64) int64 {
	if folder == nil {
		return 0
	}
	return folder.DiskBytes(id)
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

// pins returns the inputs that keep retention from what they read, or have a backlog of it.
func (p *Pipeline) pins() (all []*input) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.flows {
		for _, in := range f.inputs {
			if f.isLive() && f.isHeld() || !in.backlog.isEmpty() || in.Store != nil && slices.Contains(in.Store.pinnedBy, in) {
				all = append(all, in)
			}
		}
	}
	return all
}

func (p *Pipeline) footprint(o *Object, pins []*input) Footprint {
	own := Footprint{Memory: p.memoryOf(o)}
	for _, in := range pins {
		if o.isReadBy(in) {
			own.PinnedBy = append(own.PinnedBy, in.flow)
		}
	}
	own.PinnedBy = slices.Compact(own.PinnedBy)
	return own
}
