package postgres

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

const chunkBytes, chunkRecords = 256 << 10, 4096

// field is a value in PostgreSQL's text form.
type field struct {
	text []byte
	// unchanged stands for a large value that an update has left alone.
	null, unchanged bool
}

// records is a chunk's, as text.
type records struct {
	*source
	wanted []int
	// cells has one for each column of each record, which ends in text where the next begins.
	text  []byte
	cells []cell

	weights, stamps []int64
	// ends has a position for each record that ends a transaction.
	ends []position
	// passed is how far a chunk without records has come.
	passed position
}

type cell struct {
	end             int
	null, unchanged bool
}

func (r *reader) newRecords() *records { return &records{source: r.source, wanted: r.wanted} }

func (r *records) len() int { return len(r.weights) }

func (r *records) isFull() bool { return len(r.text) >= chunkBytes || r.len() >= chunkRecords }

func (r *records) addCell(f field) {
	r.text = append(r.text, f.text...)
	r.cells = append(r.cells, cell{len(r.text), f.null, f.unchanged})
}

func (r *records) endRecord(weight, stamp int64) {
	r.weights, r.stamps, r.ends = append(r.weights, weight), append(r.stamps, stamp), append(r.ends, position{})
}

// addBare adds a record without values.
func (r *records) addBare(weight, stamp int64) {
	for range r.fields {
		r.addCell(field{null: true})
	}
	r.endRecord(weight, stamp)
}

// commit ends a transaction with the latest record.
func (r *records) commit(at position) { r.ends[r.len()-1] = at }

func (r *records) field(row, column int) field {
	i, start := row*len(r.fields)+column, 0
	if i > 0 {
		start = r.cells[i-1].end
	}
	return field{r.text[start:r.cells[i].end], r.cells[i].null, r.cells[i].unchanged}
}

// chunk takes nil too.
func (r *records) chunk(caughtUp bool) connector.Chunk {
	if r == nil {
		return connector.Chunk{}
	}
	return connector.Chunk{After: r.after, Bytes: int64(len(r.text)), CaughtUp: caughtUp, Decode: r.decode}
}

func (r *records) after(n int) (connector.Position, int64) {
	at := r.passed
	if n > 0 {
		at = r.ends[n-1]
	}
	if at.lsn == 0 {
		return "", 0
	}
	return at.encode(), int64(at.lsn)
}

func (r *records) decode() (connector.Records, error) {
	out := connector.Records{Weights: r.weights, Stamps: r.stamps, Locate: r.locate}
	zone, fields, arrays := value.NewZone(r.zone), make([]arrow.Field, len(r.wanted)), make([]arrow.Array, len(r.wanted))
	for i, column := range r.wanted {
		b := vector.NewBuilder(r.fields[column].Type, r.len())
		isDecimalKey := r.fields[column].Type.Kind == sql.Numeric && slices.Contains(r.key, column)
		for row := range r.len() {
			var err error
			switch f := r.field(row, column); {
			case f.null:
				b.AppendNull()
			case f.unchanged:
				err = connector.ErrUnchanged
			case isDecimalKey && decimals(f.text) > r.fields[column].Type.Scale:
				err = errRoundedKey
			default:
				err = b.AppendText(f.text, zone)
			}
			if err != nil {
				out.Faults = append(out.Faults, connector.Fault{Row: row, Column: column, Err: err})
				b.AppendNull()
			}
		}
		fields[i], arrays[i] = r.schema.Field(column), b.Finish().Arrow()
	}
	slices.SortStableFunc(out.Faults, func(a, b connector.Fault) int { return cmp.Compare(a.Row, b.Row) })
	out.Batch = array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(r.len()))
	return out, nil
}

var errRoundedKey = sql.Errorf(sql.NumericValueOutOfRange, "the key has more decimals than its column, and rounded it could be another row's").
	WithHint("Declare the column with a larger scale.")

// decimals counts a number's, without the zeros at their end.
func decimals(number []byte) int {
	_, fraction, _ := bytes.Cut(number, []byte("."))
	return len(bytes.TrimRight(fraction, "0"))
}

// locate names a record by its key, and shows it as an object of texts.
func (r *records) locate(row int) (place string, record []byte) {
	object, place := map[string]any{}, "table "+r.tableName
	for column, c := range r.fields {
		f := r.field(row, column)
		if f.null {
			object[c.Name] = nil
		} else if !f.unchanged {
			object[c.Name] = string(f.text)
		}
		if slices.Contains(r.key, column) {
			place += fmt.Sprintf(", %s = %.100s", c.Name, f.text)
		}
	}
	record, _ = json.Marshal(object) // it cannot fail
	return place, record
}
