package file

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strconv"
	"sync"

	"github.com/streamsql/streamsql/connector"
	pq "github.com/streamsql/streamsql/connector/format/parquet"
	"github.com/streamsql/streamsql/sql"
)

// parquetFile is a file whose footer has been read. It has a descriptor only while somebody
// holds it: pieces are decoded after the reader has turned to other files.
type parquetFile struct {
	*regularFile
	footer *pq.File
	// sum is the CRC-32C of the file's end, where the footer is, and tells it from other files.
	sum uint32

	mu      sync.Mutex
	holders int
	shared  *os.File
}

func openParquet(in input) (_ *parquetFile, err error) {
	file, regular := in.(*regularFile)
	if !regular {
		return nil, errParquetPipe
	}
	f := &parquetFile{regularFile: file}
	if err := f.hold(); err != nil {
		return nil, err
	}
	defer f.drop()
	if f.footer, err = pq.Open(f, f.size()); err != nil {
		return nil, f.explain(err)
	}
	end := make([]byte, min(f.size(), 2*sampleSize))
	if _, err := f.ReadAt(end, f.size()-int64(len(end))); err != nil {
		return nil, f.explain(err)
	}
	f.sum = crc32.Checksum(end, castagnoli)
	return f, nil
}

func (f *parquetFile) hold() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holders == 0 {
		if f.shared, err = f.open(); err != nil {
			return err
		}
	}
	f.holders++
	return nil
}

func (f *parquetFile) drop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holders--; f.holders == 0 {
		f.shared.Close()
	}
}

// ReadAt is for a holder.
func (f *parquetFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.shared.ReadAt(p, offset)
	if errors.Is(err, io.EOF) && offset+int64(len(p)) <= f.size() {
		return n, changed(f.path)
	}
	return n, err
}

func (f *parquetFile) explain(err error) error {
	if errors.As(err, new(*fs.PathError)) {
		return fileError(f.path, err)
	}
	return sql.AsError(err, sql.DataCorrupted).Prefixed("%s: ", f.path)
}

// parquetScan is a reading of one file.
type parquetScan struct {
	*pq.Scan
	file       *parquetFile
	projection *projection
}

// scan fails if the file does not fit the projection's columns.
func (f *parquetFile) scan(p *projection, row int64) (*parquetScan, error) {
	if row > 0 { // only then does it read
		if err := f.hold(); err != nil {
			return nil, err
		}
		defer f.drop()
	}
	supplied := p.source.fromFolders(f.path)
	scan, err := p.source.parquet.Scan(f.footer, f, p.stored, func(column int) bool { _, is := supplied[column]; return is }, row)
	if err != nil {
		return nil, f.explain(err)
	}
	return &parquetScan{scan, f, p}, nil
}

func (s *parquetScan) isAtEnd() bool { return s.Row() == s.file.footer.Rows() }

// next returns the decoder of the next rows. A row's line is its number, from 1.
func (s *parquetScan) next() (decode func() (connector.Records, error), _ error) {
	if err := s.file.hold(); err != nil {
		return nil, err
	}
	first, piece := s.Row(), s.Next()
	lineOf := func(row int) int64 { return first + int64(row) + 1 }
	return func() (connector.Records, error) {
		defer s.file.drop()
		rows, err := piece.Decode()
		if err != nil {
			return connector.Records{}, s.file.explain(err)
		}
		records, err := s.projection.records(s.file.path, rows.Rows, piece.Rows, lineOf)
		records.Locate = func(row int) (string, []byte) {
			return s.file.path + ":" + strconv.FormatInt(lineOf(row), 10), rows.Record(row)
		}
		return records, err
	}, nil
}
