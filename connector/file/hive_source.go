package file

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// A folder named column=value supplies that column to the records below it that have no value
// of their own.

// fromFolders returns what the folders in a file's path say, by column. The innermost counts.
func (s *source) fromFolders(path string) map[int]hivePair {
	if !strings.Contains(path, "=") {
		return nil
	}
	found, fields := map[int]hivePair{}, s.schema.Fields()
	for _, pair := range hivePairs(filepath.Dir(path)) {
		column := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == pair.column })
		if column < 0 {
			column = slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, pair.column) })
		}
		if column >= 0 && s.metadata[column] == "" {
			found[column] = pair
		}
	}
	return found
}

// notFromRecords has the columns that a file's records need not have.
func (s *source) notFromRecords(path string) map[int]string {
	columns := map[int]string{}
	for column, pair := range s.fromFolders(path) {
		columns[column] = pair.column
	}
	maps.Copy(columns, s.metadata)
	return columns
}

// withFolderColumns adds to inferred columns those that only the first input's folders name. They
// are text, unless each value is written just as a BIGINT or a DATE would be.
func withFolderColumns(schema *arrow.Schema, inputs []input) *arrow.Schema {
	texts, fields := map[string][]string{}, schema.Fields()
	for _, in := range inputs {
		for _, pair := range hivePairs(filepath.Dir(in.name())) {
			if !pair.null {
				texts[pair.column] = append(texts[pair.column], pair.text)
			}
		}
	}
	for _, pair := range hivePairs(filepath.Dir(inputs[0].name())) {
		if pair.column == "" || slices.ContainsFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, pair.column) }) {
			continue
		}
		t := sql.Text.Type()
		for _, narrower := range []sql.Type{sql.BigInt.Type(), sql.Date.Type()} {
			if all := texts[pair.column]; all != nil && !slices.ContainsFunc(all, func(text string) bool { return !isWrittenAs(narrower, text) }) {
				t = narrower
			}
		}
		fields = append(fields, vector.ArrowField(pair.column, t))
	}
	return arrow.NewSchema(fields, new(schema.Metadata()))
}

func isWrittenAs(t sql.Type, text string) bool {
	b := vector.NewBuilder(t, 1)
	return b.AppendText([]byte(text), nil) == nil && string(b.Finish().AppendText(nil, 0, nil)) == text
}

// beginText is the format's Begin, for a header that need not have the columns of its folders.
func (s *source) beginText(path string, head []byte, whole bool) (*format.Decoder, int, error) {
	decoder, skip, err := s.format.Begin(head, whole)
	if supplied := s.fromFolders(path); err != nil && len(supplied) > 0 {
		return s.format.Without(slices.Collect(maps.Keys(supplied))).Begin(head, whole)
	}
	return decoder, skip, err
}

// fillFromFolders gives the NULLs of a file's rows the values that its path has for them.
func (p *projection) fillFromFolders(path string, rows format.Rows) (format.Rows, error) {
	supplied := p.source.fromFolders(path)
	for i, column := range p.stored {
		pair, ok := supplied[column]
		if !ok || pair.null || rows.Columns[i].NullN() == 0 {
			continue
		}
		t, err := vector.TypeOf(p.source.schema.Field(column))
		if err != nil {
			return rows, err
		}
		own, err := vector.FromArrow(rows.Columns[i], t)
		if err != nil {
			return rows, err
		}
		switch filler, err := p.source.parse(pair.text, t); {
		case err != nil:
			err = sql.AsError(err, sql.DataException).Prefixed("in the name of a folder: ")
			for row := range own.Valid.Nulls(own.Len()) {
				rows.Faults = append(rows.Faults, connector.Fault{Row: row, Column: column, Err: err})
			}
			slices.SortStableFunc(rows.Faults, func(a, b connector.Fault) int { return cmp.Compare(a.Row, b.Row) })
		case rows.Columns[i].NullN() == own.Len():
			rows.Columns[i] = filler.Repeat(own.Len()).Arrow()
		default:
			places := vector.Sequence(own.Len())
			for row := range own.Valid.Nulls(own.Len()) {
				places[row] = int32(own.Len())
			}
			rows.Columns[i] = vector.Concat([]*vector.Vector{own, filler}).Take(places).Arrow()
		}
	}
	return rows, nil
}

// parse returns a vector of one value.
func (s *source) parse(text string, t sql.Type) (*vector.Vector, error) {
	location, err := value.LoadZone(cmp.Or(s.zone, "UTC"))
	if err == nil {
		err = vector.CheckEncoding([]byte(text))
	}
	b := vector.NewBuilder(t, 1)
	if err == nil {
		err = b.AppendText([]byte(text), value.NewZone(location))
	}
	return b.Finish(), err
}
