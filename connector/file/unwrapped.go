package file

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/streamsql/streamsql/connector/format"
)

// textOf returns an input's plain text, which is the input itself unless that is compressed, in
// another encoding or has other line breaks.
func (s *source) textOf(ctx context.Context, in input) (input, error) {
	if _, done := in.(*unwrapped); done {
		return in, nil
	}
	head := make([]byte, 0, 1<<10)
	for {
		n, last, err := in.readAt(ctx, head[len(head):cap(head)], int64(len(head)))
		if err != nil {
			return nil, err
		}
		head = slices.Grow(head[:len(head)+n], n)
		switch plain, known := s.format.IsPlain(head, last); {
		case known && plain:
			return in, nil
		case known:
			return &unwrapped{input: in, format: s.format}, nil
		}
	}
}

// unwrapped is the text of an input that is not plain. That can only be made in order, so it holds
// the stretch that is being read, and starts again to go back before that.
type unwrapped struct {
	input
	format *format.Format

	stored inputReader
	text   io.Reader // nil until readAt needs it
	ended  bool
	held   []byte
	base   int64 // the offset of held
}

func (u *unwrapped) readAt(ctx context.Context, p []byte, offset int64) (n int, last bool, err error) {
	u.stored.ctx = ctx
	if err := u.fill(offset, offset+int64(len(p))); err != nil {
		if u.stored.err == nil {
			err = inFile(u, err)
		}
		u.release()
		return 0, false, err
	}
	if offset > u.end() {
		return 0, false, changed(u.name())
	}
	n = copy(p, u.held[offset-u.base:])
	return n, u.ended && offset+int64(n) == u.end(), nil
}

func (u *unwrapped) end() int64 { return u.base + int64(len(u.held)) }

// fill reads the text between two offsets, or less if a pipe has no more for now.
func (u *unwrapped) fill(from, to int64) (err error) {
	if u.text == nil || from < u.base {
		u.stored = inputReader{ctx: u.stored.ctx, input: u.input}
		u.held, u.base, u.ended = u.held[:0], 0, false
		if u.text, err = u.format.Unwrap(&u.stored); err != nil {
			return err
		}
	}
	for !u.ended && u.end() < to && (u.end() <= from || !u.stored.wouldWait()) {
		if u.end() < from { // as when a reading resumes
			forget(u, from)
		}
		room := int(min(to-u.end(), chunkSize))
		u.held = slices.Grow(u.held, room)
		n, err := u.text.Read(u.held[len(u.held):][:room])
		if u.held, u.ended = u.held[:len(u.held)+n], errors.Is(err, io.EOF); err != nil && !u.ended {
			return err
		}
	}
	return nil
}

// forget tells an input that no chunk will start before an offset. What a landmark there samples stays.
func forget(in input, offset int64) {
	if u, ok := in.(*unwrapped); ok {
		n := max(0, min(offset-sampleSize, u.end())-u.base)
		u.held, u.base = slices.Delete(u.held, 0, int(n)), u.base+n
	}
}

func (*unwrapped) reread(int64, int) []byte { return nil }

func (u *unwrapped) release() {
	u.input.release()
	u.text, u.held = nil, nil
}

// inputReader reads an input in order.
type inputReader struct {
	ctx    context.Context // of the call on whose behalf it reads
	input  input
	offset int64
	err    error
}

func (r *inputReader) Read(p []byte) (n int, err error) {
	var last bool
	if r.err = r.ctx.Err(); r.err == nil {
		n, last, r.err = r.input.readAt(r.ctx, p, r.offset)
	}
	if r.offset += int64(n); last && n == 0 {
		return 0, io.EOF
	}
	return n, r.err
}

func (r *inputReader) wouldWait() bool {
	p, piped := r.input.(pipe)
	return piped && !p.has(r.offset)
}
