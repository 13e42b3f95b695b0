package kafka

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var everyCodec = []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

// packedBatch returns one that says it has a record, and has any bytes in its place.
func packedBatch(first int64, codec kgo.CompressionCodecType, packed []byte) recordBatch {
	b := kmsg.RecordBatch{FirstOffset: first, Magic: 2, Attributes: int16(codec), NumRecords: 1, Records: packed}
	return sealed(b.AppendTo(nil))
}

func pack(t *testing.T, codec kgo.CompressionCodec, records []byte) recordBatch {
	compressor, err := kgo.DefaultCompressor(codec)
	if err != nil {
		t.Fatal(err)
	}
	packed, kind := compressor.Compress(new(bytes.Buffer), records)
	return packedBatch(0, kind, packed)
}

func TestBatchesUnpackWithinTheLimit(t *testing.T) {
	zeros := make([]byte, maxUnpacked+1)
	for _, codec := range everyCodec {
		b := pack(t, codec, zeros)
		var r batchRecords
		if err := r.add(b, 0, noLimit); !errors.Is(err, errTooLarge) {
			t.Errorf("codec %d: got %v", b.codec(), err)
		}
		r.release()
	}
}

func TestChunksOfWellCompressedBatchesAreSmall(t *testing.T) {
	const size = 4 << 20
	for _, codec := range everyCodec {
		b := pack(t, codec, make([]byte, size))
		c := cursor{buffer: slices.Repeat([]buffered{{recordBatch: b}}, 1000)}
		if batches, _ := c.take(); len(batches) == 0 || len(batches)*size > chunkWorstBytes {
			t.Errorf("codec %d: a chunk has %d batches of 4 MiB", b.codec(), len(batches))
		}
	}
}

func TestMostOfZstd(t *testing.T) {
	noise := make([]byte, 300<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var frames bytes.Buffer
	total := 0
	for i, plain := range [][]byte{[]byte("short"), noise, make([]byte, 1<<20), bytes.Repeat([]byte("ab"), 1<<19)} {
		w, _ := zstd.NewWriter(&frames, zstd.WithEncoderCRC(i%2 == 0))
		if _, err := w.Write(plain); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
		total += len(plain)
		if most := mostOfZstd(frames.Bytes()); most < total || most > total+(i+1)*(256<<10) {
			t.Errorf("%d frames with %d bytes are said to have at most %d", i+1, total, most)
		}
	}
}

// The highest level of zstd asks for a window of 128 MiB, however little it has to say.
func TestZstdWithTheLargestUsualWindow(t *testing.T) {
	i := spareInflaters.Get().(*inflater)
	defer i.release()
	if got, err := i.inflate([]byte("\x28\xb5\x2f\xfd\x00\x88\x11\x00\x00hi"), kgo.CodecZstd); string(got) != "hi" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}
