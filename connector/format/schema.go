package format

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// none stands for the index of a column or slot where there is none.
const none = -1

// schema matches the names in records to a source's columns.
type schema struct {
	columns []column
	// stored lists the columns that records supply: all but the METADATA ones.
	stored []int
	// exact and folded map names, as declared and in lower case, to stored columns.
	exact, folded map[string]int
	// matchers keeps those that have learnt the schema's records.
	matchers *sync.Pool
}

func emptySchema() *schema {
	return &schema{exact: map[string]int{}, folded: map[string]int{}, matchers: new(sync.Pool)}
}

type column struct {
	name string
	typ  sql.Type
	// parts has a column for each field of a struct, or one for an array's elements.
	parts    *schema
	encoding encoding
	inferred bool
}

func newSchema(columns *arrow.Schema, skipped map[int]string) (*schema, error) {
	s := emptySchema()
	for i, field := range columns.Fields() {
		typ, err := vector.TypeOf(field)
		if err != nil {
			return nil, err
		}
		_, isSkipped := skipped[i]
		s.add(field.Name, typ, !isSkipped)
	}
	return s, nil
}

func (s *schema) add(name string, typ sql.Type, stored bool) {
	i := len(s.columns)
	if s.columns = append(s.columns, column{name: name, typ: typ, parts: partsOf(typ)}); !stored {
		return
	}
	s.stored = append(s.stored, i)
	s.exact[name] = i
	lower := string(appendLower(nil, []byte(name)))
	if _, taken := s.folded[lower]; !taken {
		s.folded[lower] = i
	}
}

func partsOf(t sql.Type) *schema {
	if !t.Kind.IsNested() {
		return nil
	}
	s := emptySchema()
	if t.Kind == sql.ArrayKind {
		s.add("", t.Element(), true)
		return s
	}
	for _, f := range t.Fields() {
		s.add(f.Name, f.Type, true)
	}
	return s
}

// find returns the column with the given name or, failing that, the first whose
// name differs only in case, or none.
func (s *schema) find(name []byte) (column int, exact bool) {
	if i, ok := s.exact[string(name)]; ok {
		return i, true
	}
	var buf [128]byte
	if i, ok := s.folded[string(appendLower(buf[:0], name))]; ok {
		return i, false
	}
	return none, false
}

func appendLower(dst, name []byte) []byte {
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		dst, name = utf8.AppendRune(dst, unicode.ToLower(r)), name[size:]
	}
	return dst
}
