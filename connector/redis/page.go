package redis

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// longestWait is how long Redis is asked to wait for an entry.
const longestWait = time.Second

// page is some entries of a stream, and the stream's state at the same moment.
type page struct {
	entries []entry
	bytes   int
	// exists is false for a key that has nothing, which is taken for an empty stream.
	exists bool
	// added counts all entries that the stream has ever had, and length those that it has.
	added, length int64
	// first is the id of its oldest entry, and last the highest that it has ever had.
	first, last entryID
}

// entry has its fields as they were sent: an array of names and values in turn.
type entry struct {
	id     entryID
	fields []byte
}

// each visits an entry's fields.
func (e entry) each(visit func(name, value []byte)) {
	r := reply{data: e.fields}
	for range r.count() / 2 {
		visit(r.text(), r.text())
	}
}

// removed counts the entries that have been trimmed or deleted.
func (p *page) removed() int64 { return p.added - p.length }

// end is the position after all entries.
func (p *page) end() position { return position{p.last, p.added} }

// fetch returns up to so many entries after an id. With wait, it first gives one the time to come.
func (c *client) fetch(ctx context.Context, stream string, after entryID, count int, wait bool) (*page, error) {
	var commands [][]string
	if wait {
		commands = append(commands, []string{"XREAD", "COUNT", "1", "BLOCK", strconv.FormatInt(longestWait.Milliseconds(), 10), "STREAMS", stream, after.String()})
	}
	return c.page(ctx, stream, commands, []string{"XRANGE", stream, "(" + after.String(), "+", "COUNT", strconv.Itoa(count)})
}

// emptyPage asks for a range that has no entries, for the sake of what a page says of its stream.
func (c *client) emptyPage(ctx context.Context, stream string) (*page, error) {
	return c.page(ctx, stream, nil, []string{"XRANGE", stream, "+", "-"})
}

// page runs a command that returns entries, after some others.
func (c *client) page(ctx context.Context, stream string, before [][]string, query []string) (*page, error) {
	r, err := c.send(ctx, append(before, []string{"MULTI"}, []string{"XINFO", "STREAM", stream}, query, []string{"EXEC"})...)
	if err != nil {
		return nil, err
	}
	p := &page{bytes: len(r.data)}
	r.count()
	switch refused := r.refusal(); {
	case refused == nil:
		p.readState(r)
	case strings.HasPrefix(refused.Error(), "WRONGTYPE"):
		return nil, sql.Errorf(sql.WrongObjectType, "key %q in Redis is no stream", stream)
	case !strings.Contains(refused.Error(), "no such key"):
		return nil, explain(refused)
	}
	if refused := r.refusal(); refused != nil {
		return nil, explain(refused)
	}
	p.entries = make([]entry, r.count())
	for i := range p.entries {
		r.count()
		p.entries[i].id = r.id()
		fields := r.data
		r.skip()
		p.entries[i].fields = fields[:len(fields)-len(r.data)]
	}
	return p, r.err
}

func (p *page) readState(r *reply) {
	p.exists = true
	for range r.count() / 2 {
		switch name := r.text(); string(name) {
		case "length":
			p.length = r.integer()
		case "entries-added":
			p.added = r.integer()
		case "recorded-first-entry-id":
			p.first = r.id()
		case "last-generated-id":
			p.last = r.id()
		default:
			r.skip()
		}
	}
}

func (r *reply) id() entryID {
	id, ok := parseID(r.text())
	if !ok {
		r.fail()
	}
	return id
}
