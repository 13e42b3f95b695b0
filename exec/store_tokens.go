package exec

import (
	"cmp"
	"errors"
	"slices"
	"time"
	"unique"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// Token names a commit, so that a client can repeat it without having it made twice. It is in the
// commit's record of the journal, and so is kept exactly if the rows are.
type Token struct {
	// Key is what a repeat is known by, and Digest tells it from another request with that key.
	Key, Digest [16]byte
	// Rows and Note are for answering a repeat. Notes are few, and are kept once.
	Rows int64
	Note string
}

// A store keeps a token for TokenLife, unless MaxTokens later ones come first.
const (
	TokenLife = 24 * time.Hour
	MaxTokens = 100_000
)

// ErrRepeated refuses a commit whose token's key the store has already.
var ErrRepeated = errors.New("the commit has been made before")

// keptToken is stored under its number in eight big-endian bytes, as append writes it.
type keptToken struct {
	key, digest [16]byte
	rows, at    int64
	note        unique.Handle[string]
}

func (t *Token) keptAt(now int64) keptToken {
	return keptToken{t.Key, t.Digest, t.Rows, now, unique.Make(t.Note)}
}

func (t keptToken) append(record []byte) []byte {
	record = append(append(record, t.key[:]...), t.digest[:]...)
	return wire.AppendBytes(wire.AppendInt(wire.AppendInt(record, t.rows), t.at), t.note.Value())
}

func readToken(d *wire.Decoder) (t keptToken) {
	copy(t.key[:], d.Raw(len(t.key)))
	copy(t.digest[:], d.Raw(len(t.digest)))
	t.rows, t.at, t.note = d.Int(), d.Int(), unique.Make(string(d.Bytes()))
	return t
}

// tokens is those of a store's latest commits, numbered in their order. The pipeline's mutex guards it.
type tokens struct {
	// kept has the oldest first, whose number is first.
	kept    []keptToken
	first   int64
	numbers map[[16]byte]int64
	// saved is which the latest checkpoint has.
	saved savedTokens
}

// savedTokens is a range of numbers, and a stored format.
type savedTokens struct{ First, End int64 }

func (t *tokens) end() int64 { return t.first + int64(len(t.kept)) }

func (t *tokens) add(token keptToken) {
	if t.numbers == nil {
		t.numbers = map[[16]byte]int64{}
	}
	t.numbers[token.key], t.kept = t.end(), append(t.kept, token)
	t.expire(token.at)
}

func (t *tokens) expire(now int64) {
	for len(t.kept) > MaxTokens || len(t.kept) > 0 && now-t.kept[0].at >= TokenLife.Microseconds() {
		// A replay may add a key again before it has expired the earlier use.
		if key := t.kept[0].key; t.numbers[key] == t.first {
			delete(t.numbers, key)
		}
		t.kept, t.first = t.kept[1:], t.first+1
	}
	if len(t.kept) == 0 {
		t.kept, t.numbers = nil, nil
	}
}

func (s *Store) tokenSpace() storage.Space { return storage.Space{Object: s.id, Part: tokensPart} }

// cut returns what has changed since the checkpoint before.
func (t *tokens) cut(space storage.Space, now int64) (savedTokens, []storage.Section) {
	t.expire(now)
	before, saved := t.saved, savedTokens{t.first, t.end()}
	if t.saved = saved; saved == before {
		return saved, nil
	}
	from := max(before.End, t.first)
	added := slices.Clone(t.kept[from-t.first:])
	return saved, []storage.Section{{Space: space, Write: func(w storage.Writer) error {
		if saved.First > before.First {
			w.DeleteRange(nil, wire.NumberKey(saved.First))
		}
		for i, token := range added {
			w.Set(wire.NumberKey(from+int64(i)), token.append(nil))
		}
		return nil
	}}}
}

func (t *tokens) restore(saved savedTokens, space storage.Space, disk *storage.Snapshot) error {
	if t.saved, t.first = saved, saved.First; saved.First == saved.End {
		return nil
	}
	var malformed error
	err := disk.Scan(space, wire.NumberKey(saved.First), wire.NumberKey(saved.End), func(_, record []byte) bool {
		d := wire.NewDecoder(record)
		t.add(readToken(&d))
		malformed = d.End()
		return malformed == nil
	})
	if t.end() != saved.End {
		malformed = wire.ErrMalformed
	}
	return cmp.Or(err, malformed)
}

// findToken also returns the number of an input that is not before the token's commit.
func (p *Pipeline) findToken(s *Store, key [16]byte) (_ *Token, seq uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.tokens.expire(p.readClock())
	number, ok := s.tokens.numbers[key]
	if !ok {
		return nil, 0
	}
	t := s.tokens.kept[number-s.tokens.first]
	return &Token{t.key, t.digest, t.rows, t.note.Value()}, s.committed
}

// Recall returns the token that a store has with a key, once its commit is sure to be there after
// a crash, or else nil.
func (p *Pipeline) Recall(s *Store, key [16]byte) (*Token, error) {
	t, seq := p.findToken(s, key)
	if t == nil {
		return nil, nil
	}
	return t, p.syncJournal(seq)
}
