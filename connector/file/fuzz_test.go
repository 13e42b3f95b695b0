package file

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// FuzzPlace takes any text as a stored position, as the place of a SEEK, and as a folder's name.
// It is refused with a SQLSTATE, or means the same when it has been written and read again.
func FuzzPlace(f *testing.F) {
	const content = "n,s\n1,a\n2,\"b\nc\"\n3,d"
	path := filepath.Join(f.TempDir(), "a.csv")
	must(f, os.WriteFile(path, []byte(content), 0o644))
	s, err := Connector().NewSource(configOf(options{"path": path}))
	must(f, err)
	for _, text := range []string{
		"8:3:12:0badf00d", "16:3+8:16:00000000", "8:3:8:00000000@40", "8:3+4:8:00000000@40", "803-feedface-2",
		`8:3:0badf00d:108:19:1738314900250000000:2:true "logs/a \"\xff\".csv"`, "Latest", "3", "a.csv:2",
		"n=07/S=a%2Fb/day=2025-01-31", "_é=" + hiveNull + "/n=50%/=null.",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkStored(t, text, parseName, partitionName.String)
		checkStored(t, connector.Position(text), parseMark, mark.encode)
		if l, ok := checkStored(t, connector.Position(text), parseLandmark, landmark.encode); ok {
			checkResumes(t, s.(*source), l)
		}
		positions, err := s.(*source).PositionsAt(t.Context(), strings.Replace(text, "a.csv", path, 1))
		if checkState(t, err); err == nil {
			if l, err := parseLandmark(positions[path]); err != nil || l.position != (position{line: 1}).after([]byte(content[:l.offset])) {
				t.Fatalf("SEEK %q gives %q: %v", text, positions[path], err)
			}
		}
		checkFolders(t, s.(*source), text)
	})
}

func checkState(t *testing.T, err error) {
	if err != nil && sql.AsError(err, sql.InternalError).Code == sql.InternalError {
		t.Fatalf("%v has no SQLSTATE", err)
	}
}

func checkStored[Text ~string, T comparable](t *testing.T, text Text, parse func(Text) (T, error), encode func(T) Text) (T, bool) {
	x, err := parse(text)
	if checkState(t, err); err != nil {
		return x, false
	}
	if again, err := parse(encode(x)); err != nil || again != x {
		t.Fatalf("%q is %+v, and stored again %+v: %v", text, x, again, err)
	}
	return x, true
}

// checkResumes reads from a landmark, with the sum that it should have.
func checkResumes(t *testing.T, s *source, l landmark) {
	inputs, err := s.list()
	must(t, err)
	found, _ := newLandmark(t.Context(), inputs[0], l.position, l.end) // the reader meets the same error
	inputs[0].release()
	l.sum = found.sum
	r := open(t, s, connector.Reading{Columns: allColumns.Columns, From: map[string]connector.Position{inputs[0].name(): l.encode()}})
	for err == nil {
		var c connector.Chunk
		if c, err = r.Next(t.Context(), 0); err == nil {
			_, err = c.Decode()
		}
	}
	if !errors.Is(err, io.EOF) {
		checkState(t, err)
	}
}

func checkFolders(t *testing.T, s *source, text string) {
	for _, e := range []escaper{{}, {folds: true}} {
		name := string(e.appendValue(e.appendColumn(nil, text), text))
		if got := hivePairs(name); !slices.Equal(got, []hivePair{{text, text, false}}) || strings.ContainsAny(name[:1], "._") {
			t.Fatalf("%q makes the folder %q, which is read as %v", text, name, got)
		}
	}
	path := text + "/a.csv"
	columns := withFolderColumns(s.schema, []input{&regularFile{path: path}})
	for column, pair := range (&source{schema: columns}).fromFolders(path) {
		typ, err := vector.TypeOf(columns.Field(column))
		must(t, err)
		_, err = s.parse(pair.text, typ)
		checkState(t, err)
	}
}
