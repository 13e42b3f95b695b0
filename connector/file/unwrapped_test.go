package file

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/streamsql/streamsql/connector"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	w.Close()
	return b.String()
}

func zstded(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func inHalves(compress func(string) string) func(string) string {
	return func(text string) string { return compress(text[:len(text)/2]) + compress(text[len(text)/2:]) }
}

func encoded(e encoding.Encoding) func(string) string {
	return func(text string) string {
		out, _ := e.NewEncoder().String(text)
		return out
	}
}

func withReturns(text string) string { return strings.ReplaceAll(text, "\n", "\r") }

var wrappings = map[string]struct {
	wrap     func(string) string
	encoding string
}{
	"plain":        {wrap: strings.Clone},
	"gzip":         {wrap: gzipped},
	"gzip members": {wrap: inHalves(gzipped)},
	"zstd frames":  {wrap: inHalves(zstded)},
	"UTF-16LE":     {encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), "windows-1252"},
	"UTF-16BE":     {wrap: encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM))},
	"bare UTF-16":  {wrap: encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM))},
	"UTF-32LE":     {wrap: encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM))},
	"UTF-8 marked": {encoded(unicode.UTF8BOM), "windows-1252"},
	"Windows-1252": {encoded(charmap.Windows1252), "WIN1252"},
	"returns":      {wrap: withReturns},
	"all at once":  {func(text string) string { return gzipped(encoded(charmap.Windows1252)(withReturns(text))) }, "cp1252"},
}

var savedFiles = []struct{ format, text, rows, rejects string }{
	{"csv", "Sales\n\nS;N\n\"é\n€\";1\nü;x\n\nb;3", "4 1 é\n€; 6 (null) ü; 8 3 b", "6 ü;x"},
	{"json", "{\"n\":1,\"s\":\"é€\"}\n\noops\n{\"n\":3}\n", "1 1 é€; 3 (null) (null); 4 3 (null)", "3 oops"},
	{"json", "[\n {\"n\":1,\n  \"s\":\"é}\"}, {\"n\":\"x\"},\n 7,\n {\"n\":3}\n]\n", "2 1 é}; 3 (null) (null); 4 (null) (null); 5 3 (null)", `3 {"n":"x"}; 4 7`},
	{"json", "{\n \"n\": 1\n}\n{\n \"n\": 2,\n}\n{\"n\":3}{\"n\":4}", "1 1 (null); 4 (null) (null); 7 3 (null); 7 4 (null)", "4 {\n \"n\": 2,\n}"},
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	reading := connector.Reading{Columns: []int{1, 2, 3}}
	for name, w := range wrappings {
		for _, file := range savedFiles {
			data, o := w.wrap(file.text), options{"path": "a", "format": file.format}
			if w.encoding != "" {
				o["encoding"] = w.encoding
			}
			writeFiles(t, map[string]string{"a": data})
			for _, size := range []int{1, 20, chunkSize} {
				s := newSource(t, o, withChunkSize(size))
				var rows []string
				var covered int64
				for _, c := range slices.Backward(fetch(t, open(t, s, reading))) {
					rows, covered = append(rowsOf(t, c), rows...), covered+c.Size
					rest := fetch(t, open(t, s, connector.Reading{Columns: reading.Columns, From: map[string]connector.Position{"a": c.Start}}))
					if got := rowsOf(t, rest...); !slices.Equal(got, rows) || sizeOf(rest) != covered {
						t.Fatalf("%s, from %s: got %q in %d bytes, want %q in %d", name, c.Start, got, sizeOf(rest), rows, covered)
					}
				}
				if got := strings.Join(rows, "; "); got != file.rows || covered != int64(len(data)) {
					t.Errorf("%s: got %q in %d of %d bytes, want %q", name, got, covered, len(data), file.rows)
				}
				if got := rejectsOf(t, fetch(t, open(t, s, reading))); got != file.rejects {
					t.Errorf("%s: rejected %q, want %q", name, got, file.rejects)
				}
			}
			o["path"] = "-"
			if got := readAll(t, newSource(t, o, WithStdin(iotest.OneByteReader(strings.NewReader(data)))), reading); got != file.rows {
				t.Errorf("%s, piped: got %q, want %q", name, got, file.rows)
			}
		}
	}
}

func sizeOf(chunks []connector.Chunk) (size int64) {
	for _, c := range chunks {
		size += c.Size
	}
	return size
}

// rejectsOf returns the line and the bytes of each bad record in the file "a".
func rejectsOf(t *testing.T, chunks []connector.Chunk) string {
	var rejects []string
	for _, c := range chunks {
		records, err := c.Decode()
		must(t, err)
		for _, fault := range records.Faults {
			place, record := records.Locate(fault.Row)
			rejects = append(rejects, strings.TrimPrefix(place, "a:")+" "+string(record))
		}
	}
	return strings.Join(rejects, "; ")
}

// readError returns what ends the reading of a file, or keeps it from starting.
func readError(t *testing.T, data string) error {
	writeFiles(t, map[string]string{"a.json": data})
	s, err := Connector().NewSource(configOf(options{"path": "a.json"}))
	if err != nil {
		return err
	}
	for r := open(t, s, allColumns); err == nil; {
		_, err = r.Next(t.Context(), 0)
	}
	return err
}

func TestDamagedFiles(t *testing.T) {
	text, _ := numberedLines(1000, false)
	for name, compress := range map[string]func(string) string{"gzip": gzipped, "zstd": zstded} {
		data := compress(text)
		for _, size := range []int{5, len(data) / 2, len(data) - 1} {
			checkError(t, readError(t, data[:size]), "22P04 a.json: the "+name+" data is cut short")
		}
		flipped := []byte(data)
		flipped[len(data)/2] ^= 0x10
		checkError(t, readError(t, string(flipped)), "22P04 a.json: the "+name+" data is c")
		checkError(t, readError(t, data+"and more than that"), "22P04 a.json: the "+name+" data is corrupt")
	}
	for _, array := range []string{`[{"n":1}`, `[{"n":1},`, `[{"n":1},{"s":"]`, `[{"n":1,{"n":2}]`} {
		checkError(t, readError(t, array), "22P04 a.json: the JSON array is never closed")
	}
}

func TestCompressedFileIsResumedAndSoughtInLittleMemory(t *testing.T) {
	text, want := numberedLines(30_000, false)
	writeFiles(t, map[string]string{"a.json.gz": gzipped(text)})
	s := newSource(t, options{"path": "a.json.gz"})
	positions, err := s.(connector.Seekable).PositionsAt(t.Context(), "25000")
	must(t, err)
	r := open(t, s, connector.Reading{Columns: []int{1, 2}, From: positions})
	first, err := r.Next(t.Context(), 0)
	must(t, err)
	if held := cap(r.(*reader).partitions[0].input.(*unwrapped).held); held > 3*chunkSize {
		t.Errorf("%d bytes of %d are held", held, len(text))
	}
	if got := rowsOf(t, append([]connector.Chunk{first}, fetch(t, r)...)...); !slices.Equal(got, want[slices.Index(want, "25000 25000"):]) {
		t.Errorf("got %d rows from %s", len(got), got[0])
	}
	for _, other := range []string{text[:1000], " " + text} {
		writeFiles(t, map[string]string{"a.json.gz": gzipped(other)})
		_, err = open(t, s, connector.Reading{From: positions}).Next(t.Context(), 0)
		checkError(t, err, "55000 a.json.gz was cut short or replaced")
	}
}

func TestStoredPositionInCompressedFile(t *testing.T) {
	const stored = "8:2:16:343e2ff7@40"
	if l, err := parseLandmark(stored); err != nil || l.stored != 40 || l.encode() != stored {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestTurnsAmongManyCompressedFiles(t *testing.T) {
	const count = maxOpenFiles + 2
	record := `{"s":"` + strings.Repeat("x", chunkSize-10) + "\"}\n"
	files, data := map[string]string{}, zstded(strings.Repeat(record, 7))
	for i := range count {
		files[fmt.Sprintf("%02d.json.zst", i)] = data
	}
	writeFiles(t, files)
	r := open(t, newSource(t, options{"path": "."}), connector.Reading{Columns: []int{1}})
	lines := make([]string, count)
	for turn, ended := 0, 0; ended < count; turn++ {
		c, err := r.Next(t.Context(), turn/5%count)
		must(t, err)
		if lines[c.Partition] += strings.Join(rowsOf(t, c), ""); c.Last {
			ended++
		}
	}
	if got := slices.Compact(lines); !slices.Equal(got, []string{"1234567"}) {
		t.Errorf("got %q", got)
	}
}

func TestCompressedStdinGivesRecordsAsTheyCome(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	r := open(t, newSource(t, stdinJSON, WithStdin(in)), connector.Reading{Columns: []int{2}})
	w := gzip.NewWriter(out)
	for _, n := range []string{"1", "2"} {
		written := make(chan error)
		go func() {
			_, _ = io.WriteString(w, `{"n":`+n+"}\n")
			written <- w.Flush()
		}()
		c, err := r.Next(t.Context(), 0)
		must(t, err)
		if must(t, <-written); !slices.Equal(rowsOf(t, c), []string{n}) || !c.CaughtUp {
			t.Fatalf("got %+v", c)
		}
	}
}
