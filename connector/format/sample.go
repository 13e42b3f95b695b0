package format

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// SampleRecords and SampleSize are about as many records, or bytes of them, as a Sample needs.
const (
	SampleRecords = 1000
	SampleSize    = 1 << 20
)

// Sampled is a key in the metadata of a schema that a Sample has given.
const Sampled = "streamsql.sampled"

// Sample is some of a source's records. It tells which columns they have, and which they lack.
// Malformed records count for nothing: they are rejected when they are read.
type Sample struct {
	classifier
	root    guess
	scanner jsonScanner
	// endless says that the sample is no fair share of what is to come.
	endless bool
}

// NewSample returns an empty sample of messages. It reads the option timestamp_format.
func NewSample(options *connector.Options) *Sample {
	return &Sample{classifier: newClassifier(readTimeFormat(options), numberStyle{}), endless: true}
}

// NewKeySample returns an empty sample that is only good for Lacks, and is much faster.
func NewKeySample() *Sample { return new(Sample) }

// NewSample returns an empty sample of files in the format, whose columns do not matter.
func (f *Format) NewSample() *Sample { return &Sample{classifier: newClassifier(f.times, f.numbers)} }

// Records returns how many well-formed records have been added.
func (s *Sample) Records() int { return s.root.counts[objectClass] }

// AddFields adds a flat record whose values are text, as in CSV. A nil value is NULL.
func (s *Sample) AddFields(names []string, values [][]byte) {
	s.root.counts[objectClass]++
	for i, name := range names {
		s.addText(s.root.field(name), values[i], fieldCell)
	}
}

// AddJSON adds a message that holds a JSON object, which may be in Kafka Connect's wrapper.
func (s *Sample) AddJSON(message []byte) {
	if mayBeWrapped(message) {
		if _, payload := s.scanner.unwrap(message); payload != nil {
			message = payload
		}
	}
	s.addObject(bytes.TrimPrefix(message, []byte(byteOrderMark)))
}

func (s *Sample) addObject(text []byte) {
	j := &s.scanner
	j.data, j.marks, j.end = text, makeMarks(j.marks, text, stringStops), len(text)
	if i := j.skipSpace(0); j.peek(i) == '{' {
		if end := j.nested(i, 1); end != failed && j.skipSpace(end) == len(text) {
			s.addValue(&s.root, i, 0)
		}
	}
}

// maxStructDepth is the nesting below which values are JSONB.
const maxStructDepth = 8

// addValue adds the well-formed value at i, and returns its end.
func (s *Sample) addValue(g *guess, i, depth int) int {
	j := &s.scanner
	bracket := j.data[i]
	if bracket != '{' && bracket != '[' || depth == maxStructDepth {
		end, kind := j.value(i, 0)
		if kind == stringCell || kind == escapedCell {
			s.addText(g, stringValue(j.data[i+1:end-1], kind), stringCell)
		} else {
			s.addText(g, j.data[i:end], kind)
		}
		return end
	}
	members := 0
	for i = j.skipSpace(i + 1); j.data[i] != '}' && j.data[i] != ']'; members++ {
		if bracket == '[' {
			i = s.addValue(g.elements(), i, depth+1)
		} else {
			key, kind, start := j.memberKey(i)
			i = s.addValue(g.field(string(stringValue(key, kind))), start, depth+1)
		}
		if i = j.skipSpace(i); j.data[i] == ',' {
			i = j.skipSpace(i + 1)
		}
	}
	if bracket == '[' {
		g.counts[arrayClass]++
	} else {
		g.counts[objectClass]++
		g.widest = max(g.widest, members)
	}
	return i + 1
}

// stringValue returns the value of a string, given what is between its quotes.
func stringValue(written []byte, kind cellKind) []byte {
	if kind == escapedCell {
		return appendUnescaped(nil, written)
	}
	return written
}

// AddFile adds the records in the start of a file's plain text. If that has none yet, it may be
// called again with more.
func (s *Sample) AddFile(f *Format, head []byte, whole bool) error {
	if err := checkPlainText(head, whole); err != nil {
		return err
	}
	if f.csv != nil {
		return s.addCSV(f, head, whole)
	}
	head = bytes.TrimPrefix(head, []byte(byteOrderMark))
	d := Decoder{format: f, syntax: beginJSON(f.schema, head, true)}
	if !whole {
		head = head[:d.Cut(head)]
	}
	starts := d.Decode(head, nil).Starts
	starts = append(starts, int32(len(head)))
	for i, start := range starts[:len(starts)-1] {
		s.addObject(d.Record(head[start:starts[i+1]]))
	}
	s.endless = s.endless || !whole
	return nil
}

// Schema returns the columns that hold all the sample's values as they are, or nil if it has no
// fields. It gives a notice, unless that is nil, of each that is text only for want of an option.
func (s *Sample) Schema(notice func(string)) *arrow.Schema {
	var fields []arrow.Field
	for _, name := range s.root.names {
		g := s.root.fields[name]
		if !isName(name) && notice != nil {
			notice(fmt.Sprintf("the key %.40q is left out, since it is empty or not UTF-8; the option encoding names another", name))
		}
		if !isName(name) || g.unnamed && g.values() == 0 {
			continue
		}
		t := g.infer(s.endless)
		if fields = append(fields, vector.ArrowField(name, t)); t.Kind == sql.Text && notice != nil && g.doubt() != "" {
			notice(fmt.Sprintf("column %q is inferred as text: %s", name, g.doubt()))
		}
	}
	if fields == nil {
		return nil
	}
	return arrow.NewSchema(fields, new(arrow.NewMetadata([]string{Sampled}, []string{""})))
}

func isName(name string) bool {
	return name != "" && utf8.ValidString(name) && !strings.Contains(name, "\x00")
}

// Lacks returns a notice for each column, or field of one, that none of the records has. It leaves
// out the columns in skipped.
func (s *Sample) Lacks(columns *arrow.Schema, skipped map[int]string) []string {
	declared, err := newSchema(columns, skipped)
	if err != nil {
		return nil
	}
	return s.root.lacks(declared, "")
}

func (g *guess) lacks(declared *schema, path string) (notices []string) {
	if g.counts[objectClass] == 0 {
		return nil
	}
	found := make([]*guess, len(declared.columns))
	var spare []string
	for _, name := range g.names {
		if column, _ := declared.find([]byte(name)); column != none {
			found[column] = g.fields[name]
		} else {
			spare = append(spare, name)
		}
	}
	for _, i := range declared.stored {
		col, g := &declared.columns[i], found[i]
		if g == nil {
			notices = append(notices, fmt.Sprintf("column %q is in none of the sampled records, and is NULL where a record lacks it%s",
				path+col.name, suggestKey(col.name, spare)))
			continue
		}
		name := path + col.name + "."
		for col.typ.Kind == sql.ArrayKind {
			col, g = &col.parts.columns[0], g.elements()
		}
		if col.typ.Kind == sql.StructKind {
			notices = append(notices, g.lacks(col.parts, name)...)
		}
	}
	return notices
}

func suggestKey(name string, keys []string) string {
	near := sql.Nearest(name, keys)
	if i := slices.IndexFunc(keys, func(key string) bool { return looseName(key) == looseName(name) }); i >= 0 {
		near = keys[i]
	}
	switch {
	case near != "":
		return fmt.Sprintf("; did you mean %q?", near)
	case len(keys) > 0:
		return fmt.Sprintf("; the keys that no column takes include %.40q", keys[:min(len(keys), 5)])
	}
	return ""
}
