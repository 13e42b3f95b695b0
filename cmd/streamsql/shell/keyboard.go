package shell

import (
	"bufio"
	"context"
	"io"
	"strings"
	"time"
	"unicode"
)

const (
	ctrlC = "\x03"
	// A terminal that is told to mark pastes sends pasteStart and pasteEnd around each.
	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"
)

// keyboard reads a terminal ahead. What is pasted becomes text: a tab in it completes nothing,
// and no control character in it edits.
type keyboard struct {
	// arrived is closed when the terminal has gone.
	arrived chan keys
	// Keys from before this time are skipped.
	wanted time.Time
}

// keys came together, and end with the first line among them.
type keys struct {
	text     string
	endsLine bool
	// at is when they were typed, or when their paste began.
	at time.Time
}

func listen(terminal io.Reader) *keyboard {
	k := &keyboard{arrived: make(chan keys, 4096)}
	go k.read(bufio.NewReader(terminal))
	return k
}

func (k *keyboard) read(in *bufio.Reader) {
	defer close(k.arrived)
	var (
		text             strings.Builder
		at               time.Time
		pasting, afterCR bool
	)
	for {
		r, _, err := in.ReadRune()
		if err != nil {
			return
		}
		if !pasting {
			at = time.Now()
		}
		endsLine := false
		switch {
		case r == '\x1b' && skipMark(in, pasteStart):
			pasting = true
		case r == '\x1b' && skipMark(in, pasteEnd):
			pasting = false
		case r == '\n' && afterCR:
		case r == '\r', r == '\n', !pasting && string(r) == ctrlC:
			text.WriteRune(r)
			endsLine = true
		case pasting && r == '\t':
			text.WriteString(shownTab)
		case !pasting || !unicode.IsControl(r):
			text.WriteRune(r)
		}
		if afterCR = r == '\r'; text.Len() > 0 && (endsLine || in.Buffered() == 0 || text.Len() >= in.Size()) {
			k.arrived <- keys{text.String(), endsLine, at}
			text.Reset()
		}
	}
}

// skipMark reads past a mark whose first byte has been read. It waits for as long as the
// bytes agree: Escape alone does nothing in the editor, so no key is held up.
func skipMark(in *bufio.Reader, mark string) bool {
	for n := 1; n < len(mark); n++ {
		if ahead, err := in.Peek(n); err != nil || string(ahead) != mark[1:n+1] {
			return false
		}
	}
	_, err := in.Discard(len(mark) - 1)
	return err == nil
}

// next waits for keys.
func (k *keyboard) next(ctx context.Context) (text string, endsLine bool, _ error) {
	for {
		select {
		case <-ctx.Done():
			return "", false, ctx.Err()
		case got, open := <-k.arrived:
			if !open {
				return "", false, io.EOF
			}
			if !got.at.Before(k.wanted) {
				return got.text, got.endsLine, nil
			}
		}
	}
}

// discard drops the keys from before a time, with the rest of a paste that had begun by then.
func (k *keyboard) discard(before time.Time) { k.wanted = before }
