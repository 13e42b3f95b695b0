package file

import (
	"context"
	"io"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
)

// maxOpenFiles bounds the descriptors of a reading that takes turns among files.
const maxOpenFiles = 32

// reader cuts inputs into chunks. It only finds where records end and counts lines;
// the rest of the work is in chunk.decode, which runs in parallel.
type reader struct {
	source     *source
	projection *projection
	listed     []connector.Partition
	partitions []*partition
	ended      int          // all partitions before this one have ended
	open       []*partition // those that may hold a descriptor, oldest first
}

type partition struct {
	input   input
	decoder *format.Decoder // nil until the input's head is read
	first   position        // of the first record
	next    position        // of the next chunk
	resumed landmark        // where the reading began, if it was given a place
	ended   bool
}

// Partitions implements connector.Reader.
func (r *reader) Partitions() []connector.Partition { return r.listed }

// FixedPartitions implements connector.FixedPartitions.
func (r *reader) FixedPartitions() bool { return true }

// Next implements connector.Reader.
func (r *reader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	if err := ctx.Err(); err != nil {
		return connector.Chunk{}, err
	}
	for r.ended < len(r.partitions) && r.partitions[r.ended].ended {
		r.ended++
	}
	if r.ended == len(r.partitions) {
		return connector.Chunk{}, io.EOF
	}
	if lagging < 0 || lagging >= len(r.partitions) || r.partitions[lagging].ended {
		lagging = r.ended
	}
	p := r.partitions[lagging]
	r.makeRoom(p)
	if p.decoder == nil {
		if err := r.begin(ctx, p); err != nil {
			return connector.Chunk{}, err
		}
	}
	next, err := r.read(ctx, p)
	next.Partition = lagging
	return next, err
}

func (r *reader) makeRoom(p *partition) {
	if slices.Contains(r.open, p) {
		return
	}
	if len(r.open) == maxOpenFiles {
		r.open[0].input.release()
		r.open = slices.Delete(r.open, 0, 1)
	}
	r.open = append(r.open, p)
}

// begin reads a partition's header and, if the reading resumes, checks that it
// does so in the same content.
func (r *reader) begin(ctx context.Context, p *partition) error {
	decoder, first, err := r.source.begin(ctx, p.input)
	if err != nil {
		return err
	}
	if err := p.resumed.verify(ctx, p.input); err != nil {
		return err
	}
	p.decoder, p.first = decoder, first
	return nil
}

// read takes a partition's next chunk. The piece of a record that follows the cut
// is read again for the chunk after, so a position is all the state there is.
func (r *reader) read(ctx context.Context, p *partition) (connector.Chunk, error) {
	buf := buffers.Get().(*[chunkSize]byte)
	w := window{input: p.input, start: p.next, buf: buf[:r.source.chunkSize]}
	if w.start.offset < p.first.offset {
		w.start = p.first
	}
	var data []byte
	for len(data) == 0 && !w.last {
		if err := w.extend(ctx); err != nil {
			buffers.Put(buf)
			return connector.Chunk{}, err
		}
		if data = w.data(); !w.last {
			data = data[:p.decoder.Cut(data)]
		}
	}
	start, err := newLandmark(ctx, p.input, p.next, w.start.offset+min(int64(len(data)), sampleSize))
	if err != nil {
		buffers.Put(buf)
		return connector.Chunk{}, err
	}
	p.next, p.ended = w.start.after(data), w.last
	if p.ended {
		p.input.release()
	}
	c := &chunk{projection: r.projection, input: p.input, decoder: p.decoder, start: w.start, end: p.next}
	return connector.Chunk{
		Start: start.encode(), Size: p.next.offset - start.offset, CaughtUp: w.drained, Last: w.last,
		Decode: func() (connector.Records, error) {
			defer buffers.Put(buf)
			return c.decode(data), nil
		},
	}, nil
}

// Close implements connector.Reader.
func (r *reader) Close() error {
	for _, p := range r.open {
		p.input.release()
	}
	return nil
}
