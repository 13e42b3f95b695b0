package redis

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// sink is a stream to add to, or hashes to keep.
type sink struct {
	server
	// One of stream and hashes is set. The second is what the hashes' keys start with.
	stream, hashes string
	marker         string
	// xadd starts the command that adds an entry.
	xadd   []string
	fields []sql.StructField
	// key is nil if rows are only appended.
	key  []int
	zone *time.Location
	// field and messages are for entries that have a whole message in one field.
	field    string
	messages *message.Encoder
	reject   func(context.Context, []connector.Reject) error

	// committed is the step of the latest commit that this process has seen succeed.
	committed uint64
}

func newSink(config connector.SinkConfig) (_ connector.Sink, err error) {
	o := config.Options
	s := &sink{server: readServer(o), stream: o.String("stream", ""), hashes: o.String("hashes", ""), marker: "streamsql:sink:" + config.ID, reject: config.Reject}
	if (s.stream == "") == (s.hashes == "") {
		o.Fail("stream", sql.Errorf(sql.InvalidParameterValue, `one of the options "stream" and "hashes" is required, and not both`).
			WithHint("Name a stream to add entries to, or give the start of the hashes' keys, as in hashes = 'totals:'."))
	}
	if s.stream != "" {
		s.xadd, s.field = []string{"XADD", s.stream, "*"}, readField(o)
		// One XTRIM would take at most 10,000 entries.
		if most := o.Int("max_length", 0, 1, math.MaxInt); most > 0 {
			s.xadd = []string{"XADD", s.stream, "MAXLEN", "~", strconv.Itoa(most), "*"}
		}
	}
	switch {
	case s.field != "":
		s.messages, err = message.NewEncoder(config, s.stream)
	case column.ReadUpserts(config, s.hashes != ""):
		s.key = config.Key
	case s.hashes != "":
		o.Refuse("envelope", "A hash is replaced by the next row with its key.")
	}
	if err := cmp.Or(o.Err(), err); err != nil {
		return nil, err
	}
	if s.fields, err = column.Fields(config.Schema); err != nil {
		return nil, err
	}
	s.zone, err = value.LoadZone(config.TimeZone)
	return s, err
}

func (s *sink) place() string {
	if s.stream != "" {
		return "stream " + strconv.Quote(s.stream)
	}
	return "hashes " + strconv.Quote(s.hashes)
}

// Verify implements connector.Verifier.
func (s *sink) Verify(ctx context.Context) (string, error) {
	c := s.connect()
	defer c.close()
	return "", s.verify(ctx, c)
}

func (s *sink) verify(ctx context.Context, c *client) error {
	if err := c.check(ctx); err != nil {
		return err
	}
	if s.stream != "" {
		if _, err := c.emptyPage(ctx, s.stream); err != nil {
			return err
		}
	}
	if s.messages != nil {
		return s.messages.Begin(ctx)
	}
	return nil
}

// Open implements connector.Sink.
func (s *sink) Open(ctx context.Context) (connector.Writer, error) {
	w := &writer{sink: s, client: s.connect(), token: uuid.NewString(), values: value.NewZone(s.zone)}
	err := s.verify(ctx, w.client)
	if err == nil {
		err = w.claim(ctx)
	}
	if err != nil {
		w.client.close()
		return nil, err
	}
	return w, nil
}

// Drop implements connector.Dropper.
func (s *sink) Drop(ctx context.Context) error {
	c := s.connect()
	defer c.close()
	if _, err := c.send(ctx, []string{"DEL", s.marker}); err != nil {
		return sql.AsError(err, sql.IOError).Prefixed("the key %s, which does no harm: ", s.marker)
	}
	return nil
}
