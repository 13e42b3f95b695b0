package sql

import (
	"regexp"
	"slices"
	"strings"
)

// Mask stands for a secret in all that is shown. It says nothing of the secret's length.
const Mask = "********"

const maskLiteral = "'" + Mask + "'"

// MaskSecrets returns a script with Mask in the place of passwords, the values of secrets
// and the credentials among options. The script need not be valid or complete: where a
// mistake leaves in doubt how far a secret goes, more is hidden.
func MaskSecrets(script string) string {
	masked, _ := maskAround(script, 0)
	return masked
}

// maskAround also returns what becomes of an offset in the script.
func maskAround(script string, offset int) (string, int) {
	var out strings.Builder
	done, moved := 0, offset
	for l := (lexer{script: script}); l.offset < len(script); {
		for _, s := range l.secrets() {
			out.WriteString(script[done:s.start])
			if offset >= s.end {
				moved = out.Len() + len(s.shown) + offset - s.end
			} else if offset >= s.start {
				moved = out.Len()
			}
			out.WriteString(s.shown)
			done = s.end
		}
	}
	if done == 0 {
		return script, offset
	}
	return out.String() + script[done:], moved
}

// discreet takes any secret out of the error of the statement that starts at an offset.
func discreet(err error, script string, start int) error {
	e := AsError(err, InternalError)
	problem, near, quotes := strings.Cut(e.Message, ` at or near "`)
	if !quotes {
		return err
	}
	l, at := lexer{script: script, offset: start}, int(e.Pos)-1
	for _, s := range l.secrets() {
		if at < s.end && s.start < at+len(near)-1 {
			return Errorf(e.Code, `%s at or near "%s"`, problem, Mask).At(e.Pos).
				WithHint("Write a secret in single quotes, and a quote within it twice.")
		}
	}
	return err
}

var (
	credentialName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|secret|token|credential|authorization|jaas|^http_header\.|` +
		`(^|[._-])(pass|pwd)$|(private|access|api|account|client|encryption|signing|ssl|tls|store)[._-]?key`)
	// An option such as password_file says only where a credential is.
	placeName = regexp.MustCompile(`(?i)[._-](file|path|location|url|endpoint)$`)
	// The groups are a URL's userinfo, and a credential in a query or a connection string.
	embeddedCredential = regexp.MustCompile(`(?i)://([^/\s]*|[^/\s:]*:[^@]*)@|` +
		`(?:passw(?:or)?d|pwd|secret|token|signature|(?:api|access|account)[_-]?key)\s*=\s*('[^']*'|"[^"]*"|[^\s&;]+)`)
	// credentialAhead finds where secrets may begin in text that cannot be split into tokens.
	credentialAhead = regexp.MustCompile(`(?is)\b(?:create|alter)\b.*?(?:(?:passw|secret|token|credential|identified|[._]key)\w*|://)`)
)

func namesCredential(option string) bool {
	return credentialName.MatchString(option) && !placeName.MatchString(option)
}

// Credentials returns the parts of an option's value that are plainly secret.
func (o Option) Credentials() (parts []string) {
	if namesCredential(o.Name.Name) {
		return []string{o.Value}
	}
	for _, match := range embeddedCredential.FindAllStringSubmatch(o.Value, -1) {
		_, password, _ := strings.Cut(match[1], ":")
		parts = append(parts, match[1], password, strings.Trim(match[2], `'"`))
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func maskEmbedded(value string) string {
	for _, at := range slices.Backward(embeddedCredential.FindAllStringSubmatchIndex(value, -1)) {
		value = value[:max(at[2], at[4])] + Mask + value[max(at[3], at[5]):]
	}
	return value
}

// secretSpan is a stretch of a script, and what to show in its place.
type secretSpan struct {
	start, end int
	shown      string
}

func hide(tokens []token) secretSpan {
	return secretSpan{tokens[0].start, tokens[len(tokens)-1].end, maskLiteral}
}

var (
	// dataCommands start the statements that can be long, and have no credentials.
	dataCommands = wordSet("delete insert select update values with")
	secretKinds  = wordSet("role secret user")
	secretLeads  = wordSet("as by password value")
)

// secrets reads a statement, and returns its secrets in their order.
func (l *lexer) secrets() []secretSpan {
	start := l.offset
	var tokens []token
	_, err := catch(func() bool {
		for t := l.next(); t.kind != endToken; t = l.next() {
			if len(tokens) == 1 && tokens[0].in(dataCommands) && (t.is("create") || t.is("alter")) {
				tokens = nil // a semicolon is missing
			}
			if len(tokens) == 0 || !tokens[0].in(dataCommands) {
				tokens = append(tokens, t)
			}
		}
		return true
	})
	spans := withComments(secretsAmong(tokens), tokens, l.script)
	if err == nil {
		return spans
	}
	// A quote may be missing, so that what looks like SQL is the inside of a string.
	l.offset = len(l.script)
	from := l.offset
	if at := credentialAhead.FindStringIndex(l.script[start:]); at != nil {
		from = start + at[1]
		from = l.offset - len(strings.TrimLeft(l.script[from:], " ="))
	}
	if len(spans) > 0 {
		from = min(from, spans[0].start)
	}
	if from == l.offset {
		return nil
	}
	return []secretSpan{{from, l.offset, maskLiteral}}
}

func secretsAmong(tokens []token) (spans []secretSpan) {
	for i := 1; i < len(tokens); i++ {
		switch before, t := tokens[i-1], tokens[i]; {
		case t.in(secretKinds) && (before.is("create") || before.is("alter") || before.is("replace")):
			return append(spans, secretsOfAccount(tokens[i+1:])...)
		case t.kind == stringToken && (before.is("password") || before.is("do") && credentialAhead.MatchString(t.text)):
			spans = append(spans, hide(tokens[i:i+1]))
		case t.is("(") && (before.is("with") || before.is("set")):
			for more := true; more; more = i < len(tokens) && tokens[i].is(",") {
				option := until(tokens[i+1:], func(t token) bool { return t.is(",") || t.is(")") })
				spans, i = append(spans, secretsOfOption(option)...), i+1+len(option)
			}
		}
	}
	return spans
}

// withComments adds the comments between some tokens that have a credential, as one does that
// holds an option's former value. They are hidden whole, so that they still end where they did.
func withComments(spans []secretSpan, tokens []token, script string) []secretSpan {
	for i := 1; i < len(tokens); i++ {
		gap := script[tokens[i-1].end:tokens[i].start]
		comment := strings.TrimSpace(gap)
		start := tokens[i-1].end + strings.Index(gap, comment)
		at, _ := slices.BinarySearchFunc(spans, start, func(s secretSpan, offset int) int { return s.start - offset })
		if comment != "" && (at == 0 || spans[at-1].end <= start) && embeddedCredential.MatchString(comment) {
			spans = slices.Insert(spans, at, secretSpan{start, start + len(comment), "/* " + Mask + " */"})
		}
	}
	return spans
}

// until returns the tokens before the first that passes a test.
func until(tokens []token, test func(token) bool) []token {
	if i := slices.IndexFunc(tokens, test); i >= 0 {
		return tokens[:i]
	}
	return tokens
}

// secretsOfAccount takes what follows the kind in a statement about a user or a secret.
func secretsOfAccount(tokens []token) (spans []secretSpan) {
	for i := 0; i < len(tokens); i++ {
		t, before := tokens[i], tokens[max(0, i-1)]
		if before.is("=") {
			before = tokens[max(0, i-2)]
		}
		led := i > 1 && before.in(secretLeads) && !t.is("=") && !t.is("null")
		if _, isRole := roleNamed(t.text); led || t.kind == stringToken && (!isRole || !before.is("role")) {
			rest := until(tokens[i+1:], func(t token) bool { return t.is(",") || t.is(")") || startsUserOption(t) })
			spans, i = append(spans, hide(tokens[i:i+1+len(rest)])), i+len(rest)
		}
	}
	return spans
}

// secretsOfOption takes name = value, or what was meant for it.
func secretsOfOption(tokens []token) (spans []secretSpan) {
	if len(tokens) == 0 {
		return nil
	}
	name, rest := tokens[0].text, tokens[1:]
	for ; len(rest) > 1 && rest[0].is("."); rest = rest[2:] {
		name += "." + rest[1].text
	}
	if len(rest) > 0 && rest[0].is("=") {
		rest = rest[1:]
	}
	switch {
	case len(rest) == 0, len(rest) == 2 && rest[0].is("secret") && rest[1].isLabel():
		return nil
	case namesCredential(name), len(rest) > 1 && rest[0].is("secret"):
		return []secretSpan{hide(rest)}
	}
	for i, t := range rest {
		if i > 0 && i+1 < len(rest) && namesCredential(t.text) { // a comma is missing
			return append(spans, secretsOfOption(rest[i:])...)
		}
		if masked := maskEmbedded(t.text); masked != t.text {
			spans = append(spans, secretSpan{t.start, t.end, QuoteLiteral(masked)})
		}
	}
	return spans
}
