package pgformat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

func badFormat(format string, args ...any) *sql.Error {
	return sql.Errorf(sql.BadCopyFileFormat, format, args...)
}

// excerpt returns as much of a line or a value as an error shows.
func excerpt(text []byte) string {
	const longest = 100
	if len(text) > longest {
		return strings.ToValidUTF8(string(text[:longest]), "") + "..."
	}
	return string(text)
}

// Blame returns an error with the place of a row of the latest batch.
func (r *CopyReader) Blame(err error, row int) error {
	if r.options.Binary {
		return r.AtLine(err, r.Line(row))
	}
	return r.inLine(err, r.places[row])
}

// AtLine returns an error with the number of a line, whose text may be gone.
func (r *CopyReader) AtLine(err error, line int64) *sql.Error {
	return sql.AsError(err, sql.DataException).WithContext("COPY %s, line %d", r.relation, line)
}

func (r *CopyReader) inLine(err error, p place) error {
	e := r.AtLine(err, p.line)
	return e.WithContext(`%s: "%s"`, e.Context, excerpt(r.data[p.start:p.end]))
}

// inField takes nil for a value that is not text.
func (r *CopyReader) inField(err error, line int64, column int, text []byte) error {
	e := r.AtLine(err, line)
	if e = e.WithContext("%s, column %s", e.Context, r.columns[column].Name); text == nil {
		return e
	}
	return e.WithContext(`%s: "%s"`, e.Context, excerpt(text))
}

// explain adds a hint to the error of the latest line, if that looks as if it were meant otherwise.
func (r *CopyReader) explain(err error, p place) error {
	e, text, values := sql.AsError(err, sql.DataException), r.data[p.start:p.end], r.syntax.fields
	isName := func(value []byte, c sql.StructField) bool {
		return bytes.EqualFold(bytes.TrimSpace(value), []byte(c.Name))
	}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return e.WithHint("The line is empty, and COPY skips none.")
	case slices.EqualFunc(values, r.columns, isName) && p.line == 1:
		return e.WithHint("To skip a line of names, add the option HEADER.")
	case slices.EqualFunc(values, r.columns, isName):
		return e.WithHint("The line has the columns' names. HEADER skips only the first line.")
	case len(values) == len(r.columns):
		return e
	}
	for _, c := range []byte(",;\t|") {
		switch {
		case c == r.options.Delimiter || bytes.Count(text, []byte{c}) < max(1, len(r.columns)-1):
		case c == ',' && !r.options.CSV:
			return e.WithHint("If the data is CSV, add the option FORMAT csv.")
		case c == '\t':
			return e.WithHint(`If tabs part the fields, add the option DELIMITER E'\t'.`)
		default:
			return e.WithHint("If %q parts the fields, add the option DELIMITER '%c'.", string(c), c)
		}
	}
	return e
}
