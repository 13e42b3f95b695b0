package sql

import (
	"iter"
	"strings"
)

const byteOrderMark = "\uFEFF"

// Parsed is one statement of a script.
type Parsed struct {
	Statement Statement
	// Text runs from the statement's first token to its last, without the
	// semicolon.
	Text string
	// Params is the highest n of any $n in it.
	Params int
}

// Statements parses a script one statement at a time, so a caller can run each
// before a mistake in a later one is found. Empty statements are skipped. The
// sequence ends after the first error, which is an *Error. Positions count from
// the start of the script.
func Statements(script string) iter.Seq2[Parsed, error] {
	return func(yield func(Parsed, error) bool) {
		l := lexer{script: script}
		if strings.HasPrefix(script, byteOrderMark) {
			l.offset = len(byteOrderMark)
		}
		var tokens []token
		for l.offset < len(script) {
			start := l.offset
			parsed, err := catch(func() Parsed {
				tokens = l.statement(tokens[:0])
				return parseStatement(script, tokens)
			})
			if err != nil {
				yield(Parsed{}, discreet(err, script, start))
				return
			}
			if parsed.Statement != nil && !yield(parsed, nil) {
				return
			}
		}
	}
}

func parseStatement(script string, tokens []token) Parsed {
	if len(tokens) == 1 {
		return Parsed{}
	}
	c := &cursor{script: script, tokens: tokens}
	statement := c.statement()
	c.expectKind(endToken)
	text := script[tokens[0].start:tokens[len(tokens)-2].end]
	return Parsed{Statement: statement, Text: text, Params: c.params}
}

// ParseType reads the name of a type, such as "numeric(10, 2)".
func ParseType(text string) (Type, error) {
	return catch(func() Type {
		l := lexer{script: text}
		c := &cursor{script: text, tokens: l.statement(nil)}
		typ, _ := c.typeName()
		if c.peek(0).start < len(text) {
			fail(c.unexpected())
		}
		return typ
	})
}

// fail abandons the statement. The panic ends in catch.
func fail(err *Error) { panic(err) }

// catch returns what parse returns, or the error that it failed with. Any other
// panic, ours or TiDB's, becomes an error too: no text may bring a server down.
func catch[T any](parse func() T) (result T, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Error:
			err = cause
		default:
			err = Errorf(InternalError, "internal error in the parser: %v", cause)
		}
	}()
	return parse(), nil
}

// maxDepth bounds the height of a syntax tree, so that later stages can recurse
// over one. Go cannot recover from a stack overflow.
const maxDepth = 1000

func tooDeep(pos Pos) *Error {
	return Errorf(StatementTooComplex, "statement is nested too deeply").At(pos).
		WithDetail("Brackets, operators, joins and set operations can nest %d levels deep.", maxDepth)
}

// errorNear returns a syntax error that quotes the start of the offending text.
func errorNear(problem, text string) *Error {
	const longest = 60
	text, _, cut := strings.Cut(strings.TrimSpace(text), "\n")
	if cut || len(text) > longest {
		text = strings.ToValidUTF8(text[:min(len(text), longest)], "") + "..."
	}
	return Errorf(SyntaxError, `%s at or near "%s"`, problem, text)
}
