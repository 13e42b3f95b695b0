// Package sniff tells what was given in place of plain text.
package sniff

import "bytes"

// Some of what Recognize returns.
const (
	UTF16 = "UTF-16 text"
	UTF32 = "UTF-32 text"
	Gzip  = "gzip compression"
	Zstd  = "zstd compression"
)

// signatures are the first bytes of files that are given in place of text.
var signatures = []struct{ magic, what, hint string }{
	{"\xff\xfe\x00\x00", UTF32, "Convert the file: iconv -f UTF-32 -t UTF-8."},
	{"\x00\x00\xfe\xff", UTF32, "Convert the file: iconv -f UTF-32 -t UTF-8."},
	{"\xff\xfe", UTF16, "Save the file as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8."},
	{"\xfe\xff", UTF16, "Save the file as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8."},
	{"\x1f\x8b", Gzip, "Decompress the file, or pipe it through zcat with path = '-'."},
	{"\x28\xb5\x2f\xfd", Zstd, "Decompress the file, or pipe it through zstdcat with path = '-'."},
	{"\x50\x2a\x4d\x18", Zstd, "Decompress the file, or pipe it through zstdcat with path = '-'."}, // as pzstd starts it
	{"\xfd7zXZ\x00", "xz compression", "Decompress the file, or pipe it through xzcat with path = '-'."},
	{"\x04\x22\x4d\x18", "lz4 compression", "Decompress the file, or pipe it through lz4cat with path = '-'."},
	{"BZh91AY&SY", "bzip2 compression", "Decompress the file, or pipe it through bzcat with path = '-'."},
	{"PK\x03\x04", "a zip archive or spreadsheet", "Unpack the archive, or export the sheet as CSV."},
	{"PAR1\x15", "Parquet", "Read it with the file connector and format = 'parquet'."},
}

// Recognize names what a file is, going by its start, unless it may be plain text. The hint
// is for users of the file connector.
func Recognize(head []byte) (what, hint string) {
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.magic)) {
			return s.what, s.hint
		}
	}
	if len(head) >= 4 && (head[0] == 0) != (head[1] == 0) && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) {
		return UTF16, "Save the file as UTF-8."
	}
	return "", ""
}
