package file

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var sinkSchema = arrow.NewSchema([]arrow.Field{field("n", sql.BigInt), field("k", sql.BigInt)}, nil)

func newSink(t *testing.T, o options, settings ...Option) connector.Sink {
	t.Helper()
	config := connector.SinkConfig{ID: "0123456789", Durable: true, Schema: sinkSchema, AppendOnly: true, Options: connector.NewOptions(o)}
	s, err := Connector(settings...).NewSink(config)
	must(t, errors.Join(err, config.Options.Check()))
	return s
}

// numbers returns rows whose n and k are the same.
func numbers(weights []int64, values ...int64) connector.Changes {
	column := vector.Of(sql.BigInt.Type(), values, nil).Arrow()
	return connector.Changes{Batch: array.NewRecordBatch(sinkSchema, []arrow.Array{column, column}, int64(len(values))), Weights: weights}
}

func contentOf(t *testing.T, glob string) (text string) {
	names, err := filepath.Glob(glob)
	must(t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		must(t, err)
		text += string(data)
	}
	return text
}

func TestSinkPublishesWhatIsCommitted(t *testing.T) {
	writeFiles(t, nil)
	s := newSink(t, options{"path": "out", "format": "csv", "delimiter": ";", "header": "true"})
	w, err := s.Open(t.Context())
	must(t, err)
	must(t, errors.Join(w.Write(t.Context(), numbers([]int64{5000, 0, 1}, 1, 2, 3)), w.Commit(t.Context(), 7), w.Write(t.Context(), numbers(nil, 4)), w.Close()))
	if got := contentOf(t, "out/*.csv"); got != "n;k\n"+strings.Repeat("1;1\n", 5000)+"3;3\n" {
		t.Errorf("got %.50q, of %d bytes", got, len(got))
	}
	w, err = s.Open(t.Context())
	must(t, err)
	if step, err := w.(connector.Resumer).Committed(t.Context()); step != 7 || err != nil {
		t.Errorf("got step %d, %v", step, err)
	}
	must(t, errors.Join(w.Close(), s.(connector.Dropper).Drop(t.Context())))
	if entries, _ := os.ReadDir("out"); len(entries) != 1 {
		t.Errorf("the folder has %v", entries)
	}
}

// Rows that could not be published keep their partition, and so their columns, through an ALTER.
func TestSinkOutlastsABlockedPartition(t *testing.T) {
	writeFiles(t, map[string]string{"out/k=1": "in the way"})
	w, err := newSink(t, options{"path": "out", "partition_by": "k", "roll_size": "1"}).Open(t.Context())
	must(t, err)
	must(t, errors.Join(w.Write(t.Context(), numbers(nil, 1, 1)), w.Commit(t.Context(), 1)))
	altered, closeErr := newSink(t, options{"path": "out", "partition_by": "n"}), w.Close()
	if _, err := altered.Open(t.Context()); !errors.As(err, new(*connector.Outage)) || !errors.As(closeErr, new(*connector.Outage)) {
		t.Fatalf("Close gave %v, and Open %v", closeErr, err)
	}
	must(t, errors.Join(os.Remove("out/k=1"), altered.(connector.Dropper).Drop(t.Context())))
	if got := contentOf(t, "out/k=1/*"); got != "{\"n\":1}\n{\"n\":1}\n" {
		t.Errorf("got %q", got)
	}
}

func TestSinkRefusesColumnsWithOneName(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{field("n", sql.BigInt), field("n", sql.Text)}, nil)
	_, err := Connector().NewSink(connector.SinkConfig{Schema: schema, AppendOnly: true, Options: connector.NewOptions(options{"path": "out"})})
	checkError(t, err, `42701 column "n" would be in the files more than once`)
}

func TestSinkStaysBelowTheRoot(t *testing.T) {
	below, top := confine(t)
	for _, path := range []string{"../out", "../new", top + "-2/new", "links/out", "links/out/new", "sub/data/new", "links/state", "links/dangling.json"} {
		_, err := newSink(t, options{"path": path}, below).Open(t.Context())
		if checkError(t, err, "42501"); errors.As(err, new(*connector.Outage)) {
			t.Errorf("%s: a refusal passes for an outage", path)
		}
	}
	// Nor does a link in the place of a partition lead out, or into what is private.
	must(t, errors.Join(os.Symlink("../../out", "root/sub/k=1"), os.Symlink("data/state", "root/sub/k=2")))
	for k := range int64(2) {
		w, err := newSink(t, options{"path": top + "/sub", "partition_by": "k"}, below).Open(t.Context())
		must(t, err)
		must(t, errors.Join(w.Write(t.Context(), numbers(nil, k+1)), w.Commit(t.Context(), 1)))
		if w.Close() == nil || contentOf(t, "out/part*")+contentOf(t, "root/sub/data/state/part*") != "" {
			t.Errorf("a file has been published through link %d", k+1)
		}
		must(t, os.RemoveAll("root/sub/.streamsql-0123456789"))
	}
}

func TestFolderNamesKeepText(t *testing.T) {
	r, pieces := rand.New(rand.NewPCG(1, 1)), []string{".", "..", "/", `\`, "%", "%2F", "=", "_", " ", "a", "A", "é", "É", "e\u0301", "\n", ":", "*", "null", hiveNull}
	text := func() (s string) {
		for range r.IntN(4) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	for _, e := range []escaper{{false}, {true}} {
		seen := map[string]hivePair{}
		for range 5000 {
			want := hivePair{column: pieces[r.IntN(len(pieces))], text: text()}
			name := string(e.appendValue(e.appendColumn(nil, want.column), want.text))
			if got := hivePairs(name); len(got) != 1 || got[0] != want || isHidden(name) || strings.ContainsAny(name, `/\:* `) || strings.HasSuffix(name, ".") {
				t.Fatalf("%+v is written %q, and read as %+v", want, name, got)
			}
			if e.folds {
				name = strings.ToLower(name)
			}
			if other, taken := seen[name]; taken && other != want {
				t.Fatalf("%+v and %+v share a folder", want, other)
			}
			seen[name] = want
		}
	}
}
