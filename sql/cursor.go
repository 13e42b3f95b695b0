package sql

import (
	"slices"
	"strings"
)

// cursor reads the tokens of one statement. Methods that cannot go on call
// fail, so the grammar reads without an error check on every line.
type cursor struct {
	script string
	tokens []token // ends with an endToken, which is never consumed
	index  int
	params int // the highest parameter number so far

	// For hints: the keywords that would have been taken in place of the present
	// token, and the index just past the last alias that had no AS.
	expected   []string
	afterAlias int
}

// peek returns the token n places ahead.
func (c *cursor) peek(n int) token { return c.tokens[min(c.index+n, len(c.tokens)-1)] }

func (c *cursor) pos() Pos { return c.peek(0).pos() }

func (c *cursor) skip(n int) {
	c.index = min(c.index+n, len(c.tokens)-1)
	c.expected = c.expected[:0]
}

func (c *cursor) next() token {
	t := c.peek(0)
	c.skip(1)
	return t
}

// pastGroup returns the distance to the token that follows the bracketed group
// which opens n places ahead.
func (c *cursor) pastGroup(n int) int { return n + int(c.peek(n).span) + 1 }

// at reports whether the given keywords or symbols come next.
func (c *cursor) at(texts ...string) bool {
	for i, text := range texts {
		if t := c.peek(i); !t.is(text) {
			if i == 0 && t.kind == wordToken && isLetter(text[0]) {
				c.expected = append(c.expected, text)
			}
			return false
		}
	}
	return true
}

// accept consumes all of the given keywords or symbols, or none.
func (c *cursor) accept(texts ...string) bool {
	if !c.at(texts...) {
		return false
	}
	c.skip(len(texts))
	return true
}

// acceptAny consumes and returns one of the given choices, or returns "".
func (c *cursor) acceptAny(choices ...string) string {
	for _, text := range choices {
		if c.accept(text) {
			return text
		}
	}
	return ""
}

func (c *cursor) expect(texts ...string) {
	for _, text := range texts {
		c.expectAny(text)
	}
}

func (c *cursor) expectAny(choices ...string) string {
	text := c.acceptAny(choices...)
	if text == "" {
		fail(c.unexpected())
	}
	return text
}

func (c *cursor) expectKind(kind tokenKind) token {
	if c.peek(0).kind != kind {
		fail(c.unexpected())
	}
	return c.next()
}

// refuse fails if the keywords of a construct that has no syntax tree come next.
func (c *cursor) refuse(construct string, texts ...string) {
	expected := c.expected
	if c.at(texts...) {
		fail(Unsupported(c.pos(), construct))
	}
	c.expected = expected // a hint should not lead here
}

// unexpected returns the syntax error for the present token.
func (c *cursor) unexpected() *Error {
	t := c.peek(0)
	err := c.syntaxErrorAt(t)
	var meant string
	// In SELECT a FORM t the misspelling passes for an alias, and t gets the blame.
	if c.afterAlias > 0 && c.afterAlias == c.index {
		if alias := c.tokens[c.index-1]; alias.kind == wordToken && len(alias.text) > 2 {
			meant = Nearest(alias.text, clauseWords)
		}
	}
	if meant == "" && t.kind == wordToken && !t.in(reserved) && len(t.text) > 2 && !slices.Contains(c.expected, t.text) {
		meant = Nearest(t.text, c.expected)
	}
	if meant != "" {
		return err.WithHint("Did you mean %s?", strings.ToUpper(meant))
	}
	return err
}

func (c *cursor) syntaxErrorAt(t token) *Error {
	if t.start == len(c.script) {
		return Errorf(SyntaxError, "syntax error at end of input").At(t.pos())
	}
	return errorNear("syntax error", c.script[t.start:t.end]).At(t.pos())
}

func (c *cursor) ident() Ident {
	if t := c.peek(0); t.in(reserved) {
		fail(c.syntaxErrorAt(t).WithHint("%s is a reserved word. To use it as a name, write %s.",
			strings.ToUpper(t.text), QuoteIdent(t.text)))
	}
	return c.label()
}

// label reads a name in a place where reserved words are allowed.
func (c *cursor) label() Ident {
	if !c.peek(0).isLabel() {
		fail(c.unexpected())
	}
	t := c.next()
	return Ident{Pos: t.pos(), Name: t.text}
}

// identList reads (a, b, ...).
func (c *cursor) identList() []Ident {
	c.expect("(")
	idents := commaList(c, c.ident)
	c.expect(")")
	return idents
}

// DatabaseName is what the database calls itself, whatever name a client asks for.
const DatabaseName = "streamsql"

// skipDatabase drops the first part of a name that has three.
func (c *cursor) skipDatabase() {
	if first := c.peek(0); first.isLabel() && c.peek(1).is(".") && c.peek(2).isLabel() && c.peek(3).is(".") {
		if first.text != DatabaseName {
			fail(Unsupported(first.pos(), "a name in another database").WithHint("This one is called %s.", DatabaseName))
		}
		c.skip(2)
	}
}

// acceptSchema consumes a qualifier, in quotes or not, if it is the given one.
func (c *cursor) acceptSchema(name string) bool {
	ok := c.peek(0).isLabel() && c.peek(0).text == name && c.peek(1).is(".")
	if ok {
		c.skip(2)
	}
	return ok
}

// objectName reads [[database.]schema.]name.
func (c *cursor) objectName() Name {
	pos := c.pos()
	c.skipDatabase()
	first := c.ident()
	if !c.accept(".") {
		return Name{Pos: pos, Name: first.Name}
	}
	return Name{Pos: pos, Schema: first.Name, Name: c.label().Name}
}

// atBareAlias reports whether the present token is an alias without AS. The
// words of the streaming syntax are not reserved, so what follows them decides.
func (c *cursor) atBareAlias() bool {
	t, next := c.peek(0), c.peek(1)
	switch {
	case t.is("emit"):
		return !next.isName()
	case t.is("asof"):
		return !next.in(joinWords)
	case t.is("qualify"):
		return !startsExpr(next)
	case t.is("match_recognize"):
		return !next.is("(")
	}
	return t.isName()
}

// aliasName reads [[AS] name], with afterAS reading the name if AS is there.
func (c *cursor) aliasName(afterAS func() Ident) Ident {
	if c.accept("as") {
		return afterAS()
	}
	if !c.atBareAlias() {
		return Ident{}
	}
	c.afterAlias = c.index + 1
	return c.label()
}

func startsExpr(t token) bool {
	switch t.kind {
	case endToken:
		return false
	case punctuationToken:
		return t.is("(")
	}
	return !t.in(reserved) || t.in(expressionWords) || t.in(valueFunctions)
}

// commaList reads one or more items with commas between them.
func commaList[T any](c *cursor, item func() T) []T {
	items := []T{item()}
	for c.accept(",") {
		items = append(items, item())
	}
	return items
}
