//go:build integration && linux

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/klauspost/compress/zstd"
)

// mount is a folder that the server reaches by a link, which can be made to lead nowhere.
type mount struct{ folder, link string }

func newMount(t *testing.T) mount {
	m := mount{filepath.Join(t.TempDir(), "disk"), ""}
	m.link = m.folder + "-link"
	must(0, errors.Join(os.Mkdir(m.folder, 0o700), os.WriteFile(m.folder+"-gone", nil, 0o600)))
	m.up()
	return m
}

func (m mount) point(target string) {
	must(0, errors.Join(os.Symlink(target, m.link+"-next"), os.Rename(m.link+"-next", m.link)))
}

func (m mount) up()   { m.point("disk") }
func (m mount) down() { m.point("disk-gone") }

func (m mount) append(name string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(m.folder, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// A reader may well see the first half alone.
	_, first := file.Write(data[:len(data)/2])
	_, second := file.Write(data[len(data)/2:])
	return errors.Join(first, second, file.Close())
}

func asJSONLines(events []event) []byte {
	var out bytes.Buffer
	for _, e := range events {
		must(0, json.NewEncoder(&out).Encode(e))
	}
	return out.Bytes()
}

func asCSV(events []event) []byte {
	var out bytes.Buffer
	w := csv.NewWriter(&out)
	for _, e := range events {
		must(0, w.Write([]string{fmt.Sprint(e.ID), e.Note, fmt.Sprint(e.Qty)}))
	}
	w.Flush()
	return out.Bytes()
}

func asGzip(events []event) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.HuffmanOnly))
	must(w.Write(asJSONLines(events)))
	must(0, w.Close())
	return out.Bytes()
}

func asParquet(events []event) []byte {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "note", Type: arrow.BinaryTypes.String}, {Name: "qty", Type: arrow.PrimitiveTypes.Int32},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, bytes.NewReader(must(json.Marshal(events))))
	var out bytes.Buffer
	w := must(pqarrow.NewFileWriter(schema, &out, nil, pqarrow.DefaultWriterProps()))
	must(0, errors.Join(w.Write(must(batch, err)), w.Close()))
	return out.Bytes()
}

func TestIntegrationFollowedFilesConform(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		path, format string
		table        bool
		// add writes the nth batch of events.
		add func(m mount, n int, events []event) error
	}{
		"growing CSV into a table": {"a.csv", "csv", true, func(m mount, _ int, events []event) error { return m.append("a.csv", asCSV(events)) }},
		"rotated JSON": {"a.log*", "json", false, func(m mount, n int, events []event) error {
			if n%5 == 1 && n > 1 {
				must(0, os.Rename(m.folder+"/a.log", fmt.Sprint(m.folder, "/a.log.", n)))
			}
			return m.append("a.log", asJSONLines(events))
		}},
		"folder of gzip":    {"", "json", false, func(m mount, n int, events []event) error { return m.append(fmt.Sprint(n), asGzip(events)) }},
		"folder of Parquet": {"", "parquet", false, func(m mount, n int, events []event) error { return m.append(fmt.Sprint(n), asParquet(events)) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conformSource(t, func(t *testing.T) sourceRig {
				m, n := newMount(t), 0
				if c.format == "csv" {
					must(0, m.append(c.path, []byte("id,note,qty\n")))
				}
				return sourceRig{
					options: fmt.Sprintf("connector = 'file', path = '%s/%s', format = '%s', follow = true", m.link, c.path, c.format),
					table:   c.table, down: m.down, up: m.up, add: func(events []event) error { n++; return c.add(m, n, events) },
				}
			})
		})
	}
}

// eventsIn reads a sink's file without any of the engine's code.
func eventsIn(t *testing.T, path string) (events []event) {
	data := must(os.ReadFile(path))
	switch filepath.Ext(path) {
	case ".gz":
		for _, fields := range must(csv.NewReader(must(gzip.NewReader(bytes.NewReader(data)))).ReadAll())[1:] {
			events = append(events, event{must(strconv.ParseInt(fields[0], 10, 64)), fields[1], int32(must(strconv.Atoi(fields[2])))})
		}
		return events
	case ".zst":
		data = must(io.ReadAll(must(zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1)))))
	case ".parquet":
		var lines bytes.Buffer
		table := must(pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
		for batches := array.NewTableReader(table, 0); batches.Next(); {
			must(0, array.RecordToJSON(batches.RecordBatch(), &lines))
		}
		data = lines.Bytes()
	}
	var inFolder event
	if column, text, _ := strings.Cut(filepath.Base(filepath.Dir(path)), "="); column == "qty" {
		inFolder.Qty = int32(must(strconv.Atoi(text)))
	} else {
		inFolder.Note = must(url.PathUnescape(text))
	}
	for line := range bytes.Lines(data) {
		e := inFolder
		must(0, json.Unmarshal(line, &e))
		events = append(events, e)
	}
	return events
}

func TestIntegrationFileSinkConforms(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{
		"JSON in partitions": "partition_by = 'qty', roll_age = '1s'",
		"CSV with gzip":      "format = 'csv', compression = 'gzip', roll_size = '8KiB', roll_age = '100ms'",
		"Parquet":            "format = 'parquet', roll_size = '64KiB', roll_age = '100ms'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conformSink(t, func(t *testing.T) sinkRig {
				m, options, poison := newMount(t), options, ""
				if strings.HasSuffix(t.Name(), "partitions/poison") { // only a folder's name can refuse a value
					options, poison = "partition_by = 'note', compression = 'zstd', roll_age = '100ms'", "repeat(note, 20)"
				}
				read := func() (events []event, _ error) {
					for _, glob := range []string{"/part-*", "/*=*/part-*"} {
						for _, path := range must(filepath.Glob(m.folder + glob)) {
							events = append(events, eventsIn(t, path)...)
						}
					}
					return events, nil
				}
				return sinkRig{options: fmt.Sprintf("connector = 'file', path = '%s', %s", m.link, options), read: read, poison: poison, down: m.down, up: m.up}
			})
		})
	}
}
