package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	charset "golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/sniff"
	"github.com/streamsql/streamsql/sql"
)

// Decoders read plain text: UTF-8 whose lines end in a line feed. A file may wrap that in
// compression, in another encoding and in carriage returns, which come off in this order.

const (
	byteOrderMark = "\xef\xbb\xbf"
	// magicSize is how many bytes tell a compression or an encoding.
	magicSize = 4
	// longLine is how far the first line break is looked for.
	longLine = 64 << 10
)

// readEncoding returns nil for UTF-8.
func readEncoding(options *connector.Options) charset.Encoding {
	const option = "encoding"
	name, given := options.Lookup(option)
	// Browsers take ASCII for Windows-1252, which would garble the UTF-8 that is so labelled.
	if !given || strings.HasSuffix(strings.ToLower(name), "ascii") {
		return nil
	}
	// PostgreSQL writes WIN1252.
	if page, ok := strings.CutPrefix(strings.ToLower(name), "win1"); ok {
		name = "windows-1" + page
	}
	e, err := htmlindex.Get(name)
	if err != nil || e == charset.Replacement {
		options.Refuse(option, "Use a name such as 'utf-8', 'utf-16le', 'windows-1252', 'iso-8859-2' or 'shift_jis'.")
	}
	if e == unicode.UTF8 {
		return nil
	}
	return e
}

// encodingOf returns the encoding of the text that starts with head, or nil for UTF-8. A byte
// order mark overrules the option. Nothing tells one code page from another, so none is guessed.
func (f *Format) encodingOf(head []byte) charset.Encoding {
	switch what, _ := sniff.Recognize(head); {
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		return nil
	case what == sniff.UTF32:
		return utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM)
	case what == sniff.UTF16 && head[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case what == sniff.UTF16:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case what != "":
		return nil // Begin says what it is
	}
	return f.encoding
}

// IsPlain reports whether the file that starts with head can go to Begin as it is, without Unwrap.
// The answer is not known while head is too short, which it never is when it is the whole file.
func (f *Format) IsPlain(head []byte, whole bool) (plain, known bool) {
	if !showsMagic(head, whole) {
		return false, false
	}
	if compressionOf(head) != nil || f.encodingOf(head) != nil {
		return false, true
	}
	returns, known := endsLinesInReturns(head, whole)
	return !returns, known
}

func showsMagic(head []byte, whole bool) bool {
	return whole || len(head) >= magicSize || bytes.IndexByte(head, '\n') >= 0
}

// endsLinesInReturns reports whether the first line ends in a carriage return alone, and no later
// one but the last in a line feed. Among line feeds it is a stray character of some field.
func endsLinesInReturns(head []byte, whole bool) (returns, known bool) {
	if what, _ := sniff.Recognize(head); what != "" {
		return false, true
	}
	known, quoted := whole || len(head) >= longLine, false
	text := head[:min(len(head), longLine)]
	for i, c := range text {
		switch quoted = quoted != (c == '"'); {
		case c == '\n' && (!returns || !quoted && len(bytes.TrimLeft(text[i:], "\r\n")) > 0):
			return false, true
		case c == '\r' && !quoted && i+1 < len(text) && text[i+1] != '\r' && text[i+1] != '\n':
			returns = true
		}
	}
	return returns && known, known
}

// Unwrap returns the plain text of a file, of which it reads the start at once. It passes on
// the errors of r as they are.
func (f *Format) Unwrap(r io.Reader) (io.Reader, error) {
	r, head, err := peek(r, showsMagic)
	if c := compressionOf(head); c != nil && err == nil {
		r, head, err = peek(c.reader(r), showsMagic)
	}
	if err != nil {
		return nil, err
	}
	if e := f.encodingOf(head); e != nil {
		r = transform.NewReader(r, e.NewDecoder())
	}
	var returns bool
	r, _, err = peek(r, func(head []byte, whole bool) (known bool) {
		returns, known = endsLinesInReturns(head, whole)
		return known
	})
	if returns {
		r = &lineFeeder{from: r}
	}
	return r, err
}

// peek reads no more of r than it takes to have enough, and returns a reader of all of it.
func peek(r io.Reader, enough func(head []byte, whole bool) bool) (all io.Reader, head []byte, err error) {
	b := bufio.NewReaderSize(r, longLine)
	for {
		_, err := b.Peek(len(head) + 1)
		whole := errors.Is(err, io.EOF)
		if err != nil && !whole {
			return nil, nil, err
		}
		if head, _ = b.Peek(b.Buffered()); enough(head, whole) {
			return b, head, nil
		}
	}
}

// lineFeeder makes a line feed of each carriage return, or of one and the line feed after it.
type lineFeeder struct {
	from io.Reader
	last byte
}

func (l *lineFeeder) Read(p []byte) (n int, err error) {
	size, err := l.from.Read(p)
	for _, c := range p[:size] {
		if c == '\r' {
			p[n], n = '\n', n+1
		} else if c != '\n' || l.last != '\r' {
			p[n], n = c, n+1
		}
		l.last = c
	}
	return n, err
}

// checkPlainText refuses a file none of whose records could be read, so that it
// gives one error that names the cause and not a reject for each line.
func checkPlainText(head []byte, whole bool) error {
	if what, hint := sniff.Recognize(head); what != "" {
		return sql.Unsupported(0, what).WithHint("%s", hint)
	}
	if returns, _ := endsLinesInReturns(head, whole); returns {
		return sql.Unsupported(0, "a carriage return alone as the line break").WithHint(`Convert the file: tr '\r' '\n'.`)
	}
	return nil
}
