package format

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// Notices returns what a user should know of how a file is read, given its first records.
func (d *Decoder) Notices(records []byte) (notices []string) {
	syntax, ok := d.syntax.(*csvSyntax)
	if !ok {
		return nil
	}
	if syntax.titles == 1 {
		notices = append(notices, "the line above the header is skipped")
	} else if syntax.titles > 1 {
		notices = append(notices, fmt.Sprintf("the %d lines above the header are skipped", syntax.titles))
	}
	if d.numbers.point != d.format.numbers.point {
		notices = append(notices, "the numbers are read with decimal commas")
	}
	if d.numbers.doubtful != "" {
		notices = append(notices, fmt.Sprintf("numbers such as %s are read with a decimal point; if it stands between thousands set decimal = ',', and else '.'", d.numbers.doubtful))
	}
	if syntax.spaced && d.format.schema.hasText() {
		notices = append(notices, "text keeps the space after each delimiter; set skip_initial_space = true to drop it")
	}
	if syntax.hasEmptyRows(records) {
		notices = append(notices, "lines of nothing but delimiters are rows of NULLs; set skip_empty_rows = true to leave them out")
	}
	return notices
}

func (s *schema) hasText() bool {
	return slices.ContainsFunc(s.stored, func(column int) bool { return s.columns[column].typ.Kind == sql.Text })
}

func (s *csvSyntax) hasEmptyRows(records []byte) bool {
	t := newTable(records, nil, 0)
	defer t.release()
	(&csvSyntax{csvDialect: s.csvDialect, columns: slices.Repeat([]int{none}, len(s.columns))}).scan(t)
	skipping := *s.csvDialect
	skipping.skipEmpty = true
	return len(s.columns) > 1 && slices.ContainsFunc(t.starts, func(start int32) bool { return skipping.skipBlankLines(records, int(start)) > int(start) })
}
