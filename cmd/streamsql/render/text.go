package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// Printable spells out control characters, so that data cannot steer a terminal.
func Printable(s string) string {
	if !strings.ContainsFunc(s, steers) {
		return s
	}
	var text strings.Builder
	for _, r := range s {
		if steers(r) {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// Width returns how many columns of a terminal a line of printable text takes.
func Width(line string) int { return runewidth.StringWidth(line) }

// Truncate shortens a line of printable text to a width, and shows that it did.
func Truncate(line string, width int) string { return runewidth.Truncate(line, width, "…") }

// Counted returns a number with the right one of two nouns.
func Counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
