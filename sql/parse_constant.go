package sql

import (
	"regexp"
	"strconv"
	"strings"
)

// maxParams is how many parameters the wire protocol can bind.
const maxParams = 1<<16 - 1

// constant reads a literal, a parameter or TYPE 'text', or returns nil.
func (c *cursor) constant() Expr {
	t := c.peek(0)
	var kind LiteralKind
	switch {
	case t.kind == numberToken:
		kind = NumberLiteral
	case t.kind == stringToken:
		kind = StringLiteral
	case t.is("true") || t.is("false"):
		kind = BooleanLiteral
	case t.is("null"):
		kind, t.text = NullLiteral, ""
	case t.kind == paramToken:
		return c.param()
	case c.atTypedLiteral():
		return c.typedLiteral()
	default:
		return nil
	}
	c.skip(1)
	return &Literal{Pos: t.pos(), Kind: kind, Text: t.text}
}

func (c *cursor) param() *Param {
	t := c.next()
	n, err := strconv.Atoi(t.text)
	if err != nil || n < 1 || n > maxParams {
		fail(Errorf(UndefinedParameter, "there is no parameter $%s", t.text).At(t.pos()))
	}
	c.params = max(c.params, n)
	return &Param{Pos: t.pos(), Number: n}
}

// atTypedLiteral looks past what could be a type's name for a string. No type's
// name is reserved, so only the string tells DATE '...' from a column.
func (c *cursor) atTypedLiteral() bool {
	if !c.peek(0).isName() {
		return false
	}
	if c.peek(0).is("pg_catalog") && c.peek(1).is(".") {
		return c.peek(3).kind == stringToken
	}
	n := 1
	if c.peek(n).is("precision") || c.peek(n).is("varying") {
		n++
	}
	if _, known := typeNames[c.peek(0).text]; c.peek(n).is("(") && (known || n > 1 || c.at("char") || c.at("character")) {
		n = c.pastGroup(n)
	}
	if (c.peek(n).is("with") || c.peek(n).is("without")) && c.peek(n+1).is("time") {
		n += 3
	}
	return c.peek(n).kind == stringToken
}

func (c *cursor) typedLiteral() *Cast {
	cast := &Cast{Pos: c.pos()}
	cast.Type, cast.Label = c.typeName()
	t := c.expectKind(stringToken)
	if cast.Type.Kind == Interval {
		t.text = c.intervalFields(t.text)
	}
	cast.Operand = &Literal{Pos: t.pos(), Kind: StringLiteral, Text: t.text}
	return cast
}

var intervalUnits = wordSet("year month day hour minute second")

// intervalForms lists the standard's INTERVAL 'text' FIELD [TO FIELD], each with
// the text that it takes and a template that says the same without the fields.
var intervalForms = map[string]struct {
	text     *regexp.Regexp
	template string
}{
	"year":             {regexp.MustCompile(`^[-+]?\d+$`), "$0 year"},
	"month":            {regexp.MustCompile(`^[-+]?\d+$`), "$0 month"},
	"day":              {regexp.MustCompile(`^[-+]?\d+$`), "$0 day"},
	"hour":             {regexp.MustCompile(`^[-+]?\d+$`), "$0 hour"},
	"minute":           {regexp.MustCompile(`^[-+]?\d+$`), "$0 minute"},
	"second":           {regexp.MustCompile(`^[-+]?\d*\.?\d+$`), "$0 second"},
	"year to month":    {regexp.MustCompile(`^[-+]?\d+-\d+$`), "$0"},
	"day to hour":      {regexp.MustCompile(`^[-+]?\d+ \d+$`), "$0:00"},
	"day to minute":    {regexp.MustCompile(`^[-+]?\d+ \d+:\d+$`), "$0"},
	"day to second":    {regexp.MustCompile(`^[-+]?\d+ \d+:\d+:[\d.]+$`), "$0"},
	"hour to minute":   {regexp.MustCompile(`^[-+]?\d+:\d+$`), "$0"},
	"hour to second":   {regexp.MustCompile(`^[-+]?\d+:\d+:[\d.]+$`), "$0"},
	"minute to second": {regexp.MustCompile(`^([-+]?)(\d+:[\d.]+)$`), "${1}0:$2"},
}

// intervalFields reads the fields after an interval's text, if there are any,
// and folds them into it: '90' MINUTE is '90 minute'.
func (c *cursor) intervalFields(text string) string {
	t := c.peek(0)
	fields := strings.TrimSuffix(t.text, "s")
	if t.kind != wordToken || !intervalUnits[fields] {
		return text
	}
	// Flink takes plurals. PostgreSQL would read '5' MINUTES as five seconds with
	// an alias, which nobody means; after '5 minutes' it is an alias here too.
	if fields != t.text && strings.ContainsFunc(text, func(r rune) bool { return r >= 'A' }) {
		return text
	}
	c.skip(1)
	if c.accept("to") {
		fields += " to " + c.expectAny("month", "hour", "minute", "second")
	}
	form, ok := intervalForms[fields]
	if !ok {
		fail(c.syntaxErrorAt(c.tokens[c.index-1]))
	}
	if text = strings.TrimSpace(text); !form.text.MatchString(text) {
		fail(Unsupported(t.pos(), "this form of INTERVAL ... "+strings.ToUpper(fields)).
			WithHint("Put the units inside the quotes, as in INTERVAL '1.5 hours'."))
	}
	return form.text.ReplaceAllString(text, form.template)
}

// negated returns the text of a number with the other sign.
func negated(number string) string {
	if positive, ok := strings.CutPrefix(number, "-"); ok {
		return positive
	}
	return "-" + number
}
