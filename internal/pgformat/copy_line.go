package pgformat

import (
	"bytes"
	"errors"
	"io"

	"github.com/streamsql/streamsql/internal/sniff"
	"github.com/streamsql/streamsql/internal/vector"
)

const byteOrderMark = "\uFEFF"

func (r *CopyReader) readTextHeader() error {
	// A file that is not text at all is better named than blamed for its first byte.
	if what, _ := sniff.Recognize(r.data); what != "" && r.line == 0 {
		if err := vector.CheckEncoding(r.data[:min(len(r.data), 16)]); err != nil {
			return r.AtLine(err, 1).WithDetail("The data looks like %s.", what).WithHint("COPY takes plain text, by default in UTF-8.")
		}
	}
	if r.at == 0 && bytes.HasPrefix(r.data, []byte(byteOrderMark)) {
		r.at = len(byteOrderMark)
	}
	if !r.options.Header {
		return nil
	}
	p, err := r.splitLine()
	if err != nil || !r.options.MatchHeader {
		return err
	}
	names := r.syntax.fields
	if len(names) != len(r.columns) {
		return r.inLine(r.explain(badFormat("wrong number of fields in header line: got %d, expected %d", len(names), len(r.columns)), p), p)
	}
	for i, c := range r.columns {
		if string(names[i]) != c.Name {
			return r.inLine(badFormat("column name mismatch in header line field %d: got %q, expected %q", i+1, excerpt(names[i]), c.Name), p)
		}
	}
	return nil
}

func (r *CopyReader) readLine() error {
	p, err := r.splitLine()
	if err != nil {
		return err
	}
	values := r.syntax.fields
	if len(values) > len(r.decoders) {
		return r.inLine(r.explain(badFormat("extra data after last expected column"), p), p)
	}
	if r.syntax.forcing {
		r.syntax.force()
	}
	for i, text := range values {
		if err := r.decoders[i].add(text); err != nil {
			return r.inField(r.explain(err, p), p.line, i, text)
		}
	}
	if len(values) < len(r.decoders) {
		return r.inLine(r.explain(badFormat("missing data for column %q", r.columns[len(values)].Name), p), p)
	}
	r.places = append(r.places, p)
	return nil
}

// splitLine moves past the next line, whose fields it leaves in the syntax.
func (r *CopyReader) splitLine() (place, error) {
	data := r.data[r.at:]
	if len(data) == 0 && r.drained {
		return place{}, io.EOF
	}
	l, err := r.syntax.split(data, r.drained)
	p := place{start: r.at, end: r.at + l.length, line: r.line + 1 + l.breaks}
	switch {
	case err == nil:
		r.at, r.line = p.end+l.ending, p.line
		return p, nil
	case errors.Is(err, errShort):
		return p, err
	case errors.Is(err, io.EOF):
		// The client may still fail the COPY.
		if !r.drained {
			if _, err := io.Copy(io.Discard, r.in); err != nil {
				return p, err
			}
		}
		return p, io.EOF
	case l.length == 0:
		return p, r.AtLine(err, p.line)
	}
	return p, r.inLine(err, p)
}
