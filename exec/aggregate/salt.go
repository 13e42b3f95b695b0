package aggregate

import (
	"math"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// salter pre-aggregates the rows of hot keys.
//
// Salts are given to a hot key's whole shard. That costs one lookup for each row
// however many keys are hot, and the few cold keys that come along do no harm.
type salter struct {
	*layout
	stats  *operator.Stats
	sketch *sketch
	boxes  *operator.Exchange[*input]
	// salts has the number of workers that fold each shard, or 0 for a cold one.
	salts   [operator.Shards]uint16
	anyHot  bool
	workers []saltWorker
}

type saltWorker struct {
	sampler
	partials *groups
	folder   folder
	// keys and byOwner describe the partials once all rows are folded.
	keys    state.Keys
	byOwner [][]int32
}

func newSalter(l *layout, stats *operator.Stats, minSample int) *salter {
	workers := len(stats.Workers)
	s := &salter{layout: l, stats: stats, sketch: newSketch(workers, minSample), boxes: operator.NewExchange[*input](workers)}
	for range workers {
		s.workers = append(s.workers, saltWorker{partials: newGroups(state.NewTable(), l, l.retracts)})
	}
	return s
}

func (s *salter) observe(w *operator.Worker, in *input) {
	s.workers[w.ID].sample(in, s.layout, s.sketch.isWarm())
}

// divert takes the rows of hot keys and returns the others.
func (s *salter) divert(w *operator.Worker, in *input, rows []int32) []int32 {
	counters := w.Charge(s.stats)
	if !s.anyHot {
		counters.RowsIn += int64(len(rows))
		counters.RowsOut += int64(len(rows))
		return rows
	}
	workers := len(s.workers)
	folders := make([]uint16, len(rows))
	for i, row := range rows {
		// A key's salts are its owner and the workers after it.
		folder, hash := workers, in.routes[row]
		if salts := int(s.salts[operator.ShardOf(hash)]); salts == workers {
			folder = w.ID
		} else if salts > 0 {
			owner := operator.Owner(hash, workers)
			folder = (owner + (w.ID-owner+workers)%workers%salts) % workers
		}
		folders[i] = uint16(folder)
	}
	parts := operator.Partition(rows, folders, workers+1)
	s.fold(w, in, s.boxes.Post(w, in, parts))
	cold := parts[workers]
	counters.RowsIn += int64(len(cold))
	counters.RowsOut += int64(len(cold))
	return cold
}

func (s *salter) fold(w *operator.Worker, in *input, rows []int32) {
	w.Charge(s.stats).RowsIn += int64(len(rows))
	s.workers[w.ID].partials.fold(&s.workers[w.ID].folder, in, rows)
}

// finish folds the rows that were sent, and addresses the partials.
func (s *salter) finish(step *operator.Step) {
	if !s.anyHot {
		return
	}
	step.Parallel(s.boxes.Waiting(), func(w *operator.Worker) {
		s.boxes.Receive(w, func(in *input, rows []int32) { s.fold(w, in, rows) })
		own := &s.workers[w.ID]
		// Nothing is ever deleted from the partials, so a slot is also a row of keys.
		slots := own.partials.All()
		w.Charge(s.stats).RowsOut += int64(len(slots))
		own.keys = state.HashKeys(own.partials.Keys(slots))
		owners := make([]uint16, len(slots))
		for slot := range owners {
			owners[slot] = uint16(operator.Owner(state.Hash(s.groupOf(own.keys.At(slot))), len(s.workers)))
		}
		own.byOwner = operator.Partition(slots, owners, len(s.workers))
	})
}

// partials hands w the partial groups of the keys that it owns.
func (s *salter) partials(w *operator.Worker, merge func(from *groups, keys state.Keys, slots []int32)) {
	for i := range s.workers {
		if from := &s.workers[i]; from.byOwner != nil && len(from.byOwner[w.ID]) > 0 {
			merge(from.partials, from.keys, from.byOwner[w.ID])
		}
	}
}

// endStep drops the partials and chooses the next step's salts.
func (s *salter) endStep() {
	sampled := false
	for i := range s.workers {
		own := &s.workers[i]
		own.partials.Clear()
		own.keys, own.byOwner = state.Keys{}, nil
		sampled = s.sketch.absorb(&own.sampler) || sampled
	}
	if !sampled || !s.sketch.review() || len(s.workers) == 1 {
		return
	}
	everywhere := uint16(0)
	if s.sketch.fewKeys() {
		everywhere = uint16(len(s.workers))
	}
	for shard := range s.salts {
		s.salts[shard] = everywhere
	}
	s.anyHot = everywhere > 0 || len(s.sketch.hot) > 0
	for _, c := range s.sketch.hot {
		salts := &s.salts[operator.ShardOf(c.hash)]
		*salts = max(*salts, uint16(s.saltsFor(s.sketch.share(c))))
	}
}

// saltsFor returns how many workers a key needs for none to get more of it than
// the share at which keys turn hot.
func (s *salter) saltsFor(share float64) int {
	return min(len(s.workers), max(2, int(math.Ceil(share/s.sketch.threshold))))
}

// HotKey is a key that has a large share of an aggregate's recent rows.
type HotKey struct {
	// Columns has the key's values, in one row.
	Columns []*vector.Vector
	Share   float64
	// Salts is the number of workers that fold the key's rows.
	Salts int
}

func (s *salter) hotKeys() []HotKey {
	var hot []HotKey
	for _, c := range s.sketch.hot {
		key := vector.MakeBytes(1, len(c.key))
		key.Append(c.key)
		columns := vector.DecodeKeys(key, s.keyTypes[:len(s.Keys)-s.Bounds])
		hot = append(hot, HotKey{Columns: columns, Share: s.sketch.share(c), Salts: max(1, int(s.salts[operator.ShardOf(c.hash)]))})
	}
	return hot
}
