package parquet

import (
	"bytes"
	"context"
	"errors"
	"io"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/thrift/lib/go/thrift"
)

var errPageClaim = errors.New("a page claims to have more in it than it can")

// checkPages comes before the library reads the first pages of a column chunk. That takes sizes
// within a page on trust, and makes room for them without asking the allocator. Other damage is
// left for it to meet, after the rows that come before.
func (f *File) checkPages(r io.ReaderAt, group, leaf, pages int) error {
	chunk := f.footer.RowGroups[group].Columns[leaf].MetaData
	if chunk == nil {
		return nil
	}
	start := chunk.DataPageOffset
	if dictionary := chunk.GetDictionaryPageOffset(); dictionary > 0 {
		start = min(start, dictionary)
	}
	column, left := f.footer.Schema.Column(leaf), chunk.NumValues
	for at := start; pages > 0 && left > 0 && at >= 0 && at < f.size && at-start < chunk.TotalCompressedSize; pages-- {
		p, ok := readPage(io.NewSectionReader(r, at, f.size-at))
		if !ok {
			break
		}
		if !p.isSound(compress.Compression(chunk.Codec), column.MaxRepetitionLevel(), column.MaxDefinitionLevel()) {
			return errPageClaim
		}
		at, left = at+p.headerSize+p.body.Size(), left-p.counted()
	}
	return nil
}

// The kinds of pages.
const dataPage, dictionaryPage, dataPageV2 = 0, 2, 3

// The numbers of the fields in a page's header. Field 2 of the struct in field 5 is 52.
const (
	kindField       = 1
	plainSizeField  = 2
	storedSizeField = 3

	valuesField      = 51
	encodingField    = 52
	definitionsField = 53
	repetitionsField = 54

	rowsV2Field            = 83
	encodingV2Field        = 84
	definitionBytesV2Field = 85
	repetitionBytesV2Field = 86
	isUncompressedV2Field  = 87
)

type page struct {
	// header has the integers by field, and 1 for a boolean that is false.
	header     [90]int32
	headerSize int64
	body       *io.SectionReader
}

// counted is how many of its chunk's values the library counts a page for.
func (p *page) counted() int64 {
	switch p.header[kindField] {
	case dataPage:
		return int64(p.header[valuesField])
	case dataPageV2:
		return int64(p.header[rowsV2Field])
	}
	return 0
}

// readPage reads the header at the start of in.
func readPage(in *io.SectionReader) (p page, ok bool) {
	const maxHeader = 16 << 20 // statistics can be long
	for size := 256; size <= maxHeader; size *= 16 {
		data := firstBytes(in, int64(size))
		rest := bytes.NewBuffer(data)
		if p = (page{}); p.readFields(thriftOf(rest), 0) == nil {
			stored := int64(p.header[storedSizeField])
			if kind := p.header[kindField]; kind != dataPage && kind != dictionaryPage && kind != dataPageV2 {
				stored = 0 // the library takes what follows for the next header
			}
			p.headerSize = int64(len(data) - rest.Len())
			p.body = io.NewSectionReader(in, p.headerSize, stored)
			return p, stored >= 0 && max(stored, int64(p.header[plainSizeField])) <= maxPage && p.header[plainSizeField] >= 0
		} else if len(data) < size {
			break
		}
	}
	return p, false
}

// firstBytes returns as many as can be read.
func firstBytes(in *io.SectionReader, size int64) []byte {
	data := make([]byte, max(0, min(size, in.Size())))
	n, _ := in.ReadAt(data, 0) // the library meets the same error
	return data[:n]
}

func (p *page) readFields(in thrift.TProtocol, tens int16) error {
	ctx := context.Background()
	_, err := in.ReadStructBegin(ctx)
	for err == nil {
		var kind thrift.TType
		var id int16
		_, kind, id, err = in.ReadFieldBegin(ctx)
		switch isKnown := id > 0 && id < 9; {
		case err != nil:
		case kind == thrift.STOP:
			return in.ReadStructEnd(ctx)
		case kind == thrift.I32 && isKnown:
			p.header[tens+id], err = in.ReadI32(ctx)
		case kind == thrift.BOOL && tens+id == isUncompressedV2Field:
			var compressed bool
			if compressed, err = in.ReadBool(ctx); !compressed {
				p.header[isUncompressedV2Field] = 1
			}
		case kind == thrift.STRUCT && isKnown && tens == 0:
			err = p.readFields(in, 10*id)
		default:
			err = in.Skip(ctx, kind)
		}
	}
	return err
}

// isSound reads only the first bytes of a page, unless that has a delta encoding.
func (p *page) isSound(codec compress.Compression, maxRepetition, maxDefinition int16) bool {
	h := &p.header
	encoding, levels := pq.Encoding(h[encodingField]), int64(0)
	if h[kindField] == dataPageV2 { // whose levels are not compressed
		encoding, levels = pq.Encoding(h[encodingV2Field]), int64(h[definitionBytesV2Field])+int64(h[repetitionBytesV2Field])
		if h[isUncompressedV2Field] != 0 {
			codec = compress.Codecs.Uncompressed
		}
	}
	size, stored := int64(h[plainSizeField])-levels, io.NewSectionReader(p.body, levels, p.body.Size()-levels)
	if levels < 0 || size < 0 || claimedSize(codec, stored) > uint64(size) {
		return false
	}
	if encoding != pq.Encodings.DeltaBinaryPacked && encoding != pq.Encodings.DeltaLengthByteArray && encoding != pq.Encodings.DeltaByteArray {
		return true
	}
	check := func(data []byte) (rest []byte, sound bool) {
		if h[kindField] == dataPage {
			data = afterLevels(data, pq.Encoding(h[repetitionsField]), maxRepetition, h[valuesField])
			data = afterLevels(data, pq.Encoding(h[definitionsField]), maxDefinition, h[valuesField])
		}
		return checkDeltas(data, encoding)
	}
	// Levels and lengths are mostly a small part of a page, which then need not be unpacked twice.
	if rest, sound := check(unpackStart(codec, stored, int(size/8))); sound && len(rest) > 0 {
		return true
	}
	c, err := compress.GetCodec(codec)
	if err != nil {
		return true
	}
	data, _ := compress.Decode(c, make([]byte, size), firstBytes(stored, maxPage)) // the library meets the same error
	_, sound := check(data)
	return sound
}
