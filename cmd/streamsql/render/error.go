package render

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// Place is the text that the position of an error counts in.
type Place struct {
	Text string
	// File is empty unless the text is from one, in which LinesBefore precede it.
	File        string
	LinesBefore int
}

// Error describes an error as psql does, without a final newline.
func Error(err error, p Place) string {
	line := p.LinesBefore + 1
	var text string
	switch e, isSQL := errors.AsType[*sql.Error](err); {
	case errors.Is(err, context.Canceled):
		return "ERROR:  interrupted"
	case !isSQL:
		text = Message("ERROR", err.Error())
	default:
		text = "ERROR:  " + Printable(e.Message)
		if e.Code != "" {
			text += fmt.Sprintf(" (SQLSTATE %s)", Printable(string(e.Code)))
		}
		if at := int(e.Pos) - 1; at >= 0 && at <= len(p.Text) {
			if line += strings.Count(p.Text[:at], "\n"); e.Hint == "" {
				e = e.WithHint("%s", typographyHint(p.Text[at:]))
			}
			text += "\n" + e.At(e.Pos+sql.Pos(p.LinesBefore)).Excerpt(strings.Repeat("\n", p.LinesBefore)+p.Text)
		}
		text += Remarks("DETAIL", e.Detail) + Remarks("HINT", e.Hint) + Remarks("CONTEXT", e.Context)
	}
	if p.File != "" {
		return fmt.Sprintf("%s:%d: %s", Printable(p.File), line, text)
	}
	return text
}

// typographyHint explains a word, at the start of text, that has what web pages and word
// processors put in place of spaces and quotes. SQL takes those for letters.
func typographyHint(text string) string {
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_':
			return ""
		case unicode.In(r, unicode.Zs, unicode.Cf):
			return fmt.Sprintf("There is an invisible %U here. Remove it, or write a plain space.", r)
		case unicode.In(r, unicode.Pi, unicode.Pf):
			return fmt.Sprintf(`%c is not a quote in SQL. Write ' around a string, or " around a name.`, r)
		}
	}
	return ""
}

// Message returns text under a label such as NOTICE.
func Message(label, text string) string { return Printable(label) + ":  " + Printable(text) }

// Remarks returns what follows a message: each line of text under a label, after a newline.
func Remarks(label, text string) string {
	var remarks strings.Builder
	for line := range strings.Lines(text) {
		remarks.WriteString("\n" + Message(label, strings.TrimSuffix(line, "\n")))
	}
	return remarks.String()
}
