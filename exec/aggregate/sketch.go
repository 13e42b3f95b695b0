package aggregate

import (
	"bytes"
	"math"
	"math/bits"
)

// sampler picks some of one worker's rows for the sketch.
type sampler struct {
	hashes []uint64
	keys   [][]byte // into the step's inputs
	random uint64
}

const (
	// picksPerVector does not depend on a vector's length, so that a trickle of rows is
	// known as soon as a flood.
	picksPerVector = 16
	// maxSample bounds the picks of one worker in one step.
	maxSample = 512
)

// sample picks a row from each of a few equal stretches of the input.
func (s *sampler) sample(in *input, l *layout, picks int) {
	n := len(in.routes)
	picks = min(picks, n, maxSample-len(s.hashes))
	for i := range picks {
		// Uneven distances cannot fall into step with a pattern in the input.
		s.random = s.random*6364136223846793005 + 1442695040888963407
		from, to := i*n/picks, (i+1)*n/picks
		row := from + int(s.random>>32*uint64(to-from)>>32)
		s.hashes, s.keys = append(s.hashes, in.routes[row]), append(s.keys, l.groupOf(in.keys.of(row)))
	}
}

// sketch finds the keys that have a large share of recent rows.
//
// Picks go to small Misra-Gries summaries, chosen by their hashes. A key that stands out
// there is watched: counted exactly, with old picks fading. When its latest picks are
// far from what its share predicts, the older ones are dropped at once. So a key is
// judged by many picks while it is steady, and by a dozen when it comes or goes.
type sketch struct {
	summaries [][4]counter // made for the first pick
	watched   map[uint64]*candidate
	variety   variety
	// picks counts all so far, and is the sketch's clock. The latest step began at begun.
	picks, begun float64
	// threshold is the share above which a key turns hot.
	threshold float64
	// minSample, if small, lowers the picks that anything is judged by.
	minSample int
}

// tally counts a key's picks since some time.
type tally struct{ count, since float64 }

type counter struct {
	hash uint64
	tally
}

type candidate struct {
	key         []byte
	all, latest tally
	// share is by all, and predicted what that was when latest began.
	share, predicted float64
	hot              bool
}

const (
	// A key is watched, and stays hot, down to this part of the threshold.
	coolest = 2.0 / 3
	// remembered is how many picks of a key at the threshold count toward its share.
	remembered = 64
	// telling is how many picks, made or predicted, can show that a share has changed.
	telling = 12
	// deviations is how far a count must be from its expectation to be more than chance.
	deviations = 3
)

func newSketch(workers, minSample int) *sketch {
	return &sketch{
		watched: map[uint64]*candidate{},
		// An eighth of a worker's fair share is enough to make it the last to finish.
		threshold: 1 / float64(8*workers),
		minSample: minSample,
	}
}

// picksWanted returns how many rows to pick from a vector: more at first, so that the
// shares of a short input are as exact as those of a long one.
func (s *sketch) picksWanted() int {
	if s.picks < 2048 {
		return 8 * picksPerVector
	}
	return picksPerVector
}

// begin starts a step that has the given number of picks.
func (s *sketch) begin(picks int) {
	if s.begun, s.picks = s.picks, s.picks+float64(picks); s.summaries == nil {
		s.summaries = make([][4]counter, 1<<bits.Len(uint(1/s.threshold)))
	}
}

// absorb empties a sampler.
func (s *sketch) absorb(from *sampler) {
	evidence := float64(min(8, s.minSample))
	for i, hash := range from.hashes {
		s.variety.add(hash)
		if c := s.watched[hash]; c != nil {
			c.all.count++
			c.latest.count++
			continue
		}
		switch c := s.count(hash); {
		case c == nil || c.count < evidence:
		case c.count >= coolest*s.threshold*(s.picks-c.since):
			s.watched[hash] = &candidate{key: bytes.Clone(from.keys[i]), all: c.tally, latest: c.tally}
			c.count = 0
		case c.since < s.begun:
			c.tally = tally{1, s.begun} // a slow past must not hide a quick present
		}
	}
	clear(from.keys)
	from.hashes, from.keys = from.hashes[:0], from.keys[:0]
}

// count adds a pick to its summary, and returns its counter if it has or gets one.
func (s *sketch) count(hash uint64) *counter {
	summary, free := &s.summaries[hash&uint64(len(s.summaries)-1)], -1
	for i := range summary {
		if c := &summary[i]; c.count == 0 {
			free = i
		} else if c.hash == hash {
			c.count++
			return c
		}
	}
	if free >= 0 {
		summary[free] = counter{hash, tally{1, s.begun}}
		return &summary[free]
	}
	for i := range summary {
		summary[i].count--
	}
	return nil
}

// review ends a step, and decides anew which keys are hot.
func (s *sketch) review() {
	s.variety.review(min(few, s.minSample))
	for hash, c := range s.watched {
		expected := c.predicted * (s.picks - c.latest.since)
		most := max(expected, c.latest.count)
		if most >= telling && math.Abs(c.latest.count-expected) > deviations*math.Sqrt(most) {
			c.all = c.latest
		}
		span := s.picks - c.all.since
		c.share, span = c.all.count/span, min(span, remembered/s.threshold)
		if c.all = (tally{c.share * span, s.picks - span}); most >= telling {
			c.latest, c.predicted = tally{0, s.picks}, c.share
		}
		if needed := s.threshold * span; c.all.count < coolest*needed {
			delete(s.watched, hash)
		} else if c.all.count >= needed+deviations*math.Sqrt(needed) {
			c.hot = true
		}
	}
}

// variety tells whether nearly all rows have one of few keys, each many times. Folding them
// all is then cheaper than exchanging them.
type variety struct {
	// seen has a bit for the hash of each pick of a round, and again one for each repeat.
	seen, again [64]uint64
	// keys counts the bits in seen, and repeated those in again.
	picks, keys, repeated int
	isFew                 bool
}

// few is how many keys fit a table that stays in the cache.
const few = 256

func (v *variety) add(hash uint64) {
	word, bit := hash>>32%64, hash>>38%64
	seen, again := v.seen[word]>>bit&1, v.again[word]>>bit&1
	v.seen[word] |= 1 << bit
	v.again[word] |= seen << bit
	v.picks, v.keys, v.repeated = v.picks+1, v.keys+int(1-seen), v.repeated+int(seen-again)
}

// review takes the keys that were picked once for the share of those that were never picked.
func (v *variety) review(minPicks int) {
	isFew := v.keys <= few && v.picks >= max(minPicks, 4*v.keys) && v.picks >= 20*(v.keys-v.repeated)
	if v.keys > few || v.picks >= 8*few {
		*v = variety{}
	}
	v.isFew = v.isFew || isFew
}
