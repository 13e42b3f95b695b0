package kafka

import (
	"math"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/connector/format/message"
)

// stickyBytes is how much of messages without a key one partition gets in a row.
const stickyBytes = 16 << 10

// partitioner sends a key where Java's producer would, unless it is hot and may be salted.
type partitioner struct {
	byKey kgo.TopicPartitioner
	// record carries a key to byKey.
	record kgo.Record
	// hot is nil without salting.
	hot *hotKeys

	// turn picks the partition for messages without a key, which has had stuck bytes of them.
	turn, stuck int
}

func newPartitioner(salts int) *partitioner {
	p := &partitioner{byKey: kgo.StickyKeyPartitioner(nil).ForTopic(""), turn: rand.N(1 << 20)}
	if salts > 1 {
		p.hot = &hotKeys{most: salts, counts: map[uint64]int{}, salted: map[uint64]*saltedKey{}}
	}
	return p
}

func (p *partitioner) choose(m message.Message, partitions []*outputPartition) *outputPartition {
	n := len(partitions)
	if m.Key != nil {
		p.record.Key = m.Key
		home := p.byKey.Partition(&p.record, n)
		if p.hot != nil {
			home = (home + p.hot.salt(m.Key, n)) % n
		}
		return partitions[home]
	}
	if p.stuck >= stickyBytes {
		p.moveOn()
	}
	for tried := 0; tried < n && partitions[p.turn%n].leader < 0; tried++ {
		p.turn++
	}
	p.stuck += len(m.Value) + recordOverhead
	return partitions[p.turn%n]
}

// moveOn gives the next partition its turn, if this one has had anything.
func (p *partitioner) moveOn() {
	if p.stuck > 0 {
		p.turn, p.stuck = p.turn+1, 0
	}
}

const (
	// One key in sampleEvery is counted, and sampleSize of those say which are hot.
	sampleEvery = 8
	sampleSize  = 512
)

// hotKeys finds the keys that have more rows than a whole partition should. It knows them by their
// hashes, since it does no harm to salt one in error.
type hotKeys struct {
	most int
	// skip is how many keys to pass before the next is counted.
	skip    int
	sampled int
	counts  map[uint64]int
	salted  map[uint64]*saltedKey
}

type saltedKey struct{ salts, turn int }

// salt returns how many partitions after its own a key goes to this time.
func (h *hotKeys) salt(key []byte, partitions int) int {
	hash := xxh3.Hash(key)
	if h.skip--; h.skip < 0 {
		h.skip = rand.N(2*sampleEvery - 1) // uneven, lest it keep in step with the keys
		h.counts[hash]++
		if h.sampled++; h.sampled == sampleSize {
			h.judge(partitions)
		}
	}
	k := h.salted[hash]
	if k == nil {
		return 0
	}
	k.turn = (k.turn + 1) % k.salts
	return k.turn
}

// judge ends a sample. A hot key gets enough partitions to take half of a fair share in each.
func (h *hotKeys) judge(partitions int) {
	fair := float64(sampleSize) / float64(partitions)
	chance := max(4*math.Sqrt(fair), 8) // what a key with a fair share may be over by
	clear(h.salted)
	for hash, count := range h.counts {
		if float64(count) > fair+chance {
			h.salted[hash] = &saltedKey{salts: min(h.most, partitions, int(math.Ceil(2*float64(count)/fair)))}
		}
	}
	clear(h.counts)
	h.sampled = 0
}
