package aggregate

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// salter folds rows into partial groups before they can overload their owners. It does so
// at three points of a step:
//
//  1. The rows of a key that the sketch has found hot are folded by whichever worker has
//     them, while they are in its cache. A worker's number is their salt.
//  2. Once all other rows are in the exchange, it is known what each owner is in for. Those
//     for one that has too much are taken back and folded too. That covers a key that
//     has only just turned hot, and warm keys that happen to share an owner.
//  3. If the partials are themselves too many for an owner, those of each key are first
//     merged into one, by a worker that changes from step to step.
//
// A hot key's whole shard is salted. That costs one lookup for each row however many keys
// are hot, and the few cold keys that come along do no harm.
type salter struct {
	*layout
	stats   *operator.Stats
	sketch  *sketch
	balance *balance
	// salted has 1 for the shards of hot keys, and hotShards counts those.
	salted    [operator.Shards]uint8
	hotShards int
	workers   []saltWorker
	// rows is the operator's exchange, and the others carry partials.
	rows                *operator.Exchange[*input]
	toOwners, toMergers *operator.Exchange[*partials]

	// turn counts the steps that had rows, and lastRows is when the latest ended.
	turn     uint64
	lastRows time.Time
	// No key is hot until minSample rows have been seen, nor after no row has come for quiet.
	seen, minSample int
	quiet           time.Duration
}

type saltWorker struct {
	sampler
	folded, merged partials
	// The rest is scratch.
	folder    folder
	bundle    bundle
	hot, cold []int32
}

// partials is groups that live for one step. Nothing is deleted from them, so a slot is also
// a row of keys and routes.
type partials struct {
	*groups // made when first needed
	keys    state.Keys
	routes  []uint64
}

func newSalter(l *layout, c Config, rows *operator.Exchange[*input], owners *operator.Stats) *salter {
	workers := len(owners.Workers)
	return &salter{
		layout: l, stats: c.NewStats("salted_aggregate"), sketch: newSketch(workers, c.MinSample), balance: newBalance(owners),
		workers: make([]saltWorker, workers), minSample: c.MinSample, quiet: c.Quiet,
		rows: rows, toOwners: operator.NewExchange[*partials](workers), toMergers: operator.NewExchange[*partials](workers),
	}
}

func (s *salter) observe(w *operator.Worker, in *input) {
	s.workers[w.ID].sample(in, s.layout, s.sketch.picksWanted())
}

// send folds the rows of hot keys, sends the others to their owners, and returns those
// that w is to take at once.
func (s *salter) send(w *operator.Worker, in *input, rows []int32) []int32 {
	counters := w.Charge(s.stats)
	counters.RowsIn += int64(len(rows))
	if s.hotShards > 0 {
		var hot []int32
		hot, rows = s.split(w, in, rows)
		s.fold(w, in, hot)
	}
	counters.RowsOut += int64(len(rows))
	own := s.rows.Send(w, in, rows, in.routes)
	if len(own) > 2*len(rows)/len(s.workers)+8 {
		s.rows.Post(w, w.ID, in, own) // so many may have to be taken back
		return nil
	}
	return own
}

func (s *salter) split(w *operator.Worker, in *input, rows []int32) (hot, cold []int32) {
	if s.hotShards == operator.Shards {
		return rows, nil
	}
	own, n, hots := &s.workers[w.ID], len(rows), 0
	own.hot, own.cold = slices.Grow(own.hot[:0], n), slices.Grow(own.cold[:0], n)
	hot, cold, routes := own.hot[:n], own.cold[:n], in.routes
	for i, row := range rows {
		hot[hots], cold[i-hots] = row, row
		hots += int(s.salted[operator.ShardOf(routes[row])])
	}
	return hot[:hots], cold[:n-hots]
}

func (s *salter) fold(w *operator.Worker, in *input, rows []int32) {
	if own := &s.workers[w.ID]; len(rows) > 0 {
		s.groupsOf(&own.folded).fold(&own.folder, in, rows)
	}
}

func (s *salter) groupsOf(p *partials) *groups {
	if p.groups == nil {
		p.groups = newGroups(state.NewTable(), s.layout, s.retracts)
	}
	return p.groups
}

func (p *partials) count() int {
	if p.groups == nil {
		return 0
	}
	return p.Len()
}

// endStep drops the partials and chooses the next step's hot keys.
func (s *salter) endStep(rows int) {
	if rows == 0 {
		return
	}
	if s.hasCooled() {
		s.sketch = newSketch(len(s.workers), s.minSample)
	}
	s.turn, s.seen, s.lastRows = s.turn+1, s.seen+rows, time.Now()
	s.balance.fade()
	picks := 0
	for i := range s.workers {
		picks += len(s.workers[i].hashes)
	}
	s.sketch.begin(picks)
	for i := range s.workers {
		own := &s.workers[i]
		s.sketch.absorb(&own.sampler)
		own.folded.drop()
		own.merged.drop()
	}
	if s.sketch.review(); len(s.workers) > 1 && s.seen >= s.minSample {
		s.chooseShards()
	}
}

func (p *partials) drop() {
	if p.count() > 0 {
		p.Clear()
		p.keys, p.routes = state.Keys{}, nil
	}
}

func (s *salter) chooseShards() {
	if s.sketch.variety.isFew {
		s.hotShards = operator.Shards
		return
	}
	s.salted, s.hotShards = [operator.Shards]uint8{}, 0
	for hash, c := range s.sketch.watched {
		if salted := &s.salted[operator.ShardOf(hash)]; c.hot && *salted == 0 {
			*salted, s.hotShards = 1, s.hotShards+1
		}
	}
}

func (s *salter) hasCooled() bool {
	return s.quiet > 0 && s.turn > 0 && time.Since(s.lastRows) > s.quiet
}

// HotKey is a key that has a large share of an aggregate's recent rows.
type HotKey struct {
	// Columns has the key's values, in one row.
	Columns []*vector.Vector
	Share   float64
	// Salts is the number of workers that fold the key's rows.
	Salts int
}

func (s *salter) hotKeys() (keys []HotKey) {
	if s.seen < s.minSample || s.hasCooled() {
		return nil
	}
	var hot []*candidate
	for _, c := range s.sketch.watched {
		if c.hot {
			hot = append(hot, c)
		}
	}
	slices.SortFunc(hot, func(a, b *candidate) int { return cmp.Or(cmp.Compare(b.share, a.share), bytes.Compare(a.key, b.key)) })
	for _, c := range hot {
		key := vector.MakeBytes(1, len(c.key))
		key.Append(c.key)
		columns := vector.DecodeKeys(key, s.keyTypes[:len(s.Keys)-s.Bounds])
		keys = append(keys, HotKey{Columns: columns, Share: min(1, c.share), Salts: len(s.workers)})
	}
	return keys
}
