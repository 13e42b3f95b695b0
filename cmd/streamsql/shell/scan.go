package shell

import (
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	blank  tokenKind = iota // space, or a comment
	word                    // a keyword, a number or an unquoted name
	quoted                  // a string or a quoted name, or the part of it in one line
	symbol                  // any other byte
)

// scanner follows PostgreSQL's quotes, comments and brackets through text that comes in
// whole lines. Unlike the parser's lexer it takes anything, and can stop inside a token.
type scanner struct {
	// closer ends the quotes that are open, within which backslashes may escape.
	closer      string
	backslashes bool
	// continuable says that only spaces and line comments have followed an E'...'. A string after
	// those goes on with it, escapes and all.
	continuable bool
	// These count what is open.
	comments, brackets int
}

// next returns the first token of text, which is not empty.
func (s *scanner) next(text string) (string, tokenKind) {
	continues := s.continuable
	s.continuable = continues && (isSpace(text[0]) || strings.HasPrefix(text, "--"))
	switch c := text[0]; {
	case s.closer != "":
		return s.inQuotes(text, 0), quoted
	case s.comments > 0 || strings.HasPrefix(text, "/*"):
		return s.inComment(text), blank
	case strings.HasPrefix(text, "--"):
		return takeWhile(text, func(c byte) bool { return c != '\n' && c != '\r' }), blank
	case isSpace(c):
		return takeWhile(text, isSpace), blank
	case c == '\'' || c == '"':
		s.closer, s.backslashes = text[:1], continues && c == '\''
		return s.inQuotes(text, 1), quoted
	case (c == 'e' || c == 'E') && strings.HasPrefix(text[1:], "'"):
		s.closer, s.backslashes = "'", true
		return s.inQuotes(text, 2), quoted
	case c == '$':
		if tag := takeWhile(text[1:], isWordByte); strings.HasPrefix(text[1+len(tag):], "$") && !startsWithDigit(tag) {
			s.closer, s.backslashes = text[:len(tag)+2], false
			return s.inQuotes(text, len(s.closer)), quoted
		}
	case isWordByte(c):
		return takeWhile(text, func(c byte) bool { return isWordByte(c) || c == '$' && !startsWithDigit(text) }), word
	case c == '(' || c == '[':
		s.brackets++
	case c == ')' || c == ']':
		s.brackets = max(0, s.brackets-1)
	}
	return text[:1], symbol
}

func (s *scanner) inQuotes(text string, i int) string {
	for ; i < len(text); i++ {
		if s.backslashes && text[i] == '\\' {
			i++
		} else if rest, closes := strings.CutPrefix(text[i:], s.closer); closes {
			if len(s.closer) > 1 || !strings.HasPrefix(rest, s.closer) {
				s.closer, s.continuable = "", s.backslashes
				return text[:len(text)-len(rest)]
			}
			i++ // a doubled quote
		}
	}
	return text
}

func (s *scanner) inComment(text string) string {
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			s.comments, i = s.comments+1, i+1
		case "*/":
			if s.comments, i = s.comments-1, i+1; s.comments == 0 {
				return text[:i+1]
			}
		}
	}
	return text
}

// token is a piece of SQL that is not blank.
type token struct {
	text string
	kind tokenKind
	// start is its offset, and brackets how many are open after it.
	start, brackets int
}

func (t token) is(keyword string) bool { return t.kind != quoted && strings.EqualFold(t.text, keyword) }

func (t token) end() int { return t.start + len(t.text) }

// tokens also returns what is left open.
func tokens(text string) (all []token, s scanner) {
	for at := 0; at < len(text); {
		piece, kind := s.next(text[at:])
		if kind != blank {
			all = append(all, token{piece, kind, at, s.brackets})
		}
		at += len(piece)
	}
	return all, s
}

// unquoted returns text without the single or double quotes that it may be in.
func unquoted(text string) string {
	if len(text) > 1 && (text[0] == '\'' || text[0] == '"') && text[len(text)-1] == text[0] {
		return strings.ReplaceAll(text[1:len(text)-1], text[:1]+text[:1], text[:1])
	}
	return text
}

func takeWhile(text string, belongs func(byte) bool) string {
	n := 0
	for n < len(text) && belongs(text[n]) {
		n++
	}
	return text[:n]
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func isWordByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c >= utf8.RuneSelf
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }
