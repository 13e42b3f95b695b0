package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// target is how to write to a sink's table as it is now.
type target struct {
	*table
	// written has the table's column for each of the sink's.
	written []tableColumn
	// insert also updates, if the sink has a key. Without one, there is no delete.
	insert, delete statement
	markers        string
}

// statement takes any number of rows, as an array of texts for each of some of the sink's columns.
type statement struct {
	text    string
	columns []int
}

func (s *sink) describe(ctx context.Context, conn *pgx.Conn) (*target, error) {
	found, err := describeTable(ctx, conn, s.tableName)
	if missing, ok := err.(*sql.Error); ok && missing.Hint == "" { //nolint:errorlint // it is not wrapped
		return nil, missing.WithHint("This makes one that fits: %s.", s.definition())
	} else if err != nil {
		return nil, err
	}
	t := &target{table: found}
	if t.written, err = t.match(s.fields); err != nil {
		return nil, err
	}
	t.compose(s.fields, s.key)
	if err := t.try(ctx, conn, s); err != nil {
		return nil, err
	}
	t.markers, err = s.openMarkers(ctx, conn, found)
	return t, err
}

func (t *target) place() string { return "table " + t.String() }

// compose writes the statements.
func (t *target) compose(fields []sql.StructField, key []int) {
	// rows returns a query of the arrays for some columns.
	rows := func(columns []int) string {
		var values, arrays, names []string
		for i, column := range columns {
			names, arrays = append(names, fmt.Sprintf("v%d", i)), append(arrays, fmt.Sprintf("$%d::text[]", i+1))
			values = append(values, cast(names[i], fields[column].Type, t.written[column]))
		}
		return fmt.Sprintf("SELECT %s FROM unnest(%s) AS given (%s)", strings.Join(values, ", "), strings.Join(arrays, ", "), strings.Join(names, ", "))
	}
	var updates []string
	for column, c := range t.written {
		if t.insert.columns = append(t.insert.columns, column); !slices.Contains(key, column) {
			updates = append(updates, fmt.Sprintf("%[1]s = excluded.%[1]s", quoteName(c.Name)))
		}
	}
	t.insert.text = fmt.Sprintf("INSERT INTO %s AS target (%s) OVERRIDING SYSTEM VALUE %s", t.quoted(), listOf(t.written), rows(t.insert.columns))
	if key == nil {
		return
	}
	action, names := "NOTHING", listOf(vector.Pick(t.written, key))
	if updates != nil {
		action = "UPDATE SET " + strings.Join(updates, ", ")
	}
	t.insert.text += fmt.Sprintf(" ON CONFLICT (%s) DO %s", names, action)
	t.delete = statement{fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (%s)", t.quoted(), names, rows(key)), key}
}

// cast turns a text into a column's type. A length is left to the assignment, which refuses what
// a cast would cut short. A number is rounded to its column as it would be in an INSERT.
func cast(text string, from sql.Type, to tableColumn) string {
	switch {
	case to.Category == "N" && strings.HasPrefix(to.Spelling, "numeric"):
		return text + "::" + to.Spelling
	case to.Category == "N" && (from.Kind == sql.Numeric || from.Kind == sql.Real || from.Kind == sql.Double) && strings.Contains(to.Bare, "int"):
		return text + "::numeric::" + to.Bare
	case to.Category == "D":
		return text + "::" + to.Spelling
	}
	return text + "::" + to.Bare
}

// try has the server plan the statements, which checks privileges and the key.
func (t *target) try(ctx context.Context, conn *pgx.Conn, s *sink) error {
	for _, planned := range []statement{t.insert, t.delete} {
		if planned.text == "" {
			continue
		}
		_, err := conn.PgConn().ExecParams(ctx, "EXPLAIN "+planned.text, make([][]byte, len(planned.columns)), nil, nil, nil).Close()
		if names := listOf(vector.Pick(t.written, s.key)); hasCode(err, string(sql.InvalidColumnReference)) {
			return sql.Errorf(sql.InvalidColumnReference, "table %s in PostgreSQL has no primary key or unique constraint on the sink's key, (%s)", t, names).
				WithHint("Run ALTER TABLE %s ADD UNIQUE (%s) there, or name other columns in the option key.", t, names)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// texts returns a batch whose columns print as the table's take them.
func (t *target) texts(b *vector.Batch, zone *value.Zone) *vector.Batch {
	columns := slices.Clone(b.Columns)
	for i, v := range columns {
		if kind := v.Type.Kind; strings.HasPrefix(t.written[i].Bare, "json") && t.written[i].Category != "A" && kind != sql.Text && kind != sql.JSON && kind != sql.JSONB {
			columns[i] = v.ToJSON(zone)
		}
	}
	return vector.NewBatch(columns, b.Len)
}

// add queues the statement for some rows of what texts has returned.
func (s statement) add(to *pgconn.Batch, b *vector.Batch, rows []int32, zone *value.Zone) {
	arrays := make([][]byte, len(s.columns))
	for i, column := range s.columns {
		arrays[i] = textArray(b.Columns[column], rows, zone)
	}
	to.ExecParams(s.text, arrays, nil, []int16{pgtype.BinaryFormatCode}, nil)
}

// textArray returns a text[] in PostgreSQL's binary form.
func textArray(v *vector.Vector, rows []int32, zone *value.Zone) []byte {
	const dimensions, hasNulls, lowerBound, null = 1, 1, 1, 1<<32 - 1
	array := make([]byte, 0, 20+16*len(rows))
	for _, word := range []uint32{dimensions, hasNulls, pgtype.TextOID, uint32(len(rows)), lowerBound} {
		array = binary.BigEndian.AppendUint32(array, word)
	}
	for _, row := range rows {
		if array = binary.BigEndian.AppendUint32(array, null); !v.IsNull(int(row)) {
			start := len(array)
			array = v.AppendText(array, int(row), zone)
			binary.BigEndian.PutUint32(array[start-4:], uint32(len(array)-start))
		}
	}
	return array
}
