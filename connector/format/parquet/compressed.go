package parquet

import (
	"encoding/binary"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/zstd"
)

// claimedSize returns what compressed data say that they unpack to, or 0.
func claimedSize(codec compress.Compression, stored *io.SectionReader) uint64 {
	switch codec {
	case compress.Codecs.Snappy:
		size, _ := binary.Uvarint(firstBytes(stored, binary.MaxVarintLen64))
		return size
	case compress.Codecs.Zstd:
		var h zstd.Header
		if h.Decode(firstBytes(stored, zstd.HeaderMaxSize)) == nil {
			return h.FrameContentSize
		}
	}
	return 0
}

// unpackStart returns the first n bytes that compressed data unpack to. It returns fewer, or none,
// for damage and for the rarer codecs.
func unpackStart(codec compress.Compression, stored *io.SectionReader, n int) []byte {
	switch codec {
	case compress.Codecs.Uncompressed:
		return firstBytes(stored, int64(n))
	case compress.Codecs.Snappy:
		return startOfSnappy(firstBytes(stored, int64(n)), n)
	case compress.Codecs.Zstd:
		return startOfZstd(io.NewSectionReader(stored, 0, stored.Size()), n)
	}
	return nil
}

// startOfSnappy is for a block that may be cut short. The libraries unpack only whole ones.
func startOfSnappy(block []byte, n int) []byte {
	const literal, nearCopy, plainCopy, longestTag, longLiteral = 0, 1, 2, 5, 60
	_, width := binary.Uvarint(block)
	if width <= 0 {
		return nil
	}
	out := make([]byte, 0, n)
	for block = block[width:]; len(out) < n && len(block) >= longestTag; {
		kind, length, operand := block[0]&3, uint64(block[0]>>2), uint64(binary.LittleEndian.Uint32(block[1:]))
		var distance uint64
		switch kind {
		case literal:
			if block = block[1:]; length >= longLiteral {
				bytes := length - longLiteral + 1
				length, block = operand&(1<<(8*bytes)-1), block[bytes:]
			}
			out, block = append(out, block[:min(length+1, uint64(len(block)), uint64(n-len(out)))]...), after(block, length+1)
			continue
		case nearCopy:
			length, distance, block = length&7+4, length>>3<<8|operand&0xFF, block[2:]
		case plainCopy:
			length, distance, block = length+1, operand&0xFFFF, block[3:]
		default:
			length, distance, block = length+1, operand, block[5:]
		}
		if distance == 0 || distance > uint64(len(out)) {
			break
		}
		for range min(int(length), n-len(out)) {
			out = append(out, out[len(out)-int(distance)])
		}
	}
	return out
}

// maxStartWindow is the largest of zstd's usual levels.
const maxStartWindow = 8 << 20

// spareZstd has decoders that start no goroutines, and so need no closing.
var spareZstd = sync.Pool{New: func() any {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxStartWindow)) // the options are constant
	return d
}}

func startOfZstd(in io.Reader, n int) []byte {
	d := spareZstd.Get().(*zstd.Decoder)
	defer spareZstd.Put(d)
	if d.Reset(in) != nil {
		return nil
	}
	out := make([]byte, n)
	n, _ = io.ReadFull(d, out) // the library meets the same error
	return out[:n]
}
