package file

import (
	"cmp"
	"io"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/file/internal/staging"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/column"
	pq "github.com/streamsql/streamsql/connector/format/parquet"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// layout is what a sink's files are like.
type layout struct {
	columns             []sql.StructField
	format, compression string
	// changes says that a record is a change in Debezium's envelope, and not a row.
	changes bool
	// codec is nil for Parquet.
	codec  format.Codec
	header bool
	// batchBytes of rows are encoded at a time, and groupBytes make a row group.
	batchBytes, groupBytes int
}

func newLayout(config connector.SinkConfig, fileSize int64) (l *layout, err error) {
	options := config.Options
	l = &layout{
		format:     options.OneOf("format", cmp.Or(formatOf(options.String("path", "")), format.JSON), format.JSON, format.CSV, parquet),
		batchBytes: int(min(fileSize/16, 1<<20)), groupBytes: int(min(max(fileSize/2, 16<<10), 32<<20)),
	}
	if l.columns, err = column.Fields(config.Schema); err != nil {
		return nil, err
	}
	for i, c := range l.columns {
		if slices.ContainsFunc(l.columns[:i], func(other sql.StructField) bool { return other.Name == c.Name }) {
			return nil, sql.Errorf(sql.DuplicateColumn, "column %q would be in the files more than once", c.Name).
				WithHint("Readers go by the names. Give one of them another with AS.")
		}
	}
	l.readEnvelope(options, config.AppendOnly)
	if l.format == parquet {
		l.compression = options.OneOf("compression", "snappy", "none", "snappy", "gzip", "zstd")
		return l, options.Err()
	}
	l.compression = options.OneOf("compression", "none", "none", "gzip", "zstd")
	codec := format.CodecConfig{Options: options, TimeZone: config.TimeZone}
	if l.format == format.JSON {
		l.codec, err = format.NewJSON(codec)
		return l, err
	}
	if l.header = options.Bool("header", true); options.String("quote", `"`) == "" {
		options.Refuse("quote", "Some values cannot be written without quotes.")
	}
	// The codec is for messages, and would refuse the option header.
	given := map[string]string{}
	for _, name := range []string{"delimiter", "quote", "null", "timestamp_format"} {
		if text, ok := options.Lookup(name); ok {
			given[name] = text
		}
	}
	codec.Options = connector.NewOptions(given)
	l.codec, err = format.NewCSV(codec)
	return l, cmp.Or(options.Err(), err)
}

func (l *layout) readEnvelope(options *connector.Options, appendOnly bool) {
	const option = "envelope"
	switch envelope := options.OneOf(option, "append", "append", "upsert", "debezium"); {
	case envelope == "upsert":
		options.Refuse(option, "Rows in a file cannot be replaced. Use 'debezium' to write each change.")
	case envelope == "append" && !appendOnly:
		options.Fail(option, sql.Errorf(sql.InvalidParameterValue, "the query changes rows that it has emitted, and rows in a file cannot be changed").
			WithHint("Set envelope = 'debezium' to write each change, or group by a window, whose result comes once."))
	case envelope == "debezium" && l.format == format.CSV:
		options.Refuse("format", "A Debezium envelope needs 'json' or 'parquet'.")
	default:
		l.changes = envelope == "debezium"
	}
}

func (l *layout) extension() string {
	if l.format == parquet {
		return ".parquet"
	}
	return map[string]string{format.JSON: ".jsonl", format.CSV: ".csv"}[l.format] + map[string]string{"gzip": ".gz", "zstd": ".zst"}[l.compression]
}

// rowWriter writes the rows of one file.
type rowWriter interface {
	Write(*vector.Batch) error
	io.Closer
}

// output makes a file of staged records.
type output struct {
	*layout
	rows  rowWriter
	types []sql.Type
	// kept has the columns that the folder's name does not.
	kept []int
	// A step may have staged a single row, so they are gathered for the encoder.
	gathered   []*vector.Batch
	count, sum int
}

// begin starts a file. It goes by the partition's name, which may be from before an ALTER.
func (l *layout) begin(partition string, w io.Writer) (_ staging.File, err error) {
	o, pairs := &output{layout: l}, hivePairs(partition)
	var fields []sql.StructField
	for i, c := range l.columns {
		if o.types = append(o.types, c.Type); !slices.ContainsFunc(pairs, func(p hivePair) bool { return p.column == c.Name }) {
			o.kept, fields = append(o.kept, i), append(fields, c)
		}
	}
	if row := sql.StructOf(l.columns); l.changes {
		fields = []sql.StructField{{Name: "before", Type: row}, {Name: "after", Type: row}, {Name: "op", Type: sql.Text.Type()}}
	}
	if l.format == parquet {
		o.rows, err = pq.NewWriter(w, fields, l.compression, l.groupBytes)
	} else {
		o.rows, err = l.newLineWriter(w, fields)
	}
	return o, err
}

// Add implements staging.File.
func (o *output) Add(record []byte) error {
	d := wire.NewDecoder(record)
	b := vector.ReadStored(&d, o.types)
	if err := d.End(); err != nil {
		return sql.AsError(err, sql.DataCorrupted)
	}
	o.gathered, o.count, o.sum = append(o.gathered, b), o.count+b.Len, o.sum+len(record)
	if o.count < batchRows/2 && o.sum < o.batchBytes/2 {
		return nil
	}
	return o.flush()
}

func (o *output) flush() error {
	if len(o.gathered) == 0 {
		return nil
	}
	b := vector.ConcatBatches(o.gathered)
	if o.gathered, o.count, o.sum = nil, 0, 0; o.changes {
		return o.rows.Write(envelopes(sql.StructOf(o.columns), b))
	}
	return o.rows.Write(b.Pick(o.kept))
}

// Close implements staging.File.
func (o *output) Close() error { return cmp.Or(o.flush(), o.rows.Close()) }

// envelopes returns each change as before, after and op. An update is a deletion and a creation.
func envelopes(row sql.Type, b *vector.Batch) *vector.Batch {
	var before, after vector.Bitmap
	ops := vector.MakeBytes(b.Len, b.Len)
	for i := range b.Len {
		if b.Weight(i) > 0 {
			before.SetNull(i, b.Len)
			ops.Append([]byte{'c'})
		} else {
			after.SetNull(i, b.Len)
			ops.Append([]byte{'d'})
		}
	}
	return vector.NewBatch([]*vector.Vector{
		vector.StructOf(row, b.Columns, b.Len, before), vector.StructOf(row, b.Columns, b.Len, after), vector.OfBytes(sql.Text.Type(), ops, nil),
	}, b.Len)
}
