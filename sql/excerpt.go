package sql

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// How many characters an excerpt keeps on each side of the error.
const (
	excerptBefore = 60
	excerptAfter  = 40
)

// Excerpt returns the line of script that the error points into and a caret
// under the place, as psql prints them, without a final newline:
//
//	LINE 1: SELECT 1 2
//	                 ^
//
// Secrets are masked. It returns "" if the error has no position in script.
func (e *Error) Excerpt(script string) string {
	offset := int(e.Pos) - 1
	if offset < 0 || offset > len(script) {
		return ""
	}
	line := strings.Count(script[:offset], "\n") + 1
	if script, offset = maskAround(script, offset); offset == len(script) {
		// The end of the input is best shown where the last line stops.
		blanks := script
		script = strings.TrimRightFunc(script, unicode.IsSpace)
		line -= strings.Count(blanks[len(script):], "\n")
		offset = len(script)
	}
	head := strings.TrimPrefix(script[:offset], byteOrderMark)
	tail, _, _ := strings.Cut(script[offset:], "\n")

	before := []rune(head[strings.LastIndexByte(head, '\n')+1:])
	if len(before) > excerptBefore {
		before = append([]rune("..."), before[len(before)-excerptBefore:]...)
	}
	after := []rune(strings.TrimSuffix(tail, "\r"))
	if len(after) > excerptAfter {
		after = append(after[:excerptAfter], []rune("...")...)
	}
	lead := fmt.Sprintf("LINE %d: %s", line, string(before))
	return strings.Map(blankControl, lead+string(after)) + "\n" + strings.Repeat(" ", columns(lead)) + "^"
}

// blankControl keeps tabs and escape codes from moving the terminal's cursor.
func blankControl(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

// columns returns how wide text is on a terminal.
func columns(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
