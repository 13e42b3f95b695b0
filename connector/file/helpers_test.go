package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

type options = map[string]string

func withChunkSize(size int) Option { return func(s *settings) { s.chunkSize = size } }

func field(name string, kind sql.Kind) arrow.Field { return vector.ArrowField(name, kind.Type()) }

// configOf describes (path TEXT METADATA, line BIGINT METADATA, n INT, s TEXT).
func configOf(o options) connector.SourceConfig {
	fields := []arrow.Field{field("path", sql.Text), field("line", sql.BigInt), field("n", sql.Int), field("s", sql.Text)}
	return connector.SourceConfig{
		Schema: arrow.NewSchema(fields, nil), Metadata: map[int]string{0: pathKey, 1: lineKey}, Options: connector.NewOptions(o),
	}
}

var allColumns = connector.Reading{Columns: []int{0, 1, 2, 3}}

// writeFiles makes a new working folder with the given files.
func writeFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSource(t *testing.T, o options, settings ...Option) connector.Source {
	t.Helper()
	config := configOf(o)
	s, err := Connector(settings...).NewSource(config)
	must(t, errors.Join(err, config.Options.Check()))
	return s
}

func open(t testing.TB, s connector.Source, reading connector.Reading) connector.Reader {
	t.Helper()
	r, err := s.Open(t.Context(), reading)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

// fetch takes every chunk, and decodes none.
func fetch(t testing.TB, r connector.Reader) (chunks []connector.Chunk) {
	t.Helper()
	for {
		c, err := r.Next(t.Context(), 0)
		if errors.Is(err, io.EOF) {
			return chunks
		}
		must(t, err)
		chunks = append(chunks, c)
	}
}

// rowsOf decodes chunks to a string for each row, with spaces between its values.
func rowsOf(t *testing.T, chunks ...connector.Chunk) (rows []string) {
	t.Helper()
	for _, c := range chunks {
		records, err := c.Decode()
		must(t, err)
		for row := range int(records.Batch.NumRows()) {
			var values []string
			for _, column := range records.Batch.Columns() {
				values = append(values, column.ValueStr(row))
			}
			rows = append(rows, strings.Join(values, " "))
		}
	}
	return rows
}

func readAll(t *testing.T, s connector.Source, reading connector.Reading) string {
	t.Helper()
	return strings.Join(rowsOf(t, fetch(t, open(t, s, reading))...), "; ")
}

// checkError looks for want in an error's code, message, detail and hint.
func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want %q", want)
		return
	}
	e := sql.AsError(err, "")
	if got := fmt.Sprintf("%s %s %s %s", e.Code, e.Message, e.Detail, e.Hint); !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}
