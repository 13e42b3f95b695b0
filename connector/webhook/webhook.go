// Package webhook is a sink that sends batches of changes to an HTTP endpoint, as JSON by POST.
//
// Delivery is at least once. Each message has an id that it keeps when it is sent again, also after
// a crash, so that a receiver can drop repeats. docs/http.md has the options and the exact promise.
package webhook

import (
	"cmp"
	"context"
	"strconv"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/message"
)

// Connector returns the connector 'webhook', for streamsql.Options.Connectors.
func Connector() connector.Connector {
	return connector.Connector{Name: "webhook", NewSink: newSink}
}

// sink is an endpoint to write to. It outlives its writers, which are replaced after each outage.
type sink struct {
	id       string
	endpoint *endpoint
	encoder  *message.Encoder
	reject   func(context.Context, []connector.Reject) error

	appendOnly bool
	// bare says that a body has only the messages' values.
	bare bool
	// lanes is how many requests may be under way, each with at most so many messages and bytes.
	lanes, batchMessages, batchBytes int

	pacer pacer
	sent  sent
}

func newSink(config connector.SinkConfig) (connector.Sink, error) {
	o := config.Options
	s := &sink{id: config.ID, endpoint: readEndpoint(o), reject: config.Reject, appendOnly: config.AppendOnly}
	keyed, err := s.readEncoding(config)
	if err = cmp.Or(o.Err(), err); err != nil {
		return nil, err
	}
	s.batchMessages, s.batchBytes = o.Int("batch_messages", 1000, 1, 100_000), int(o.Size("batch_size", 1<<20, 16<<20))
	if s.lanes = 1; keyed {
		s.lanes = 4
	}
	if s.lanes = o.Int("concurrency", s.lanes, 1, 64); s.lanes > 1 && !keyed && !config.AppendOnly {
		o.Refuse("concurrency", "Without a key, a row's deletion could overtake its insertion. Name one with the option key.")
	}
	if s.lanes*s.batchBytes > mostInFlight {
		o.Refuse("batch_size", "Multiplied by concurrency it may be "+strconv.Itoa(mostInFlight>>20)+"MiB at most.")
	}
	if s.bare = o.OneOf("body", "messages", "messages", "values") == "values"; s.bare && s.encoder.Upserts() {
		o.Refuse("body", "A deletion has no value. Use envelope = 'debezium'.")
	}
	return s, o.Err()
}

// mostInFlight bounds the bodies of the requests that are under way.
const mostInFlight = 64 << 20

// readEncoding gives the encoder only the options that leave keys and values JSON objects. It
// reports whether there are keys.
func (s *sink) readEncoding(config connector.SinkConfig) (keyed bool, err error) {
	o, passed := config.Options, map[string]string{}
	o.OneOf("format", "json", "json")
	for _, name := range []string{"envelope", "timestamp_format"} {
		if value, given := o.Lookup(name); given {
			passed[name] = value
		}
	}
	appends := config.AppendOnly && o.OneOf("envelope", "append", "append", "upsert", "debezium") == "append"
	if _, named := o.Lookup("key"); len(config.Key) > 0 && (named || !appends) {
		keyed, passed["key_format"] = true, "json"
	}
	config.Options = connector.NewOptions(passed)
	s.encoder, err = message.NewEncoder(config, config.Name)
	return keyed, err
}

// Open implements connector.Sink. It sends nothing, since any request may have effects.
func (s *sink) Open(ctx context.Context) (connector.Writer, error) {
	if err := cmp.Or(s.pacer.await(ctx, briefWait), s.encoder.Begin(ctx)); err != nil {
		return nil, err
	}
	return &writer{sink: s, client: s.endpoint.newClient(s.lanes), queues: make([][]item, s.lanes)}, nil
}
