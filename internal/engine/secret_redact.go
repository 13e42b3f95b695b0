package engine

import (
	"cmp"
	"context"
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

// A connector may quote any of its options in an error. So one that has been given a secret is
// wrapped, and the secret is taken out of what it says. Errors are not searched for all secrets
// on their way to a client, who could then find one by having guesses quoted back.

// redactor has the ways in which some secrets may be spelled, longest first.
type redactor []string

func (r redactor) with(secrets ...string) redactor {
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

func (r redactor) text(s string) string {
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

// error returns err itself unless that has a secret.
func (r redactor) error(err error) error {
	if err == nil || len(r) == 0 || errors.Is(err, io.EOF) && err.Error() == io.EOF.Error() {
		return err
	}
	e := *sql.AsError(err, sql.IOError)
	said := e.Message + "\n" + e.Detail + "\n" + e.Hint + "\n" + err.Error()
	if r.text(said) == said {
		return err
	}
	e.Message, e.Detail, e.Hint = r.text(e.Message), r.text(e.Detail), r.text(e.Hint)
	return e.WithCause(hiddenCause{err})
}

// hiddenCause lets errors.Is look at an error that nobody can print.
type hiddenCause struct{ err error }

func (hiddenCause) Error() string { return sql.Mask }

func (c hiddenCause) Is(target error) bool { return errors.Is(c.err, target) }

// As finds only what Screen looks for.
func (c hiddenCause) As(target any) bool {
	bad, ok := target.(**source.Quotation)
	return ok && errors.As(c.err, bad)
}

// redact takes the secrets of all the sources that an object rests on out of an error.
func (o *object) redact(err error) error {
	for _, input := range lineage(o) {
		err = input.hidden.error(err)
	}
	return err
}

func (r redactor) source(s connector.Source) connector.Source {
	if len(r) == 0 {
		return s
	}
	return &redactedSource{s, r}
}

// redactedSource has all the optional methods, which do what their absence would if need be.
type redactedSource struct {
	connector.Source
	redactor
}

func (s *redactedSource) Open(ctx context.Context, reading connector.Reading) (connector.Reader, error) {
	r, err := s.Source.Open(ctx, reading)
	if err != nil {
		return nil, s.error(err)
	}
	return &redactedReader{r, s.redactor}, nil
}

func (s *redactedSource) Transient() bool {
	t, ok := s.Source.(connector.Transient)
	return ok && t.Transient()
}

func (s *redactedSource) PositionsAt(ctx context.Context, place string) (map[string]connector.Position, error) {
	seekable, ok := s.Source.(connector.Seekable)
	if !ok {
		return nil, sql.Unsupported(0, "SEEK with this connector")
	}
	positions, err := seekable.PositionsAt(ctx, place)
	return positions, s.error(err)
}

func (s *redactedSource) Close() error {
	if closer, ok := s.Source.(io.Closer); ok {
		return s.error(closer.Close())
	}
	return nil
}

type redactedReader struct {
	connector.Reader
	redactor
}

func (r *redactedReader) FixedPartitions() bool {
	fixed, ok := r.Reader.(connector.FixedPartitions)
	return ok && fixed.FixedPartitions()
}

func (r *redactedReader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	chunk, err := r.Reader.Next(ctx, lagging)
	if decode := chunk.Decode; decode != nil {
		chunk.Decode = func() (connector.Records, error) { return r.records(decode()) }
	}
	return chunk, r.error(err)
}

func (r *redactedReader) records(records connector.Records, err error) (connector.Records, error) {
	records.Faults = slices.Clone(records.Faults)
	for i, f := range records.Faults {
		records.Faults[i].Err = r.error(f.Err)
	}
	if locate := records.Locate; locate != nil {
		records.Locate = func(row int) (string, []byte) {
			place, record := locate(row)
			return r.text(place), record
		}
	}
	return records, r.error(err)
}

func (r *redactedReader) Close() error { return r.error(r.Reader.Close()) }

func (r redactor) writer(w connector.Writer) connector.Writer {
	if len(r) == 0 {
		return w
	}
	if resumer, ok := w.(connector.Resumer); ok {
		return redactedResumer{redactedWriter{w, r}, resumer}
	}
	return redactedWriter{w, r}
}

type redactedWriter struct {
	to connector.Writer
	redactor
}

func (w redactedWriter) Write(ctx context.Context, c connector.Changes) error {
	return w.error(w.to.Write(ctx, c))
}

func (w redactedWriter) Commit(ctx context.Context, step uint64) error {
	return w.error(w.to.Commit(ctx, step))
}

func (w redactedWriter) Close() error { return w.error(w.to.Close()) }

type redactedResumer struct {
	redactedWriter
	resumer connector.Resumer
}

func (w redactedResumer) Committed(ctx context.Context) (uint64, error) {
	step, err := w.resumer.Committed(ctx)
	return step, w.error(err)
}
