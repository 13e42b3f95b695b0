package sql

import (
	"slices"
	"strings"
)

// HasMoreTokens reports whether a script has more than a number of tokens before its end or its
// first lexical error. Unlike parsing it takes no memory.
func HasMoreTokens(script string, most int) bool {
	if len(script) <= most {
		return false
	}
	count := 0
	_, _ = catch(func() any { // parsing will find the error again
		for l := (lexer{script: strings.TrimPrefix(script, byteOrderMark)}); count <= most && l.next().start < len(l.script); {
			count++
		}
		return nil
	})
	return count > most
}

// SameDefinition reports whether two CREATE statements differ at most in spaces, comments, the
// case of words, and what they say to do if the object exists.
func SameDefinition(a, b string) bool {
	same, _ := catch(func() bool {
		return slices.EqualFunc(definitionTokens(a), definitionTokens(b), func(a, b token) bool { return a.kind == b.kind && a.text == b.text })
	})
	return same
}

func definitionTokens(statement string) []token {
	l := lexer{script: statement}
	c := &cursor{script: statement, tokens: l.statement(nil)}
	c.expect("create")
	c.accept("or", "replace")
	c.accept("materialized")
	kind := c.next()
	c.accept("if", "not", "exists")
	return append([]token{kind}, c.tokens[c.index:len(c.tokens)-1]...)
}
