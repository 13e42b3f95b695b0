package redis

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// oldest is the position of whichever entry is the oldest, as opposed to where the option start says.
const oldest connector.Position = "oldest"

// A fetch asks for about chunkBytes, by the size of the entries before.
const chunkBytes, firstCount, mostCount = 512 << 10, 16, 8192

// gatherTime is the pause between fetches from a busy stream. Each fetch costs a step and a
// commit, and more of them would only take the time in which they could be made.
const gatherTime = time.Millisecond

// reader follows a stream. By the rank of its position, it knows how many entries were removed before it got to them.
type reader struct {
	*source
	client  *client
	reading connector.Reading
	at      position
	// offset is that of at, and end that of the stream as last seen.
	offset, end int64
	// begun says that entries which are gone would have been this reading's.
	begun, caughtUp, ended bool
	// until is where a reading that is UntilNow ends.
	until *entryID
	count int
	// busy says that the latest fetch had several entries.
	busy bool
}

// Open implements connector.Source.
func (s *source) Open(_ context.Context, reading connector.Reading) (_ connector.Reader, err error) {
	_, _, start := s.recall()
	from, r := reading.From[s.stream], &reader{source: s, reading: reading, count: firstCount}
	if at := cmp.Or(from, start, oldest); at != oldest {
		if r.at, err = parsePosition(at); err != nil {
			return nil, err
		}
	}
	r.begun, r.offset, r.client = from != "" && from != oldest, r.at.id.offset(), s.connect()
	return r, nil
}

// Partitions implements connector.Reader.
func (r *reader) Partitions() []connector.Partition {
	return []connector.Partition{{Name: r.stream, Size: r.end}}
}

// FixedPartitions implements connector.FixedPartitions.
func (*reader) FixedPartitions() bool { return true }

// Compacted implements connector.Compacted. Entries can be trimmed at any moment.
func (*reader) Compacted() bool { return true }

// Next implements connector.Reader.
func (r *reader) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	if r.ended {
		return connector.Chunk{}, io.EOF
	}
	if r.caughtUp && r.busy {
		time.Sleep(min(r.reading.Budget, gatherTime))
	}
	p, err := r.client.fetch(ctx, r.stream, r.at.id, r.count, r.caughtUp && !r.busy)
	if err != nil {
		r.client.close()
		r.client, r.caughtUp = r.connect(), false
		return connector.Chunk{}, err
	}
	if r.end = p.last.offset(); r.begun && p.exists && r.at.id.isAfter(p.last) {
		return connector.Chunk{}, sql.Errorf(sql.ObjectNotInPrerequisiteState, "stream %q in Redis ends at %s, but has been read up to %s", r.stream, p.last, r.at.id).
			WithDetail("It has been made anew, or has lost its latest entries.").WithHint("Go on with SEEK 'earliest' or 'latest'.")
	}
	if r.reading.UntilNow && r.until == nil {
		r.until = &p.last
	}
	c := &chunk{decoder: r.decoder, ctx: ctx, columns: r.reading.Columns, places: []place{{r.at, r.offset}}}
	next := connector.Chunk{Start: r.at.encode(), Size: r.offset, Bytes: int64(p.bytes), After: c.after, Decode: c.decode}
	if !r.begun {
		next.Start = ""
	}
	r.passRemoved(p, c)
	r.take(p, c)
	next.Size, next.CaughtUp, next.Last = r.offset-next.Size, r.caughtUp, r.ended
	return next, nil
}

// passRemoved moves past the entries that are gone, and gives the chunk a bad record that stands for those that were not read.
func (r *reader) passRemoved(p *page, c *chunk) {
	defer func() { r.begun = true }()
	if p.length > 0 && !p.first.isAfter(r.at.id) {
		return
	}
	// All entries up to the position are gone, and so are among those that the stream has removed.
	unread, next := p.removed()-r.at.rank, position{r.at.id, p.removed()}
	if p.length > 0 {
		next.id = p.first.previous()
	} else if p.last.isAfter(r.at.id) {
		next.id = p.last
	}
	switch {
	case !r.begun:
		r.moveTo(next)
		c.places[0] = place{r.at, r.offset}
		return
	case unread > 0:
		c.loss = sql.Errorf(sql.DataException, "%d entries after %s were trimmed or deleted before they were read", unread, r.at.id).
			WithHint("Have the stream keep more entries.").WithCause(connector.ErrLost)
	case unread < 0:
		c.loss = sql.Errorf(sql.DataException, "the stream was deleted, with any entries after %s that were not read yet", r.at.id).WithCause(connector.ErrLost)
	default:
		return
	}
	r.moveTo(next)
	c.entries, c.places = append(c.entries, entry{id: next.id}), append(c.places, place{r.at, r.offset})
}

// take adds a page's entries to a chunk.
func (r *reader) take(p *page, c *chunk) {
	entries := p.entries
	r.busy = len(entries) > 1
	r.caughtUp = len(entries) < r.count || entries[len(entries)-1].id == p.last
	if r.until != nil {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.id.isAfter(*r.until) })
		r.ended = r.caughtUp || len(entries) < r.count
	}
	c.entries, c.places = append(c.entries, entries...), slices.Grow(c.places, len(entries))
	for _, e := range entries {
		r.at, r.offset = position{e.id, r.at.rank + 1}, max(e.id.offset(), r.offset+1)
		c.places = append(c.places, place{r.at, r.offset})
	}
	if r.caughtUp && !r.ended && !r.at.id.isAfter(p.last) {
		r.moveTo(p.end()) // past entries that have been deleted one by one
		c.places[len(c.entries)] = place{r.at, r.offset}
	}
	if len(entries) > 0 {
		r.count = min(max(chunkBytes/(p.bytes/len(entries)), 1), mostCount, 4*r.count)
	}
}

func (r *reader) moveTo(p position) { r.at, r.offset = p, max(r.offset, p.id.offset()) }

// Close implements connector.Reader.
func (r *reader) Close() error {
	r.client.close()
	return nil
}
