package file

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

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

func (c *chunk) metadata(key string) arrow.Array {
	b := vector.NewBuilder(metadataTypes[key], len(c.starts))
	path := []byte(strings.ToValidUTF8(c.input.name(), "\uFFFD"))
	for row := range c.starts {
		if key == pathKey {
			b.Bytes.Append(path)
		} else {
			b.Ints = append(b.Ints, c.lineOf(row))
		}
	}
	return b.Finish().Arrow()
}
