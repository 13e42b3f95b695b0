package message

import (
	"context"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Encoder encodes the changes of one transaction after another, for one goroutine at a time.
type Encoder struct {
	shape
	envelope string
	place    string
	// key and inValue have the columns of the keys, if there are keys, and of the values.
	key, inValue []int
	keys, values format.MessageEncoder
	row          sql.Type // a struct of all columns
	held         deletions
	rejects      []connector.Reject
}

// NewEncoder reads a sink's options. It asks no server.
func NewEncoder(config connector.SinkConfig, topic string) (*Encoder, error) {
	l, err := sinkLayout(config, topic)
	if err != nil {
		return nil, err
	}
	e := &Encoder{envelope: l.envelope, place: fmt.Sprintf("topic %q", topic)}
	if e.shape, err = shapeOf(config.Schema); err != nil {
		return nil, err
	}
	// A key that the query happens to have would only cost appended rows their batching.
	if _, named := l.options.Lookup("key"); named || l.keyFormat != "" || l.envelope != appendOnly {
		e.key = config.Key
	}
	e.inValue, e.row = e.all(), e.structOf(e.all())
	others := e.where(func(column int) bool { return !slices.Contains(e.key, column) })
	if len(e.key) > 0 && !l.keyInValue(len(others)) {
		e.inValue = others
	}
	if err := l.options.Err(); err != nil {
		return nil, err
	}

	codec, err := l.codec(l.format, false)
	if err != nil {
		return nil, err
	}
	if l.envelope == debezium {
		e.values, err = codec.NewEncoder(envelopeSchema(e.row, e.row))
	} else {
		e.values, err = codec.NewEncoder(e.only(e.inValue))
	}
	if err == nil && len(e.key) > 0 {
		e.keys, err = l.keyEncoder(e.only(e.key), e.types[e.key[0]])
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func sinkLayout(config connector.SinkConfig, topic string) (layout, error) {
	envelope := upsert
	if config.AppendOnly {
		envelope = appendOnly
	}
	l, err := readLayout(config.Options, topic, config.TimeZone, envelope)
	switch {
	case err != nil:
	case l.envelope == appendOnly && !config.AppendOnly:
		l.options.Refuse("envelope", "The query changes rows that it has emitted, which 'append' cannot say. Use 'upsert' or 'debezium'.")
	case len(config.Key) > 0:
	case l.envelope == upsert:
		l.options.Refuse("envelope", "The query has no key by which to replace and delete rows. Name one with the option key, or use envelope = 'debezium'.")
	case l.keyFormat != "":
		l.options.Refuse("key_format", "The query has no key. Name one with the option key.")
	}
	return l, l.options.Err()
}

// Appends reports whether the envelope is 'append', so that no message replaces another.
func (e *Encoder) Appends() bool { return e.envelope == appendOnly }

// Upserts reports whether the envelope is 'upsert', so that a message without a value deletes its key.
func (e *Encoder) Upserts() bool { return e.envelope == upsert }

// Begin registers the schemas, and forgets any changes that are held back.
func (e *Encoder) Begin(ctx context.Context) error {
	e.held.reset()
	if err := e.values.Register(ctx); err != nil || e.keys == nil {
		return err
	}
	return e.keys.Register(ctx)
}

// Encode returns the messages for some changes, and the rows that cannot be encoded. It holds
// back a deletion, which a later insertion may turn into an update.
func (e *Encoder) Encode(c connector.Changes) ([]Message, []connector.Reject) {
	b, err := column.BatchOf(c, e.row.Fields())
	if err != nil {
		return nil, slices.Repeat([]connector.Reject{{Place: e.place, Err: err}}, int(c.Batch.NumRows()))
	}
	b, keys := e.encodeKeys(b)
	if e.envelope == debezium {
		return e.withRejects(e.encodeEvents(e.events(b, keys)))
	}
	return e.withRejects(e.encodeRows(b, keys))
}

// Flush returns the messages for the deletions that are held back. It ends a transaction.
func (e *Encoder) Flush() ([]Message, []connector.Reject) {
	defer e.held.reset()
	if e.envelope == debezium {
		var events []event
		for d := range e.held.all() {
			events = append(events, event{key: d.key, before: d.row})
		}
		return e.withRejects(e.encodeEvents(events))
	}
	var messages []Message
	for d := range e.held.all() {
		messages = append(messages, Message{Key: d.key})
	}
	return messages, nil
}

// encodeKeys returns the rows whose key can be encoded, and their keys.
func (e *Encoder) encodeKeys(b *vector.Batch) (*vector.Batch, [][]byte) {
	if e.keys == nil {
		return b, make([][]byte, b.Len)
	}
	keys, faults := e.keys.Encode(vector.Pick(b.Columns, e.key), b.Len)
	if len(faults) == 0 && (e.envelope == appendOnly || !slices.ContainsFunc(keys, func(key []byte) bool { return key == nil })) {
		return b, keys
	}
	problems, kept := e.problems(faults, e.key), make([]int32, 0, b.Len)
	for row, key := range keys {
		problem := problems[row]
		if problem == nil && key == nil && e.envelope != appendOnly {
			problem = sql.Errorf(sql.NullValueNotAllowed, "NULL cannot be a key in this format").WithHint("Use key_format = 'json'.")
		}
		if problem == nil {
			kept = append(kept, int32(row))
		} else {
			e.reject(b, row, column.Within(problem, "key: "))
		}
	}
	return b.Take(kept), vector.Gather(keys, kept)
}

// encodeRows returns a message for each inserted row, and holds back the deletions.
func (e *Encoder) encodeRows(b *vector.Batch, keys [][]byte) []Message {
	inserted := b.Pick(e.inValue)
	if slices.ContainsFunc(b.Weights, func(w int64) bool { return w <= 0 }) {
		rows := make([]int32, 0, b.Len)
		for row, w := range b.Weights {
			if w > 0 {
				rows = append(rows, int32(row))
			}
		}
		inserted = inserted.Take(rows)
	}
	values, faults := e.values.Encode(inserted.Columns, inserted.Len)
	problems, messages, next := e.problems(faults, e.inValue), make([]Message, 0, len(values)), 0
	for row, key := range keys {
		weight := b.Weight(row)
		if weight <= 0 {
			if weight < 0 {
				e.held.hold(deletion{key: key})
			}
			continue
		}
		if problem := problems[next]; problem != nil {
			e.reject(b, row, problem)
			if e.envelope == upsert {
				// The row that this one replaces is no longer true.
				e.held.hold(deletion{key: key})
			}
		} else {
			if e.held.take(key); e.envelope == upsert {
				weight = 1 // a copy would only replace it
			}
			for range weight {
				messages = append(messages, Message{key, values[next]})
			}
		}
		next++
	}
	return messages
}

// problems returns the first fault of each row that has any. Faults count their columns among
// the given ones.
func (e *Encoder) problems(faults []connector.Fault, columns []int) map[int]error {
	if len(faults) == 0 {
		return nil
	}
	problems := map[int]error{}
	for _, f := range slices.Backward(faults) {
		if problems[f.Row] = f.Err; f.Column != connector.WholeRecord {
			problems[f.Row] = column.Within(f.Err, "column %q: ", e.name(columns[f.Column]))
		}
	}
	return problems
}

// reject notes that a row is left out. Its record is JSON, which can say any row.
func (e *Encoder) reject(b *vector.Batch, row int, err error) {
	e.rejectStruct(vector.StructOf(e.row, b.Slice(row, row+1).Columns, 1, nil), err)
}

func (e *Encoder) rejectStruct(row *vector.Vector, err error) {
	record := row.ToJSON(value.NewZone(nil)).AppendText(nil, 0, nil)
	e.rejects = append(e.rejects, connector.Reject{Place: e.place, Record: record, Err: err})
}

func (e *Encoder) withRejects(messages []Message) ([]Message, []connector.Reject) {
	rejects := e.rejects
	e.rejects = nil
	return messages, rejects
}
