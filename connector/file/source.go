package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	pq "github.com/streamsql/streamsql/connector/format/parquet"
	"github.com/streamsql/streamsql/sql"
)

const (
	stdinPath = "-"
	stdinName = "stdin"
	parquet   = "parquet"
)

// source is the files that a path names. Each reading lists them anew.
type source struct {
	settings
	path      string
	format    *format.Format // nil for Parquet
	parquet   *pq.Format
	schema    *arrow.Schema
	metadata  map[int]string
	transient bool
	zone      string

	// adviseLate, unless it is nil, is to be given a pipe that has begun.
	adviseLate func(context.Context, input)

	mu    sync.Mutex
	pipes map[string]*spool // by path
}

func (s settings) newSource(config connector.SourceConfig) (connector.Source, error) {
	if config.Options.Bool("follow", false) {
		return s.newFollowed(config)
	}
	src, inputs, err := s.find(config)
	if err != nil {
		return nil, err
	}
	if src.parquet != nil {
		return src.asParquet(inputs)
	}
	if err := src.checkHeads(inputs); err != nil {
		return nil, err
	}
	if config.Notice != nil {
		src.advise(inputs, config)
	}
	return src, nil
}

func (s settings) infer(ctx context.Context, config connector.SourceConfig) (*arrow.Schema, error) {
	src, inputs, err := s.find(config)
	if config.Options.Bool("follow", false) && errors.Is(err, fs.ErrNotExist) {
		return nil, sql.AsError(err, sql.UndefinedFile).WithHint("With no file to infer them from, the columns have to be declared.")
	}
	if err != nil {
		return nil, err
	}
	infer := src.inferText
	if src.parquet != nil {
		infer = inferParquet
	}
	schema, err := infer(ctx, inputs, config.Notice)
	if err != nil {
		return nil, err
	}
	return withFolderColumns(schema, inputs), nil
}

// readOptions returns a source that has no format yet, and the name of that if it is given.
func (s settings) readOptions(config connector.SourceConfig) (_ *source, formatName string, _ error) {
	options := config.Options
	src := &source{
		settings: s, path: options.Required("path"),
		schema: config.Schema, metadata: config.Metadata, pipes: map[string]*spool{}, zone: config.TimeZone,
	}
	formatName = options.OneOf("format", "", format.JSON, format.CSV, parquet)
	if err := options.Err(); err != nil {
		return nil, "", err
	}
	for _, column := range slices.Sorted(maps.Keys(config.Metadata)) {
		if err := checkMetadata(config.Metadata[column], config.Schema.Field(column)); err != nil {
			return nil, "", err
		}
	}
	return src, formatName, nil
}

// find reads the options and lists the inputs, but reads none of those.
func (s settings) find(config connector.SourceConfig) (*source, []input, error) {
	src, name, err := s.readOptions(config)
	if err != nil {
		return nil, nil, err
	}
	inputs, err := src.list()
	if err != nil {
		return nil, nil, err
	}
	src.transient = isTransient(inputs[0])
	return src, inputs, src.useFormat(cmp.Or(name, formatOf(inputs[0].name())), config)
}

func (s *source) useFormat(name string, config connector.SourceConfig) (err error) {
	switch name {
	case "":
		config.Options.Required("format")
		return config.Options.Err()
	case parquet:
		s.parquet, err = pq.New(config)
	default:
		s.format, err = format.New(name, config)
	}
	return err
}

// formatOf returns the format that a file's name suggests, or "".
func formatOf(name string) string {
	switch extension := filepath.Ext(name); strings.ToLower(extension) {
	case ".json", ".jsonl", ".ndjson":
		return format.JSON
	case ".csv", ".tsv":
		return format.CSV
	case ".parquet":
		return parquet
	case ".gz", ".zst", ".xz", ".lz4", ".bz2":
		return formatOf(strings.TrimSuffix(name, extension))
	}
	return ""
}

// checkHeads refuses files with the wrong encoding or header. Pipes are left
// alone: reading one may block.
func (s *source) checkHeads(inputs []input) error {
	for _, in := range inputs {
		if file, ok := in.(*regularFile); ok {
			text, err := s.textOf(context.Background(), file)
			if err == nil {
				_, _, err = s.begin(context.Background(), text)
			}
			if file.release(); err != nil {
				return err
			}
		}
	}
	return nil
}

// begin returns the decoder of the records in an input that textOf has returned, and what precedes the first.
func (s *source) begin(ctx context.Context, in input) (*format.Decoder, position, error) {
	w := window{input: in, buf: make([]byte, headSize(in)), start: position{line: 1}}
	for {
		if err := w.extend(ctx); err != nil {
			return nil, position{}, err
		}
		decoder, skip, err := s.beginText(in.name(), w.data(), w.last)
		if err != nil {
			return nil, position{}, inFile(in, err)
		}
		if decoder != nil {
			return decoder, w.start.after(w.data()[:skip]), nil
		}
	}
}

func headSize(in input) int64 {
	if file, ok := in.(*regularFile); ok {
		return min(file.size()+1, format.HeadSize)
	}
	return format.HeadSize
}

func (s *source) list() ([]input, error) {
	if s.path == stdinPath {
		if s.stdin == nil {
			return nil, sql.Errorf(sql.FeatureNotSupported, "standard input cannot be read here").
				WithHint("path = '-' works with streamsql run, unless the script itself comes from there.")
		}
		return []input{pipe{stdinName, s.stdin}}, nil
	}
	files, err := s.system.listFiles(s.path)
	if err != nil {
		return nil, err
	}
	inputs := make([]input, len(files))
	for i, f := range files {
		if inputs[i] = f; !f.info.Mode().IsRegular() {
			inputs[i] = s.pipe(f.path)
		}
	}
	return inputs, nil
}

// pipe returns a named pipe, with all that earlier readings took from it.
func (s *source) pipe(path string) pipe {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pipes[path] == nil {
		s.pipes[path] = newSpool(func() (io.ReadCloser, error) { return s.system.Open(path) })
	}
	return pipe{path, s.pipes[path]}
}

// Bounded implements connector.Source. A pipe counts as bounded, however long its
// writer takes.
func (s *source) Bounded() bool { return true }

// Transient implements connector.Transient.
func (s *source) Transient() bool { return s.transient }

// isTransient reports whether an input is a pipe, or one of the process's own
// descriptors, which may be a regular file today and anything tomorrow.
func isTransient(in input) bool {
	_, piped := in.(pipe)
	folder := filepath.Dir(in.name())
	return piped || in.name() == "/dev/stdin" || folder == "/dev/fd" || folder == "/proc/self/fd"
}

// Open implements connector.Source.
func (s *source) Open(_ context.Context, reading connector.Reading) (connector.Reader, error) {
	inputs, err := s.list()
	if err != nil {
		return nil, err
	}
	r := &reader{source: s, projection: s.project(reading.Columns)}
	ended := slices.Sorted(slices.Values(reading.Ended))
	for _, in := range inputs {
		if _, found := slices.BinarySearch(ended, in.name()); found {
			continue
		}
		p := &partition{input: in, next: position{line: 1}}
		if from, ok := reading.From[in.name()]; ok {
			if p.resumed, err = parseLandmark(from); err != nil {
				return nil, err
			}
			p.next = p.resumed.position
		}
		r.partitions = append(r.partitions, p)
		r.listed = append(r.listed, connector.Partition{Name: in.name(), Size: in.size()})
	}
	return r, nil
}
