package file

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// The keys of METADATA columns.
const (
	pathKey = "path"
	lineKey = "line"
)

var metadataTypes = map[string]sql.Type{pathKey: sql.Text.Type(), lineKey: sql.BigInt.Type()}

func checkMetadata(key string, field arrow.Field) error {
	want, ok := metadataTypes[key]
	if !ok {
		return sql.Errorf(sql.InvalidParameterValue, "a file has no metadata %q", key).
			WithDetail("The keys are %q and %q.", pathKey, lineKey).Suggest(key, []string{pathKey, lineKey})
	}
	if t, err := vector.TypeOf(field); err != nil || t != want {
		return sql.Errorf(sql.DatatypeMismatch, "column %q must be of type %s to hold the metadata %q", field.Name, want, key)
	}
	return nil
}

// records adds to a file's decoded rows what does not come from its content.
func (p *projection) records(path string, rows format.Rows, n int, lineOf func(row int) int64) (_ connector.Records, err error) {
	if rows, err = p.fillFromFolders(path, rows); err != nil {
		return connector.Records{}, err
	}
	columns := make([]arrow.Array, len(p.keys))
	for i, key := range p.keys {
		if key == "" {
			columns[i], rows.Columns = rows.Columns[0], rows.Columns[1:]
		} else {
			columns[i] = metadata(key, path, n, lineOf)
		}
	}
	return connector.Records{Batch: array.NewRecordBatch(p.schema, columns, int64(n)), Faults: rows.Faults}, nil
}

func metadata(key, path string, n int, lineOf func(row int) int64) arrow.Array {
	b := vector.NewBuilder(metadataTypes[key], n)
	text := []byte(strings.ToValidUTF8(path, "\uFFFD"))
	for row := range n {
		if key == pathKey {
			b.Bytes.Append(text)
		} else {
			b.Ints = append(b.Ints, lineOf(row))
		}
	}
	return b.Finish().Arrow()
}
