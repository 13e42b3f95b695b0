package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// rejectsAnswer has rows of the queries below. They run in the user's session, so they show, and
// search, only what its role may see.
type rejectsAnswer struct {
	Groups []textRow `json:"groups"`
	Latest []textRow `json:"latest"`
}

const (
	rejectGroups = `SELECT object, kind, count(*), count(*) FILTER (WHERE %s) FROM streamsql.rejects GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2`
	// A record is as long as 64 KB, so a page of them has only their starts.
	latestRejects = `SELECT at, object, kind, position, left(reason, 2000), left(record, 4000), length(record),
		encode(substring(record_bytes FROM 1 FOR 512), 'hex'), length(record_bytes)
		FROM streamsql.rejects WHERE %s ORDER BY at DESC, object, length(position) DESC, position DESC LIMIT 200`
)

// rejects finds those that match the options object, kind and search.
func (v *visit) rejects(ctx context.Context) (answer rejectsAnswer, err error) {
	conditions := []string{"true"}
	for _, filter := range [][2]string{
		{"object", "object = %s"}, {"kind", "kind = %s"},
		{"search", "strpos(lower(concat_ws(' ', position, reason, record)), lower(%s)) > 0"},
	} {
		switch text := v.options[filter[0]]; {
		case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
			return answer, sql.Errorf(sql.InvalidParameterValue, "option %q is not text", filter[0]).WithHint(`Write other bytes as \xNN.`)
		case text != "":
			conditions = append(conditions, fmt.Sprintf(filter[1], sql.QuoteLiteral(text)))
		}
	}
	where := strings.Join(conditions, " AND ")
	if answer.Groups, err = v.textRows(ctx, fmt.Sprintf(rejectGroups, where)); err == nil {
		answer.Latest, err = v.textRows(ctx, fmt.Sprintf(latestRejects, where))
	}
	return answer, err
}

// textRows returns all those of a query.
func (v *visit) textRows(ctx context.Context, query string) ([]textRow, error) {
	var parsed sql.Parsed
	var err error
	for parsed, err = range sql.Statements(query) {
		break
	}
	if err != nil {
		return nil, err
	}
	result, err := v.session.Execute(ctx, parsed, nil)
	if err != nil {
		return nil, err
	}
	defer result.Rows.Close()
	for rows, t := []textRow{}, newTexter(result.Columns, result.Zone); ; {
		b, err := result.Rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for i := range b.Len {
			row, _ := t.row(b, i)
			rows = append(rows, row)
		}
	}
}
