package format

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/sniff"
	"github.com/streamsql/streamsql/sql"
)

const byteOrderMark = "\xef\xbb\xbf"

// checkPlainText refuses a file none of whose records could be read, so that it
// gives one error that names the cause and not a reject for each line.
func checkPlainText(head []byte, whole bool) error {
	if what, hint := sniff.Recognize(head); what != "" {
		return sql.Unsupported(0, what).WithHint("%s", hint)
	}
	// A short head may end inside a first line that holds a carriage return.
	const longLine = 64 << 10
	if (whole || len(head) >= longLine) && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimSpace(head), '\r') >= 0 {
		return sql.Unsupported(0, "a carriage return alone as the line break").WithHint(`Convert the file: tr '\r' '\n'.`)
	}
	return nil
}
