package format

import (
	"bytes"

	"github.com/streamsql/streamsql/sql"
)

const byteOrderMark = "\xef\xbb\xbf"

// signatures are the first bytes of files that are given in place of text.
var signatures = []struct{ magic, what, hint string }{
	{"\xff\xfe\x00\x00", "UTF-32 text", "Convert the file: iconv -f UTF-32 -t UTF-8."},
	{"\x00\x00\xfe\xff", "UTF-32 text", "Convert the file: iconv -f UTF-32 -t UTF-8."},
	{"\xff\xfe", "UTF-16 text", "Save the file as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8."},
	{"\xfe\xff", "UTF-16 text", "Save the file as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8."},
	{"\x1f\x8b", "gzip compression", "Decompress the file, or pipe it through zcat with path = '-'."},
	{"\x28\xb5\x2f\xfd", "zstd compression", "Decompress the file, or pipe it through zstdcat with path = '-'."},
	{"\xfd7zXZ\x00", "xz compression", "Decompress the file, or pipe it through xzcat with path = '-'."},
	{"\x04\x22\x4d\x18", "lz4 compression", "Decompress the file, or pipe it through lz4cat with path = '-'."},
	{"BZh91AY&SY", "bzip2 compression", "Decompress the file, or pipe it through bzcat with path = '-'."},
	{"PK\x03\x04", "a zip archive or spreadsheet", "Unpack the archive, or export the sheet as CSV."},
	{"PAR1\x15", "Parquet", "Export the data as CSV or JSON Lines."},
}

// Recognize names what a file is, going by its start, unless it may be plain text.
func Recognize(head []byte) string {
	what, _ := recognize(head)
	return what
}

func recognize(head []byte) (what, hint string) {
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.magic)) {
			return s.what, s.hint
		}
	}
	if len(head) >= 4 && (head[0] == 0) != (head[1] == 0) && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) {
		return "UTF-16 text", "Save the file as UTF-8."
	}
	return "", ""
}

// checkPlainText refuses a file none of whose records could be read, so that it
// gives one error that names the cause and not a reject for each line.
func checkPlainText(head []byte, whole bool) error {
	if what, hint := recognize(head); what != "" {
		return sql.Unsupported(0, what).WithHint("%s", hint)
	}
	// A short head may end inside a first line that holds a carriage return.
	const longLine = 64 << 10
	if (whole || len(head) >= longLine) && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimSpace(head), '\r') >= 0 {
		return sql.Unsupported(0, "a carriage return alone as the line break").WithHint(`Convert the file: tr '\r' '\n'.`)
	}
	return nil
}
