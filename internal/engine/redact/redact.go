// Package redact takes secrets out of what a connector says.
//
// A connector may quote any of its options in an error. So one that has been given a secret is
// wrapped, and the secret is taken out of what it says. Errors are not searched for all secrets
// on their way to a client, who could then find one by having guesses quoted back.
package redact

import (
	"cmp"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// Redactor has the ways in which some secrets may be spelled, longest first.
type Redactor []string

// With returns a redactor that knows some more secrets.
func (r Redactor) With(secrets ...string) Redactor {
	next := slices.Clone(r)
	for _, s := range secrets {
		quoted := strconv.Quote(s)
		if s != "" {
			next = append(next, s, quoted[1:len(quoted)-1], strings.ToLower(s), url.QueryEscape(s), url.PathEscape(s), path.Clean(s))
		}
		// What a glob matches has the part before its first wildcard.
		if fixed := strings.IndexAny(s, "*?["); fixed >= wholeWordBelow {
			next = append(next, s[:fixed])
		}
	}
	slices.SortFunc(next, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(next)
}

// wholeWordBelow is the length below which a secret is not looked for within words. To mask each
// "e" of a message would give the secret away.
const wholeWordBelow = 6

// Text masks the secrets in a text.
func (r Redactor) Text(s string) string {
	for _, secret := range r {
		pieces := strings.Split(s, secret)
		var out strings.Builder
		for i, piece := range pieces {
			if i > 0 && len(secret) < wholeWordBelow && splitsWord(pieces[i-1], piece) {
				out.WriteString(secret)
			} else if i > 0 {
				out.WriteString(sql.Mask)
			}
			out.WriteString(piece)
		}
		s = out.String()
	}
	return s
}

func splitsWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return unicode.IsLetter(last) || unicode.IsLetter(first)
}

// Error returns err itself unless that has a secret.
func (r Redactor) Error(err error) error {
	if err == nil || len(r) == 0 || errors.Is(err, io.EOF) && err.Error() == io.EOF.Error() {
		return err
	}
	e := *sql.AsError(err, sql.IOError)
	said := e.Message + "\n" + e.Detail + "\n" + e.Hint + "\n" + err.Error()
	if r.Text(said) == said {
		return err
	}
	e.Message, e.Detail, e.Hint = r.Text(e.Message), r.Text(e.Detail), r.Text(e.Hint)
	return e.WithCause(hiddenCause{err})
}

// hiddenCause lets errors.Is look at an error that nobody can print.
type hiddenCause struct{ err error }

func (hiddenCause) Error() string { return sql.Mask }

func (c hiddenCause) Is(target error) bool { return errors.Is(c.err, target) }

// As finds only what Screen looks for, and that it is an outage.
func (c hiddenCause) As(target any) bool {
	if outage, ok := target.(**connector.Outage); ok && errors.As(c.err, outage) {
		*outage = &connector.Outage{Err: errors.New(sql.Mask)}
		return true
	}
	bad, ok := target.(**source.Quotation)
	return ok && errors.As(c.err, bad)
}
