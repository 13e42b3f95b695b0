package file

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
)

const (
	// maxOpenFiles bounds the descriptors of a reading that takes turns among files.
	maxOpenFiles = 32
	// probeSize is how much of a chunk's end is searched for the end of a record.
	probeSize = 2 << 10
)

// reader cuts inputs into chunks. It only finds where records end;
// the rest of the work is in chunk.decode, which runs in parallel.
type reader struct {
	source     *source
	projection *projection
	listed     []connector.Partition
	partitions []*partition
	turns      turns
	open       []*partition // those that may hold a descriptor, oldest first
	probe      [probeSize]byte
}

type partition struct {
	input   input
	decoder *format.Decoder // nil until the input's head is read
	first   position        // of the first record
	next    position        // of the next chunk
	resumed landmark        // where the reading began, if it was given a place
	stored  int64           // as in a landmark, for next
	ended   bool
	// uncounted is the latest stretches, from the first whose line breaks may not be counted.
	// next has the line on which that starts.
	uncounted []*stretch
}

// settle moves next's line past the stretches that are counted or, if it must, past all.
func (p *partition) settle(must bool) {
	for len(p.uncounted) > 0 && (must || p.uncounted[0].counted.Load()) {
		p.next.line, p.uncounted = p.uncounted[0].nextLine(), slices.Delete(p.uncounted, 0, 1)
	}
}

// release frees the input's descriptor, once no stretch needs it.
func (p *partition) release() {
	p.settle(true)
	p.input.release()
}

// isCheapToRelease is false far into a file that would have to be unwrapped from its start again.
func (p *partition) isCheapToRelease() bool {
	_, wrapped := p.input.(*unwrapped)
	return !wrapped || p.ended || p.next.offset <= 4*chunkSize
}

// Partitions implements connector.Reader.
func (r *reader) Partitions() []connector.Partition { return r.listed }

// FixedPartitions implements connector.FixedPartitions.
func (r *reader) FixedPartitions() bool { return true }

// Next implements connector.Reader.
func (r *reader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	lagging, err := r.turns.next(ctx, lagging, len(r.partitions), func(i int) bool { return r.partitions[i].ended })
	if err != nil {
		return connector.Chunk{}, err
	}
	p := r.makeRoom(r.partitions[lagging])
	if p != r.partitions[lagging] {
		lagging = slices.Index(r.partitions, p)
	}
	if p.decoder == nil {
		if err := r.begin(ctx, p); err != nil {
			return connector.Chunk{}, err
		}
	}
	next, ok, err := r.skim(ctx, p)
	if !ok && err == nil {
		next, err = r.read(ctx, p)
	}
	next.Partition = lagging
	return next, err
}

// makeRoom returns the partition to read: p, unless no open one can make way for it.
func (r *reader) makeRoom(p *partition) *partition {
	if slices.Contains(r.open, p) {
		return p
	}
	if len(r.open) == maxOpenFiles {
		i := slices.IndexFunc(r.open, (*partition).isCheapToRelease)
		if i < 0 {
			return r.open[0]
		}
		r.open[i].release()
		r.open = slices.Delete(r.open, i, i+1)
	}
	r.open = append(r.open, p)
	return p
}

// begin reads a partition's header and, if the reading resumes, checks that it
// does so in the same content.
func (r *reader) begin(ctx context.Context, p *partition) error {
	text, err := r.source.textOf(ctx, p.input)
	if err != nil {
		return err
	}
	p.input = text
	decoder, first, err := r.source.begin(ctx, p.input)
	if err != nil {
		return err
	}
	if advise := r.source.adviseLate; advise != nil {
		advise(ctx, p.input)
	}
	if err := p.resumed.verify(ctx, p.input); err != nil {
		return err
	}
	breaks, err := p.resumed.countRest(ctx, p.input)
	if err != nil {
		return err
	}
	p.decoder, p.first, p.next.line, p.stored = decoder, first, p.next.line+breaks, p.resumed.stored
	return nil
}

// skim takes a partition's next chunk without reading it, if it can tell where that ends.
func (r *reader) skim(ctx context.Context, p *partition) (next connector.Chunk, ok bool, err error) {
	file, regular := p.input.(*regularFile)
	offset, size := p.next.offset, r.source.chunkSize
	if !regular || !p.decoder.IsLineByLine() || size <= probeSize || offset < p.first.offset || offset+int64(size) >= file.size() {
		return next, false, nil
	}
	if _, _, err := file.readAt(ctx, r.probe[:], offset+int64(size-probeSize)); err != nil {
		return next, false, err
	}
	cut := p.decoder.Cut(r.probe[:])
	if cut == 0 {
		return next, false, nil
	}
	s := &stretch{offset: offset, size: size - probeSize + cut, from: file, file: file.file}
	p.settle(false)
	start, err := newLandmark(ctx, file, p.next, offset+min(int64(s.size), sampleSize))
	if err != nil {
		return next, false, err
	}
	if n := len(p.uncounted); n > 0 {
		s.before, start.uncounted = p.uncounted[n-1], offset-p.uncounted[0].offset
	} else {
		s.line = p.next.line
	}
	p.next.offset, p.uncounted = offset+int64(s.size), append(p.uncounted, s)
	return connector.Chunk{Start: start.encode(), Size: int64(s.size), Decode: r.newChunk(p, s).decode}, true, nil
}

func (r *reader) newChunk(p *partition, s *stretch) *chunk {
	return &chunk{projection: r.projection, input: p.input, decoder: p.decoder, stretch: s}
}

// read takes a partition's next chunk with its text. The piece of a record that follows the cut
// is read again for the chunk after, so a position is all the state there is.
func (r *reader) read(ctx context.Context, p *partition) (connector.Chunk, error) {
	p.settle(true)
	buf := buffers.Get().(*[chunkSize]byte)
	w := window{input: p.input, start: p.next, buf: buf[:r.source.chunkSize]}
	if w.start.offset < p.first.offset {
		w.start = p.first
	}
	forget(p.input, p.next.offset)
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
	if err == nil && w.last {
		err = p.checkEnd(data)
	}
	if err != nil {
		buffers.Put(buf)
		return connector.Chunk{}, err
	}
	s := &stretch{offset: w.start.offset, size: len(data), buf: buf, data: data, line: w.start.line}
	p.next = position{s.offset + int64(s.size), s.nextLine()}
	c := r.newChunk(p, s)
	next := connector.Chunk{Size: p.next.offset - start.offset, CaughtUp: w.drained, Last: w.last, Decode: c.decode}
	if text, ok := p.input.(*unwrapped); ok {
		// Progress is in the file's own bytes, since only their number is known beforehand.
		start.stored, p.stored = p.stored, max(p.stored, text.stored.offset)
		next.Size, next.Bytes, c.keepsText = p.stored-start.stored, int64(len(data)), true
	}
	if next.Start, p.ended = start.encode(), w.last; p.ended {
		p.release()
	}
	return next, nil
}

// checkEnd refuses a last chunk that shows the file to be cut short. After a SEEK to the end
// there is none to show anything.
func (p *partition) checkEnd(data []byte) error {
	if len(data) == 0 && p.next.offset == p.resumed.end {
		return nil
	}
	return inFile(p.input, p.decoder.CheckEnd(data))
}

// Close implements connector.Reader.
func (r *reader) Close() error {
	for _, p := range r.open {
		p.input.release()
	}
	return nil
}
