package message

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Decoder decodes the messages of a topic. It is safe for concurrent use.
type Decoder struct {
	shape
	envelope string
	// stored has the columns that are not METADATA, and key those of them in the primary key.
	stored, key []int
	// inValue has the columns that a value may hold.
	inValue []int
	values  format.MessageDecoder
	// keys has the columns of key as its schema. It is nil if no key is ever read.
	keys format.MessageDecoder
	// lacks is nil unless the columns are declared, and are the keys of plain JSON.
	lacks func(*format.Sample) []string
}

// NewDecoder reads a source's options. It asks no server. The config's Memo is the Decoder's own.
func NewDecoder(config connector.SourceConfig, topic string) (*Decoder, error) {
	l, err := sourceLayout(config, topic)
	if err != nil {
		return nil, err
	}
	l.memo = config.Memo
	d := &Decoder{envelope: l.envelope}
	if l.isSampled() && l.envelope != debezium {
		l.inferred = config.Inferred
	}
	if d.shape, err = shapeOf(config.Schema); err != nil {
		return nil, err
	}
	isMetadata := func(column int) bool { _, is := config.Metadata[column]; return is }
	d.stored = d.where(func(column int) bool { return !isMetadata(column) })
	if l.envelope != appendOnly {
		d.key = slices.DeleteFunc(slices.Clone(config.Key), isMetadata)
	}
	switch {
	case l.envelope != appendOnly && !config.Table:
		l.options.Refuse("envelope", "A stream only gains rows. Use CREATE TABLE with a PRIMARY KEY for messages that change and delete them.")
	case l.envelope != appendOnly && len(config.Key) == 0:
		l.options.Refuse("envelope", "The table needs a PRIMARY KEY, by which messages change and delete its rows.")
	case l.keyFormat != "" && len(d.key) == 0:
		l.options.Refuse("key_format", "It says how to read a table's PRIMARY KEY from the messages' keys. A METADATA FROM 'key' column takes a key as it is.")
	}
	skipped := map[int]string{}
	maps.Copy(skipped, config.Metadata)
	if len(d.key) > 0 && !l.keyInValue(len(d.stored)-len(d.key)) {
		for _, column := range d.key {
			skipped[column] = "key"
		}
	}
	d.inValue = d.where(func(column int) bool { _, is := skipped[column]; return !is })
	if err := l.options.Err(); err != nil {
		return nil, err
	}

	codec, err := l.codec(l.format, false)
	if err != nil {
		return nil, err
	}
	if l.isSampled() && l.envelope != debezium && config.Inferred == 0 {
		// A column of the primary key may be in the messages' keys alone.
		optional := maps.Clone(skipped)
		for _, column := range d.key {
			optional[column] = "key"
		}
		d.lacks = func(sample *format.Sample) []string { return sample.Lacks(config.Schema, optional) }
	}
	if l.envelope == debezium {
		d.values, err = codec.NewDecoder(d.changeSchema(), nil)
	} else {
		d.values, err = codec.NewDecoder(config.Schema, skipped)
	}
	if err == nil && len(d.key) > 0 {
		d.keys, err = l.keyDecoder(d.only(d.key), d.types[d.key[0]])
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func sourceLayout(config connector.SourceConfig, topic string) (layout, error) {
	envelope := appendOnly
	if config.Table && len(config.Key) > 0 {
		envelope = upsert
	}
	return readLayout(config.Options, topic, config.TimeZone, envelope)
}

// Verify checks at CREATE what only a server can tell.
func (d *Decoder) Verify(ctx context.Context) error {
	if err := d.values.Verify(ctx); err != nil || d.keys == nil {
		return err
	}
	return d.keys.Verify(ctx)
}

// Memo returns what Verify has learnt that must hold for good.
func (d *Decoder) Memo() string {
	if r, ok := d.values.(format.Rememberer); ok {
		return r.Memo()
	}
	return ""
}

// Rows has a row for each message. Its fields are as in connector.Records.
type Rows struct {
	Columns []arrow.Array
	Faults  []connector.Fault
	Weights []int64
}

// Decode decodes the given columns, which are ascending indexes into the source's schema and
// not METADATA.
func (d *Decoder) Decode(ctx context.Context, keys, values [][]byte, columns []int) (rows Rows, err error) {
	if d.envelope == debezium {
		rows, err = d.decodeChanges(ctx, values, columns)
	} else {
		rows, err = d.decodeRows(ctx, values, columns)
	}
	if err == nil && d.keys != nil {
		err = d.completeKeys(ctx, &rows, keys, values, columns)
	}
	slices.SortStableFunc(rows.Faults, func(a, b connector.Fault) int { return a.Row - b.Row })
	return rows, err
}

var errTombstone = sql.Errorf(sql.DataException, "the message is a tombstone: it has no value, and envelope 'append' deletes nothing").
	WithHint("A table with a PRIMARY KEY deletes the row that has a tombstone's key.")

// decodeRows decodes values that are plain rows, or tombstones.
func (d *Decoder) decodeRows(ctx context.Context, values [][]byte, columns []int) (Rows, error) {
	inValue := slices.DeleteFunc(slices.Clone(columns), func(column int) bool { return !slices.Contains(d.inValue, column) })
	decoded, err := d.values.Decode(ctx, values, inValue)
	if err != nil {
		return Rows{}, err
	}
	rows := Rows{Columns: make([]arrow.Array, len(columns)), Faults: decoded.Faults}
	for slot, column := range columns {
		if i := slices.Index(inValue, column); i >= 0 {
			rows.Columns[slot] = decoded.Columns[i]
		} else {
			rows.Columns[slot] = vector.Nulls(d.types[column], len(values)).Arrow()
		}
	}
	for row, v := range values {
		switch {
		case v != nil:
		case d.envelope == appendOnly:
			rows.reject(row, errTombstone)
		default:
			rows.weigh(row, -1, len(values))
		}
	}
	return rows, nil
}

func (r *Rows) reject(row int, err error) {
	r.Faults = append(r.Faults, connector.Fault{Row: row, Column: connector.WholeRecord, Err: err})
}

// weigh sets the weight of one of n rows.
func (r *Rows) weigh(row int, weight int64, n int) {
	if r.Weights == nil {
		r.Weights = vector.Filled(n, int64(1))
	}
	r.Weights[row] = weight
}
