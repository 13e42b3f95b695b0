package file

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// maxOpenScans bounds the Parquet files whose pages a reading holds.
const maxOpenScans = 8

// rowFormat is a stored format, that of a position in a Parquet file: how many rows precede it,
// and the file's sum.
const rowFormat = "row %d:%08x"

// parquetSource is a source whose files are Parquet.
type parquetSource struct{ *source }

var errParquetPipe = sql.Unsupported(0, "Parquet from a pipe").WithDetail("A Parquet file is read from its end.").WithHint("Save it, and name the file.")

// asParquet refuses files that do not fit the columns.
func (s *source) asParquet(inputs []input) (connector.Source, error) {
	src, all := &parquetSource{s}, s.projectAll()
	for _, in := range inputs {
		if _, err := src.scan(in, all, ""); err != nil {
			return nil, err
		}
	}
	return src, nil
}

// inferParquet returns the columns of the first file, and tells if some other has different ones.
func inferParquet(_ context.Context, inputs []input, notice func(string)) (first *arrow.Schema, _ error) {
	for _, in := range spread(inputs) {
		file, err := openParquet(in)
		if err != nil {
			return nil, err
		}
		schema, err := file.footer.Schema()
		if err != nil {
			return nil, file.explain(err)
		}
		if first = cmp.Or(first, schema); !first.Equal(schema) && notice != nil {
			notice(fmt.Sprintf("the columns are those of %s, and %s has others", inputs[0].name(), in.name()))
			break
		}
	}
	return first, nil
}

func (s *source) projectAll() *projection {
	return s.project(vector.FirstColumns(s.schema.NumFields()))
}

// scan starts on an input at a position, which may be empty.
func (s *parquetSource) scan(in input, p *projection, from connector.Position) (*parquetScan, error) {
	file, err := openParquet(in)
	if err != nil {
		return nil, err
	}
	row, sum := int64(0), file.sum
	if from != "" {
		if _, err := fmt.Sscanf(string(from), rowFormat, &row, &sum); err != nil || row < 0 {
			return nil, sql.Errorf(sql.InvalidParameterValue, "invalid position in a Parquet file: %q", from)
		}
	}
	if sum != file.sum || row > file.footer.Rows() {
		return nil, changed(in.name())
	}
	return file.scan(p, row)
}

func (f *parquetFile) position(row int64) connector.Position {
	return connector.Position(fmt.Sprintf(rowFormat, row, f.sum))
}

// Open implements connector.Source.
func (s *parquetSource) Open(_ context.Context, reading connector.Reading) (connector.Reader, error) {
	inputs, err := s.list()
	if err != nil {
		return nil, err
	}
	r, ended := &parquetReader{source: s, projection: s.project(reading.Columns)}, slices.Sorted(slices.Values(reading.Ended))
	for _, in := range inputs {
		if _, found := slices.BinarySearch(ended, in.name()); !found {
			r.parts = append(r.parts, &parquetPart{index: len(r.parts), input: in, next: reading.From[in.name()]})
			r.listed = append(r.listed, connector.Partition{Name: in.name(), Size: in.size()})
		}
	}
	return r, nil
}

// PositionsAt implements connector.Seekable, with rows for lines.
func (s *parquetSource) PositionsAt(_ context.Context, place string) (map[string]connector.Position, error) {
	inputs, err := s.list()
	line, latest := int64(1), strings.EqualFold(place, "latest")
	if err == nil && !latest && !strings.EqualFold(place, "earliest") {
		inputs, line, err = parseLine(place, inputs)
	}
	if err != nil {
		return nil, err
	}
	positions := map[string]connector.Position{}
	for _, in := range inputs {
		scan, err := s.scan(in, s.project(nil), "")
		if err != nil {
			return nil, err
		}
		if rows := scan.file.footer.Rows(); latest {
			line = rows + 1
		} else if line > rows+1 {
			return nil, sql.Errorf(sql.InvalidParameterValue, "%s has no row %d", in.name(), line)
		}
		positions[in.name()] = scan.file.position(line - 1)
	}
	return positions, nil
}

type parquetReader struct {
	source     *parquetSource
	projection *projection
	listed     []connector.Partition
	parts      []*parquetPart
	turns      turns
	open       []*parquetPart // those that have a scan, oldest first
}

type parquetPart struct {
	index int
	input input
	next  connector.Position
	scan  *parquetScan
	ended bool
}

// Partitions implements connector.Reader.
func (r *parquetReader) Partitions() []connector.Partition { return r.listed }

// FixedPartitions implements connector.FixedPartitions.
func (r *parquetReader) FixedPartitions() bool { return true }

// Next implements connector.Reader.
func (r *parquetReader) Next(ctx context.Context, lagging int) (_ connector.Chunk, err error) {
	lagging, err = r.turns.next(ctx, lagging, len(r.parts), func(i int) bool { return r.parts[i].ended })
	if err != nil {
		return connector.Chunk{}, err
	}
	p := r.makeRoom(r.parts[lagging])
	if p.scan == nil {
		if p.scan, err = r.source.scan(p.input, r.projection, p.next); err != nil {
			return connector.Chunk{}, err
		}
		r.open = append(r.open, p)
	}
	file, first := p.scan.file, p.scan.Row()
	next := connector.Chunk{Partition: p.index, Start: file.position(first)}
	if next.Decode, err = p.scan.next(); err != nil {
		return connector.Chunk{}, err
	}
	// Progress is in bytes, of which each row has an even share.
	share := func(row int64) int64 {
		return int64(float64(row) / float64(max(1, file.footer.Rows())) * float64(file.size()))
	}
	p.next, next.Size = file.position(p.scan.Row()), share(p.scan.Row())-share(first)
	if p.ended = p.scan.isAtEnd(); p.ended {
		next.Size, next.Last, next.CaughtUp = file.size()-share(first), true, true
		r.release(p)
	}
	return next, nil
}

// makeRoom returns the part to read: p, unless each open one is in the middle of a row group.
func (r *parquetReader) makeRoom(p *parquetPart) *parquetPart {
	if p.scan != nil || len(r.open) < maxOpenScans {
		return p
	}
	i := slices.IndexFunc(r.open, func(p *parquetPart) bool { return p.scan.IsBetweenGroups() })
	if i < 0 {
		return r.open[0]
	}
	r.release(r.open[i])
	return p
}

func (r *parquetReader) release(p *parquetPart) {
	p.scan, r.open = nil, slices.DeleteFunc(r.open, func(other *parquetPart) bool { return other == p })
}

// Close implements connector.Reader. Only pieces hold descriptors.
func (r *parquetReader) Close() error { return nil }
