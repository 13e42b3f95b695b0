package redis

import (
	"strconv"

	"github.com/streamsql/streamsql/sql"
)

const (
	// keptBytes bounds a buffer that is used again.
	keptBytes = 4 << 20
	// maxCommitBytes is half of what Redis holds for one client by default.
	maxCommitBytes = 512 << 20
)

var errTooLarge = sql.Errorf(sql.ProgramLimitExceeded, "one step has more than 512 MiB of rows, which is too much for a commit to Redis").
	WithHint("Create the sink with snapshot = false, or before its input has grown so large.")

// commands are encoded as they are added, with no allocation for each word.
type commands struct {
	// encoded has all of count commands but the latest, whose words are in latest.
	encoded, latest []byte
	count, words    int
	scratch         []byte
}

func appendHeader(text []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(text, kind), int64(n), 10), '\r', '\n')
}

// add starts a command.
func (c *commands) add(words ...string) {
	c.seal()
	c.count++
	c.word(words...)
}

// word adds to the latest command.
func (c *commands) word(words ...string) {
	for _, word := range words {
		c.endWord(append(c.beginWord(), word...))
	}
}

// beginWord returns what to append a word to, and to give to endWord.
func (c *commands) beginWord() []byte { return c.scratch[:0] }

func (c *commands) endWord(word []byte) {
	c.latest = append(append(appendHeader(c.latest, '$', len(word)), word...), '\r', '\n')
	c.scratch, c.words = word, c.words+1
}

func (c *commands) seal() {
	if c.words > 0 {
		c.encoded = append(appendHeader(c.encoded, '*', c.words), c.latest...)
		c.latest, c.words = c.latest[:0], 0
	}
}

func (c *commands) check() error {
	if len(c.encoded) > maxCommitBytes {
		return errTooLarge
	}
	return nil
}

// take returns the commands, which last until the next is added, and starts anew.
func (c *commands) take() (encoded []byte, count int) {
	c.seal()
	encoded, count = c.encoded, c.count
	if c.encoded, c.count = c.encoded[:0], 0; cap(encoded) > keptBytes {
		*c = commands{}
	}
	return encoded, count
}
