package parquet

import (
	"encoding/binary"
	"io"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// longestEntry returns the size of the largest value in a column chunk's dictionary, any row of which may
// repeat it. Without a dictionary that can be read it is 0, and the damage shows when the rows are read.
func (f *File) longestEntry(r io.ReaderAt, group, leaf int) (longest int64) {
	defer explain(new(error))
	switch column := f.footer.Schema.Column(leaf); column.PhysicalType() {
	case pq.Types.ByteArray:
	case pq.Types.FixedLenByteArray:
		return int64(column.TypeLength())
	default:
		return 0
	}
	reader, err := f.reader(r)
	if err != nil || f.checkPages(r, group, leaf, 1) != nil {
		return 0
	}
	pages, err := reader.RowGroup(group).GetColumnPageReader(leaf)
	if err != nil || !pages.Next() {
		return 0
	}
	dictionary, ok := pages.Page().(*file.DictionaryPage)
	if !ok {
		return 0
	}
	for entries := dictionary.Data(); len(entries) >= 4; {
		size := min(int64(binary.LittleEndian.Uint32(entries)), int64(len(entries)-4))
		longest, entries = max(longest, size), entries[4+size:]
	}
	return longest
}
