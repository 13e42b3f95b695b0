package redis

import (
	"encoding/binary"

	"github.com/streamsql/streamsql/sql"
)

const (
	// packBytes is how much the script unpacks at a time.
	packBytes = 256 << 10
	// maxCommitBytes is half of what Redis takes in one request by default.
	maxCommitBytes = 512 << 20
)

var errTooLarge = sql.Errorf(sql.ProgramLimitExceeded, "one step has more than 512 MiB of rows, which is too much for a commit to Redis").
	WithHint("Create the sink with snapshot = false, or before its input has grown so large.")

// commands are arrays of strings, in packs of MessagePack. A script gets them as few arguments,
// none of which needs an allocation for each value.
type commands struct {
	packs []any
	bytes int
	// pack is the one being filled. It has count commands, the last of which starts at start and has so many words.
	pack                []byte
	count, start, words int
}

const array32, string32, headerSize = 0xdd, 0xdb, 5

func setHeader(header []byte, kind byte, n int) {
	header[0] = kind
	binary.BigEndian.PutUint32(header[1:], uint32(n))
}

// add starts a command.
func (c *commands) add(words ...string) {
	if len(c.pack) >= packBytes {
		c.seal()
	}
	if c.count++; c.pack == nil {
		c.pack = make([]byte, headerSize, 4<<10)
	}
	c.start, c.words, c.pack = len(c.pack), 0, append(c.pack, make([]byte, headerSize)...)
	c.word(words...)
}

// word adds to the latest command.
func (c *commands) word(words ...string) {
	for _, word := range words {
		c.endWord(append(c.beginWord(), word...))
	}
}

// beginWord returns what to append a word to, and to give to endWord.
func (c *commands) beginWord() []byte { return append(c.pack, make([]byte, headerSize)...) }

func (c *commands) endWord(pack []byte) {
	setHeader(pack[len(c.pack):], string32, len(pack)-len(c.pack)-headerSize)
	c.pack, c.words = pack, c.words+1
	setHeader(pack[c.start:], array32, c.words)
}

func (c *commands) seal() {
	setHeader(c.pack, array32, c.count)
	c.packs, c.bytes, c.pack, c.count = append(c.packs, c.pack), c.bytes+len(c.pack), nil, 0
}

func (c *commands) isEmpty() bool { return c.pack == nil }

func (c *commands) check() error {
	if c.bytes > maxCommitBytes {
		return errTooLarge
	}
	return nil
}

// take returns the packs, of which there must be some, and starts anew.
func (c *commands) take() []any {
	c.seal()
	packs := c.packs
	*c = commands{}
	return packs
}
