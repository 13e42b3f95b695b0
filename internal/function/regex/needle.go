package regex

import (
	"bytes"
	"strings"
)

// Needle is a string to search many texts for. Package bytes looks for a string's
// first byte; a Needle looks for the one least likely to raise false alarms.
type Needle struct {
	text []byte
	rare int
}

// commonBytes lists those of prose, identifiers and URLs, the most frequent last.
const commonBytes = "zqjxkv:=-,ybwgf9876543210.pm/ucdlhrsnioate "

// NewNeedle prepares a search for text, which must not change afterwards.
func NewNeedle(text []byte) Needle {
	n, least := Needle{text: text}, len(commonBytes)
	for i, b := range text {
		if rank := strings.IndexByte(commonBytes, b); rank <= least {
			n.rare, least = i, rank
		}
	}
	return n
}

// Index returns the offset of the needle's first occurrence in s, or -1.
func (n *Needle) Index(s []byte) int {
	const patience = 4
	from, starts := 0, len(s)-len(n.text)+1
	for misses := 0; misses < patience && from < starts && len(n.text) > 0; misses++ {
		at := bytes.IndexByte(s[from+n.rare:starts+n.rare], n.text[n.rare])
		if at < 0 {
			return -1
		}
		if from += at; bytes.HasPrefix(s[from:], n.text) {
			return from
		}
		from++
	}
	if at := bytes.Index(s[from:], n.text); at >= 0 {
		return from + at
	}
	return -1
}
