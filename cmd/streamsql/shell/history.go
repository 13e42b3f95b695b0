package shell

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

const (
	historyEntries = 1000
	longestEntry   = 32 << 10
)

// history is a file with a quoted statement in each line. Several shells may append to it at once.
type history struct {
	// path is empty if nothing is kept.
	path string
	// entries is what the file had at the start, and last what was added last.
	entries []string
	last    string
}

func historyPath() string {
	if path, set := os.LookupEnv("STREAMSQL_HISTORY"); set {
		return path
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".streamsql_history")
	}
	return ""
}

// openHistory returns a history even if it fails.
func openHistory(path string) (*history, error) {
	if path == "" {
		return &history{}, nil
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return &history{}, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return &history{}, err
	}
	text, err := io.ReadAll(f)
	if err = cmp.Or(err, f.Chmod(0o600)); err != nil {
		return &history{}, err
	}
	h, lines := &history{path: path}, slices.Collect(strings.Lines(string(text)))
	kept := lines[max(0, len(lines)-historyEntries):]
	for _, line := range kept {
		// A line that a crash has cut short is passed over.
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries, h.last = append(h.entries, entry), entry
		}
	}
	if len(lines) > 2*historyEntries && len(h.entries) > 0 {
		if err := os.WriteFile(path, []byte(strings.Join(kept, "")), 0o600); err != nil {
			return &history{entries: h.entries}, err
		}
	}
	return h, nil
}

// add fails at most once.
func (h *history) add(entry string) error {
	if h.path == "" || entry == h.last {
		return nil
	}
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = f.WriteString(strconv.Quote(entry) + "\n")
		err = errors.Join(err, f.Close())
	}
	if h.last = entry; err != nil {
		h.path = ""
	}
	return err
}

// secretAhead finds what sql.MaskSecrets cannot know of: a secret in a mistyped statement or in a URL.
var secretAhead = regexp.MustCompile(`(?is)\b(password|secret)\b.*['$]|://[^/\s]*:\S*@`)

func isMemorable(i item) bool {
	if name, _ := parseCommand(i.text); i.isCommand() && (name == `\q` || !slices.Contains(commandNames(), name)) {
		return false
	}
	return i.text != "" && len(i.text) <= longestEntry && sql.MaskSecrets(i.text) == i.text && !secretAhead.MatchString(i.text)
}
