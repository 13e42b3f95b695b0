package pgformat

import (
	"errors"
	"io"

	"golang.org/x/text/encoding/charmap"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

const (
	batchRows = 4096
	// The buffer grows from leastBuffer to usualBuffer as data keeps coming, and beyond that
	// only for a row that does not fit.
	leastBuffer = 4 << 10
	usualBuffer = 1 << 20
)

// errShort says that a row goes on beyond the data that has been read.
var errShort = errors.New("the row is incomplete")

// CopyReader reads the data of a COPY FROM, whatever the pieces in which it comes.
type CopyReader struct {
	// Reserve is told how much memory the reader is about to need, and may refuse that.
	Reserve func(bytes int64) error

	options  sql.CopyOptions
	relation string
	columns  []sql.StructField
	decoders []*decoder
	charset  *charmap.Charmap
	syntax   lineSyntax

	in io.Reader
	// data[at:] has yet to be decoded, and drained says that no more follows.
	data    []byte
	at      int
	drained bool
	// begun says that what comes before the first row has been read.
	begun bool
	// line counts the lines, or the binary rows, before at.
	line int64
	// places has an entry for each row of the latest batch.
	places []place
	// err is returned once the rows before it have been.
	err error
}

// place is where a row is in data, and the number of its last line.
type place struct {
	start, end int
	line       int64
}

// NewCopyReader returns a reader of rows with some of a relation's columns.
func NewCopyReader(o sql.CopyOptions, relation string, columns []sql.StructField, zone *value.Zone) (_ *CopyReader, err error) {
	r := &CopyReader{options: o, relation: relation, columns: columns, Reserve: func(int64) error { return nil }}
	if r.syntax, err = newLineSyntax(o, columns); err != nil {
		return nil, err
	}
	if r.charset, err = charsetOf(o); err != nil {
		return nil, err
	}
	for _, c := range columns {
		r.decoders = append(r.decoders, newDecoder(c.Type, formatOf(o), zone, 0))
	}
	return r, nil
}

// Open gives the reader its input.
func (r *CopyReader) Open(in io.Reader) {
	if r.in = in; r.charset != nil {
		r.in = r.charset.NewDecoder().Reader(in)
	}
}

// Next returns a dense batch that is not empty, or io.EOF once all input has been read.
func (r *CopyReader) Next() (*vector.Batch, error) {
	if r.err == nil && len(r.places) > 0 {
		for _, d := range r.decoders {
			d.reset(len(r.places))
		}
	}
	r.places = r.places[:0]
	for starved := len(r.data)-r.at < usualBuffer/2; r.err == nil && len(r.places) == 0; starved = true {
		if starved {
			r.err = r.fill()
		}
		for r.err == nil && len(r.places) < batchRows {
			r.err = r.step()
		}
		if errors.Is(r.err, errShort) {
			r.err = nil
		}
	}
	if len(r.places) == 0 {
		return nil, r.err
	}
	b := vector.NewBatch(make([]*vector.Vector, len(r.decoders)), len(r.places))
	for i, d := range r.decoders {
		b.Columns[i] = d.finish(b.Len)
	}
	return b, nil
}

// fill makes room in the buffer, and reads until that is full.
func (r *CopyReader) fill() error {
	if r.drained {
		return nil
	}
	rest := r.data[r.at:]
	if size := cap(r.data); size < usualBuffer || len(rest) == size {
		size = max(leastBuffer, 2*size)
		// A row is in the buffer, in its unescaped fields and in its vectors.
		if err := r.Reserve(3 * int64(size)); err != nil {
			return r.AtLine(err, r.line+1)
		}
		r.data = make([]byte, 0, size)
	}
	r.data, r.at = append(r.data[:0], rest...), 0
	for len(r.data) < cap(r.data) && !r.drained {
		n, err := r.in.Read(r.data[len(r.data):cap(r.data)])
		if r.data, r.drained = r.data[:len(r.data)+n], err == io.EOF; err != nil && !r.drained {
			return err
		}
	}
	return nil
}

// step reads a row, or what comes before the first.
func (r *CopyReader) step() (err error) {
	switch {
	case r.begun && r.options.Binary:
		return r.readBinaryRow()
	case r.begun:
		return r.readLine()
	case r.options.Binary:
		err = r.readBinaryHeader()
	default:
		err = r.readTextHeader()
	}
	r.begun = err == nil
	return err
}

// Line returns the number of the line in which a row of the latest batch ends.
func (r *CopyReader) Line(row int) int64 { return r.places[row].line }

func (r *CopyReader) readBinaryHeader() error {
	f := fields{data: r.data[r.at:]}
	signature, flags := f.take(len(copySignature)), f.int32()
	extension := f.int32()
	switch f.take(max(extension, 0)); {
	case signature != nil && string(signature) != copySignature, signature == nil && r.drained:
		return badFormat("COPY file signature not recognized")
	case f.short && !r.drained:
		return errShort
	case f.short || extension < 0:
		return badFormat("invalid COPY file header")
	case flags>>16 != 0:
		return badFormat("unrecognized critical flags in COPY file header")
	}
	r.at = len(r.data) - len(f.data)
	return nil
}

func (r *CopyReader) readBinaryRow() error {
	f := fields{data: r.data[r.at:]}
	count := f.take(2)
	switch last := string(count) == copyTrailer; {
	case last && len(f.data) > 0:
		return r.AtLine(badFormat("received copy data after EOF marker"), r.line+1)
	case (last || f.short) && !r.drained:
		return errShort
	case last || r.at == len(r.data):
		return io.EOF
	case !f.short && signed(count) != int64(len(r.decoders)):
		return r.AtLine(badFormat("row field count is %d, expected %d", signed(count), len(r.decoders)), r.line+1)
	}
	values := r.syntax.fields[:0]
	for i := range r.decoders {
		size, data := f.int32(), []byte(nil)
		if size >= 0 {
			data = f.take(size)
		}
		switch values = append(values, data); {
		case size < -1:
			return r.inField(badFormat("invalid field size"), r.line+1, i, nil)
		case f.short && r.drained:
			return r.inField(badFormat("unexpected EOF in COPY data"), r.line+1, i, nil)
		case f.short:
			return errShort
		}
	}
	r.syntax.fields, r.at, r.line = values, len(r.data)-len(f.data), r.line+1
	for i, d := range r.decoders {
		if err := d.add(values[i]); err != nil {
			return r.inField(err, r.line, i, nil)
		}
	}
	r.places = append(r.places, place{line: r.line})
	return nil
}
