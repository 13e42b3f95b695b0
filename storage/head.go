package storage

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// headSpace describes the latest checkpoint. Its empty key has the cut and the length
// of the manifest (8 bytes each, big-endian). The keys 0, 1, ... (4 bytes, big-endian)
// have the manifest, in chunks.
var headSpace = Space{Part: 1}

const manifestChunkBytes = 256 << 10

type head struct {
	found            bool
	cut, manifestLen uint64
}

func ordinal(i int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(i)) }

func headSection(c Checkpoint) Section {
	return Section{Space: headSpace, Write: func(w Writer) error {
		be := binary.BigEndian
		w.Set(nil, be.AppendUint64(be.AppendUint64(nil, c.Cut), uint64(len(c.Manifest))))
		i := 0
		for chunk := range slices.Chunk(c.Manifest, manifestChunkBytes) {
			w.Set(ordinal(i), chunk)
			i++
		}
		w.DeleteRange(ordinal(i), nil)
		return nil
	}}
}

// peekHead reads the head of the Pebble in dir, and changes nothing there.
func (f *Folder) peekHead(dir string, o *pebble.Options) (head, error) {
	o = o.Clone()
	o.ReadOnly = true
	db, err := f.openPebble(dir, o)
	if err != nil {
		return head{}, err
	}
	defer db.Close()
	return f.readHead(db, dir)
}

func (f *Folder) readHead(db *pebble.DB, dir string) (head, error) {
	value, closer, err := db.Get(headSpace.key(nil))
	if errors.Is(err, pebble.ErrNotFound) {
		return head{}, nil
	} else if err != nil {
		return head{}, f.readError(err)
	}
	defer closer.Close()
	if len(value) != 16 {
		return head{}, corruptf(dir, "the head of the checkpoint is malformed")
	}
	return head{true, binary.BigEndian.Uint64(value), binary.BigEndian.Uint64(value[8:])}, nil
}

func (f *Folder) readManifest(h head) ([]byte, error) {
	if !h.found {
		return nil, nil
	}
	manifest := make([]byte, 0, h.manifestLen)
	err := f.scan(f.db, headSpace.span(ordinal(0), nil), func(_, chunk []byte) bool {
		manifest = append(manifest, chunk...)
		return true
	})
	if err == nil && uint64(len(manifest)) != h.manifestLen {
		err = corruptf(f.guard.dir, "the checkpoint's manifest has %d bytes, not %d", len(manifest), h.manifestLen)
	}
	return manifest, err
}
