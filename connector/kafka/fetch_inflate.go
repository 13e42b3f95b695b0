package kafka

import (
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

// maxUnpacked bounds the records of a batch. A broker bounds only their compressed size.
// It bounds the window of zstd as well, of which the highest level asks for this much.
const maxUnpacked = 128 << 20

var errTooLarge = fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)

// newDecompressor returns the client's own, bounded by maxUnpacked. Only a client can set that
// bound, so one is made, which is closed before it has had a reason to connect.
func newDecompressor(pools ...kgo.Pool) kgo.Decompressor {
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxUnpacked), kgo.WithDecompressor(kgo.DefaultDecompressor(pools...)), kgo.DisableClientMetrics())
	if err != nil {
		panic(err) // the options are constant
	}
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

// inflater decompresses batches one behind the other, into a buffer that grows to fit a chunk.
type inflater struct {
	decompressor kgo.Decompressor
	buffer       []byte
	used         int
}

const maxInflaterBuffer = 16 << 20

var spareInflaters = sync.Pool{New: func() any {
	i := new(inflater)
	i.decompressor = newDecompressor(i)
	return i
}}

func (i *inflater) inflate(data []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	data, err := i.decompressor.Decompress(data, codec)
	if i.used += len(data); errors.Is(err, kgo.ErrMaxDecompress) {
		return nil, errTooLarge
	}
	return data, err
}

// GetDecompressBytes implements kgo.PoolDecompressBytes. What does not fit gets memory of its own.
func (i *inflater) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	return i.buffer[min(i.used, len(i.buffer)):]
}

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (*inflater) PutDecompressBytes([]byte) {}

func (i *inflater) release() {
	if size := min(i.used+i.used/4+4096, maxInflaterBuffer); i.used+1024 > len(i.buffer) && size > len(i.buffer) {
		i.buffer = make([]byte, size)
	}
	i.used = 0
	spareInflaters.Put(i)
}

// mostUnpacked returns a size that the batch's records do not exceed, without unpacking them.
func (b recordBatch) mostUnpacked() int {
	ratio := 1 // the best that the format can do
	switch b.codec() {
	case kgo.CodecSnappy:
		ratio = 22
	case kgo.CodecLz4:
		ratio = 255
	case kgo.CodecGzip:
		ratio = 1032
	case kgo.CodecZstd: // whose best is too good to be of use
		return mostOfZstd(b[batchHeaderSize:])
	}
	return ratio * len(b)
}

// mostOfZstd counts the blocks of some frames, since Java's producer does not state their size.
func mostOfZstd(data []byte) (most int) {
	const blockHeaderSize, largestBlock, repeatedByte, checksumSize = 3, 128 << 10, 1, 4
	for len(data) > 0 {
		var frame zstd.Header
		if frame.Decode(data) != nil || frame.Skippable {
			return maxUnpacked
		}
		at := frame.HeaderSize
		for last := false; !last; most += largestBlock {
			if at+blockHeaderSize > len(data) {
				return maxUnpacked
			}
			block := int(data[at]) | int(data[at+1])<<8 | int(data[at+2])<<16
			kind, size := block>>1&3, block>>3
			if kind == repeatedByte {
				size = 1
			}
			at, last = at+blockHeaderSize+size, block&1 != 0
		}
		if frame.HasCheckSum {
			at += checksumSize
		}
		data = data[min(at, len(data)):]
	}
	return most
}
