package format

import (
	"fmt"
	"slices"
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
	if syntax.hasEmptyRows(records) {
		notices = append(notices, "lines of nothing but delimiters are rows of NULLs; set skip_empty_rows = true to leave them out")
	}
	return notices
}

func (s *csvSyntax) hasEmptyRows(records []byte) bool {
	t := newTable(records, nil, 0)
	defer t.release()
	(&csvSyntax{csvDialect: s.csvDialect, columns: slices.Repeat([]int{none}, len(s.columns))}).scan(t)
	skipping := *s.csvDialect
	skipping.skipEmpty = true
	return len(s.columns) > 1 && slices.ContainsFunc(t.starts, func(start int32) bool { return skipping.skipBlankLines(records, int(start)) > int(start) })
}
