package file

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// PositionsAt implements connector.Seekable. Besides the two ends it knows a line, written
// as rejects name it or, if there is one file, as a number.
func (s *source) PositionsAt(ctx context.Context, place string) (map[string]connector.Position, error) {
	if s.transient {
		return nil, sql.Unsupported(0, "seeking in a pipe")
	}
	inputs, err := s.list()
	if err != nil {
		return nil, err
	}
	var line int64
	switch strings.ToLower(place) {
	case "earliest":
		line = 1
	case "latest":
	default:
		if inputs, line, err = parseLine(place, inputs); err != nil {
			return nil, err
		}
	}
	positions := map[string]connector.Position{}
	for _, in := range inputs {
		text, err := s.textOf(ctx, in)
		if err == nil {
			positions[in.name()], err = findLine(ctx, text, line)
		}
		if in.release(); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

// parseLine returns the one input that a place names, and the line in it.
func parseLine(place string, inputs []input) ([]input, int64, error) {
	colon := strings.LastIndexByte(place, ':')
	line, err := strconv.ParseInt(place[colon+1:], 10, 64)
	if err != nil || line < 1 || colon < 0 && len(inputs) > 1 {
		return nil, 0, sql.Errorf(sql.InvalidParameterValue, "invalid place in the files: %q", place).
			WithHint("Use 'earliest', 'latest', or a file and a line as in '%s:12'.", inputs[0].name())
	}
	if colon < 0 {
		return inputs, line, nil
	}
	i := slices.IndexFunc(inputs, func(in input) bool { return in.name() == place[:colon] })
	if i < 0 {
		return nil, 0, sql.Errorf(sql.UndefinedFile, "%q is not one of the stream's files", place[:colon]).
			WithDetail("The first is %q.", inputs[0].name())
	}
	return inputs[i : i+1], line, nil
}

// findLine returns where a line starts, or with 0 where the input ends.
func findLine(ctx context.Context, in input, line int64) (connector.Position, error) {
	buf := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buf)
	at := position{line: 1}
	for last := false; at.line != line && !last; {
		forget(in, at.offset)
		var n int
		var err error
		if n, last, err = in.readAt(ctx, buf[:], at.offset); err != nil {
			return "", err
		}
		for text := range bytes.Lines(buf[:n]) {
			if at = at.after(text); at.line == line {
				break
			}
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
	}
	if line > at.line {
		return "", sql.Errorf(sql.InvalidParameterValue, "%s has no line %d", in.name(), line)
	}
	l, err := newLandmark(ctx, in, at, at.offset)
	return l.encode(), err
}
