package storage

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// ownSpace holds what the folder knows of the latest checkpoint. Its empty key has the
// head, as uvarints and strings that are prefixed with their length:
//
//	cut | length of the manifest | { dead bytes | from | to } for each piece of garbage
//
// The keys 0, 1, ... (4 bytes, big-endian) have the manifest, in chunks.
var ownSpace = Space{}

const manifestChunkBytes = 256 << 10

type head struct {
	found       bool
	cut         uint64
	manifestLen uint64
	garbage     []garbage
}

func (h head) encode() []byte {
	b := binary.AppendUvarint(nil, h.cut)
	b = binary.AppendUvarint(b, h.manifestLen)
	for _, g := range h.garbage {
		b = binary.AppendUvarint(b, uint64(g.bytes))
		for _, key := range [][]byte{g.from, g.to} {
			b = append(binary.AppendUvarint(b, uint64(len(key))), key...)
		}
	}
	return b
}

func decodeHead(b []byte) (h head, ok bool) {
	ok = true
	number := func() uint64 {
		v, n := binary.Uvarint(b)
		ok = ok && n > 0
		b = b[max(n, 0):]
		return v
	}
	key := func() []byte {
		n := number()
		if ok = ok && n <= uint64(len(b)); !ok {
			return nil
		}
		key := slices.Clone(b[:n])
		b = b[n:]
		return key
	}
	h = head{found: true, cut: number(), manifestLen: number()}
	for ok && len(b) > 0 {
		h.garbage = append(h.garbage, garbage{bytes: int64(number()), span: span{key(), key()}})
	}
	return h, ok
}

// headSection writes a head and its manifest.
func headSection(h head, manifest []byte) Section {
	return Section{Space: ownSpace, Write: func(w Writer) error {
		w.Set(nil, h.encode())
		var i uint32
		for chunk := range slices.Chunk(manifest, manifestChunkBytes) {
			w.Set(binary.BigEndian.AppendUint32(nil, i), chunk)
			i++
		}
		w.DeleteRange(binary.BigEndian.AppendUint32(nil, i), nil)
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
	value, closer, err := db.Get(ownSpace.key(nil))
	if errors.Is(err, pebble.ErrNotFound) {
		return head{}, nil
	} else if err != nil {
		return head{}, f.readError(err)
	}
	defer closer.Close()
	h, ok := decodeHead(value)
	if !ok {
		return head{}, corruptf(dir, "the head of the checkpoint is malformed")
	}
	return h, nil
}

func (f *Folder) readManifest(h head) ([]byte, error) {
	if !h.found {
		return nil, nil
	}
	manifest := make([]byte, 0, h.manifestLen)
	err := f.scan(f.db, ownSpace.span([]byte{0}, nil), func(_, chunk []byte) bool {
		manifest = append(manifest, chunk...)
		return true
	})
	if err == nil && uint64(len(manifest)) != h.manifestLen {
		err = corruptf(f.guard.dir, "the checkpoint's manifest has %d bytes, not %d", len(manifest), h.manifestLen)
	}
	return manifest, err
}
