package file

import (
	"fmt"
	"io/fs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// identity is a file, as its file system numbers it, and a checksum of how it starts.
type identity struct{ file, head uint64 }

// partitionName is a stored format: "file-head-generation", the first two in hexadecimal.
type partitionName struct {
	identity
	generation int
}

const nameFormat = "%x-%x-%d"

func (n partitionName) String() string { return fmt.Sprintf(nameFormat, n.file, n.head, n.generation) }

func parseName(text string) (n partitionName, _ error) {
	if _, err := fmt.Sscanf(text, nameFormat, &n.file, &n.head, &n.generation); err != nil {
		return n, sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s has been read without follow, which counts in another way", text).
			WithHint("Drop the stream and create it again.")
	}
	return n, nil
}

// stamp tells one state of a file from another.
type stamp struct{ bytes, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// progress says what follows a mark.
type progress int

const (
	unread  progress = iota // perhaps records
	drained                 // nothing
	begun                   // the start of a record
)

// mark is a place in a followed file. As a connector.Position it is a stored format: its fields in
// order, as markFormat writes them.
type mark struct {
	position
	// sum is the CRC-32C of up to guardSize bytes of the text before it.
	sum uint32
	// seen is its offset in the log.
	seen int64
	// stamp is that of the file for which progress holds.
	stamp
	progress progress
	// grows says that the file has grown under its present path.
	grows bool
	path  string
}

const (
	markFormat = "%d:%d:%08x:%d:%d:%d:%d:%t %q"
	guardSize  = 256
)

func startOf(s sighting) mark {
	return mark{position: position{line: 1}, stamp: stampOf(s.info), path: s.path}
}

func (m mark) encode() connector.Position {
	return connector.Position(fmt.Sprintf(markFormat, m.offset, m.line, m.sum, m.seen, m.bytes, m.modified, m.progress, m.grows, m.path))
}

// parseMark takes the empty position for the start.
func parseMark(text connector.Position) (mark, error) {
	m := mark{position: position{line: 1}}
	if text == "" {
		return m, nil
	}
	_, err := fmt.Sscanf(string(text), markFormat, &m.offset, &m.line, &m.sum, &m.seen, &m.bytes, &m.modified, &m.progress, &m.grows, &m.path)
	if err != nil || m.offset < 0 || m.line < 1 {
		return m, sql.Errorf(sql.InvalidParameterValue, "invalid position in a followed file: %q", text)
	}
	return m, nil
}
