package parquet

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
)

func TestUnpackStart(t *testing.T) {
	noise := make([]byte, 70_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	plain := slices.Concat([]byte(words(2000)), noise[:100], make([]byte, 1000), noise, []byte(words(2000)), noise)
	for _, codec := range []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd} {
		packed := ok(compress.GetCodec(codec)).Encode(nil, plain)
		for _, n := range []int{0, 100, 30_000, len(plain) - 100, 2 * len(plain)} {
			got := unpackStart(codec, io.NewSectionReader(bytes.NewReader(packed), 0, int64(len(packed))), n)
			if !bytes.HasPrefix(plain, got) || len(got) > n || len(got) < min(n, len(plain))*3/4 {
				t.Errorf("%s: got %d bytes of the first %d, or others", codec, len(got), n)
			}
		}
	}
}

func TestStartOfDeltasProvesNothingAboutTheRest(t *testing.T) {
	// There are 33 lengths of prefixes, and the lengths of the suffixes claim a huge block.
	page := []byte("\x80\x01\x04\x21\x00" + "\x80\x80\x80\x80\x80\x01\x01\x00\x00\x00wxyz" + "\x80\x80\x80\x80\x80\x01\x01\x02\x00more")
	if rest, sound := checkDeltas(page, pq.Encodings.DeltaByteArray); sound || string(rest) != "more" {
		t.Fatalf("got %q and %v", rest, sound)
	}
	for n := range page {
		if rest, sound := checkDeltas(page[:n], pq.Encodings.DeltaByteArray); sound && len(rest) > 0 {
			t.Errorf("the first %d bytes pass for all", n)
		}
	}
}

// FuzzStartOfSnappy wants the start of any block to be what the library will see.
func FuzzStartOfSnappy(f *testing.F) {
	codec := ok(compress.GetCodec(compress.Codecs.Snappy))
	f.Add(codec.Encode(nil, []byte(words(50)+words(50))), uint16(600))
	f.Add([]byte("\x0b\x04ab\x0f\x02\x00\x00\x00\x10cdefg"), uint16(9))
	f.Fuzz(func(t *testing.T, block []byte, n uint16) {
		start, size := startOfSnappy(block, int(n)), claimedSize(compress.Codecs.Snappy, io.NewSectionReader(bytes.NewReader(block), 0, int64(len(block))))
		if size > 1<<20 {
			return
		}
		if whole, err := compress.Decode(codec, make([]byte, size), block); err == nil && !bytes.HasPrefix(whole, start) {
			t.Fatalf("%q does not start with %q", whole, start)
		}
	})
}
