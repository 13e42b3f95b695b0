package file

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
)

// glance is how long standard input has to begin, if that is only for the sake of notices.
const glance = 20 * time.Millisecond

// advise tells of what a user may not expect, going by the start of some inputs. What is wrong
// with those is left for others to find.
func (s *source) advise(inputs []input, config connector.SourceConfig) {
	ctx := context.Background()
	switch _, piped := inputs[0].(pipe); {
	case !piped:
		s.adviseOn(ctx, spread(inputs), config)
	case s.tell != nil:
		// CREATE must not wait for a pipe, whose writer may be slow.
		var told atomic.Bool
		config.Notice = s.tell
		s.adviseLate = func(ctx context.Context, in input) {
			if text, ok := in.(*unwrapped); ok {
				in = text.input
			}
			if _, piped := in.(pipe); piped && !told.Swap(true) {
				s.adviseOn(ctx, []input{in}, config)
			}
		}
	case inputs[0].name() == stdinName: // what is read from another pipe is lost if the source is not used
		brief, cancel := context.WithTimeout(ctx, glance)
		defer cancel()
		s.adviseOn(brief, inputs, config)
	}
}

func (s *source) adviseOn(ctx context.Context, inputs []input, config connector.SourceConfig) {
	const sampleSize = 64 << 10
	if !s.format.IsJSON() {
		s.adviseOnLayout(ctx, inputs, config.Notice)
		return
	} else if config.Inferred > 0 {
		return
	}
	sample := format.NewKeySample()
	for _, in := range inputs {
		_ = s.addTo(ctx, sample, in, sampleSize/min(len(inputs), 4), 0)
	}
	for _, notice := range sample.Lacks(config.Schema, s.notFromRecords(inputs[0].name())) {
		config.Notice(notice)
	}
}

// adviseOnLayout gives each notice once, for the first input that has it.
func (s *source) adviseOnLayout(ctx context.Context, inputs []input, tell func(string)) {
	told := map[string]bool{}
	for _, in := range inputs {
		for _, notice := range s.noticesOf(ctx, in) {
			if !told[notice] {
				told[notice] = true
				tell(in.name() + ": " + notice)
			}
		}
	}
}

func (s *source) noticesOf(ctx context.Context, in input) []string {
	defer in.release()
	text, err := s.textOf(ctx, in)
	if err != nil {
		return nil
	}
	decoder, first, err := s.begin(ctx, text)
	if err != nil {
		return nil
	}
	w := window{input: text, buf: make([]byte, headSize(text)), start: first}
	if w.extend(ctx) != nil {
		return nil
	}
	if w.last {
		return decoder.Notices(w.data())
	}
	return decoder.Notices(w.data()[:decoder.Cut(w.data())])
}
