package webhook

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/streamsql/streamsql/connector/format/message"
)

// id names a message. It is a cryptographic hash, so that no row can be made up to pass for a
// repeat of another. How ids are made must not change: a commit can be in doubt across an upgrade.
type id [16]byte

func hash(data []byte) id {
	sum := sha256.Sum256(data)
	return id(sum[:])
}

// mostRemembered bounds the messages of one commit that namer and sent keep track of.
const mostRemembered = 1 << 19

// namer gives the messages of a commit the ids that they get again when the commit is repeated.
//
// Rows that are only added may then come in another order, so such a message is known by its content
// and by how many like it came before. Any other is known by all the messages up to it, so that one
// is never taken for a repeat once something new has changed its key.
type namer struct {
	// commit stands for the sink and the commit before, and chain for that and the messages so far.
	commit, chain id
	// copies is nil unless rows are only added.
	copies  map[id]uint64
	scratch []byte
}

func newNamer(sink string, after uint64, appendOnly bool) namer {
	n := namer{commit: hash(binary.BigEndian.AppendUint64([]byte(sink), after))}
	if n.chain = n.commit; appendOnly {
		n.copies = map[id]uint64{}
	}
	return n
}

func (n *namer) name(m message.Message) id {
	n.scratch = append(append(append(append(n.scratch[:0], n.commit[:]...), m.Key...), 0), m.Value...)
	content := hash(n.scratch)
	if before, known := n.copies[content]; known || n.copies != nil && len(n.copies) < mostRemembered {
		n.copies[content] = before + 1
		return hash(binary.BigEndian.AppendUint64(content[:], before))
	}
	n.chain = hash(append(content[:], n.chain[:]...))
	return n.chain
}

// sent is the messages of the open commit that the receiver has answered for. Without it a commit
// would start over after each outage, and never get through a limit on the rate of requests.
type sent struct {
	mu  sync.Mutex
	ids map[id]struct{}
}

func (s *sent) add(items []item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids == nil {
		s.ids = map[id]struct{}{}
	}
	for _, it := range items[:min(len(items), mostRemembered-len(s.ids))] {
		s.ids[it.id] = struct{}{}
	}
}

func (s *sent) has(x id) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.ids[x]
	return ok
}

func (s *sent) isFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ids) >= mostRemembered
}

func (s *sent) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids = nil
}
