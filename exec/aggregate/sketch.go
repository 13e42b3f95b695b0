package aggregate

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
)

// sampler picks some of one worker's rows for the sketch.
type sampler struct {
	hashes []uint64
	keys   [][]byte // into the step's inputs
	// skip is how many rows to pass over before the next pick.
	skip   int
	random uint64
}

const (
	// sampleEvery is the mean distance between picks once the sketch is warm.
	sampleEvery = 64
	// maxSample bounds the picks of one worker in one step.
	maxSample = 2048
)

func (s *sampler) sample(in *input, l *layout, sparse bool) {
	row := s.skip
	for ; row < len(in.routes) && len(s.hashes) < maxSample; row++ {
		s.hashes, s.keys = append(s.hashes, in.routes[row]), append(s.keys, l.groupOf(in.keys.of(row)))
		if sparse {
			// Uneven distances cannot fall into step with a pattern in the input.
			s.random = s.random*6364136223846793005 + 1442695040888963407
			row += int(s.random>>33) % (2*sampleEvery - 1)
		}
	}
	s.skip = max(0, row-len(in.routes))
}

// sketch finds the keys that have a large share of recent rows. It is a
// Misra-Gries summary of a sample: a bounded set of counters, all of which give
// way when there are too many keys. Halving them now and then makes old rows fade.
type sketch struct {
	counters map[uint64]*counter
	capacity int
	// total is the weight of the sample, and counted the part of it that the
	// counters still hold.
	total, counted float64
	// memory is the weight at which the sample is halved.
	memory float64
	// threshold is the share at which a key turns hot.
	threshold float64
	minSample int
	// fresh counts the picks since the last review.
	fresh int
	// hot is sorted by count, descending.
	hot []*counter
}

type counter struct {
	hash  uint64
	key   []byte
	count float64
	hot   bool
}

// few is how many keys fit a table that stays in the cache.
const few = 256

func newSketch(workers, minSample int) *sketch {
	return &sketch{
		counters: map[uint64]*counter{},
		capacity: max(2*few, 64*workers),
		// An eighth of a worker's fair share is enough to make it the last to finish.
		threshold: 1 / float64(8*workers),
		memory:    float64(max(2048, 256*workers)),
		minSample: minSample,
	}
}

func (s *sketch) isWarm() bool { return s.total >= s.memory/2 }

// absorb empties a sampler, and reports whether it had picked anything.
func (s *sketch) absorb(from *sampler) bool {
	for i, hash := range from.hashes {
		c := s.counters[hash]
		if c == nil {
			if len(s.counters) >= s.capacity {
				s.fade(1, 1)
			}
			c = &counter{hash: hash, key: bytes.Clone(from.keys[i])}
			s.counters[hash] = c
		}
		c.count++
		s.counted++
		if s.total++; s.total >= s.memory {
			s.fade(0.5, 0.1)
			s.total /= 2
		}
	}
	picked := len(from.hashes)
	s.fresh += picked
	clear(from.keys)
	from.hashes, from.keys = from.hashes[:0], from.keys[:0]
	return picked > 0
}

// fade scales and then lowers every counter, and drops those that reach zero.
func (s *sketch) fade(factor, less float64) {
	s.counted = 0
	maps.DeleteFunc(s.counters, func(_ uint64, c *counter) bool {
		c.count = max(0, c.count*factor-less)
		s.counted += c.count
		return c.count == 0
	})
}

// review decides anew which keys are hot, if enough has been seen since it last
// did. A key stays hot down to half the threshold, so that it does not flicker.
func (s *sketch) review() bool {
	if s.total < float64(s.minSample) || float64(s.fresh) < s.total/64 {
		return false
	}
	s.fresh, s.hot = 0, s.hot[:0]
	for _, c := range s.counters {
		if c.hot = s.share(c) >= s.threshold || c.hot && s.share(c) >= s.threshold/2; c.hot {
			s.hot = append(s.hot, c)
		}
	}
	slices.SortFunc(s.hot, func(a, b *counter) int { return cmp.Or(cmp.Compare(b.count, a.count), bytes.Compare(a.key, b.key)) })
	return true
}

func (s *sketch) share(c *counter) float64 { return min(1, c.count/s.total) }

// fewKeys reports whether nearly all rows have one of few keys, each many times.
// Folding them all is then cheaper than exchanging them.
func (s *sketch) fewKeys() bool {
	return len(s.counters) <= few && s.counted >= 0.95*s.total && s.total >= 4*float64(len(s.counters))
}
