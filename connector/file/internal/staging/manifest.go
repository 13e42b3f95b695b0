package staging

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

const (
	manifestName    = ".manifest"
	manifestVersion = 1
)

// manifest says what has been published. It is a stored format: the CRC-32C of the rest in four
// little-endian bytes, and then as wire fields the version, which is also the log's, and these in
// order. A map or a list starts with its length.
type manifest struct {
	// step is that of the latest commit, unless the log has a later one.
	step uint64
	// stamp is the time in the latest file's name, in microseconds.
	stamp int64
	// Records before floor are published, and so are a partition's before its place in published.
	floor     int64
	published map[string]int64
	// files has the paths of those that are published, but may still have their hidden names.
	files []string
}

func (m *manifest) store(hidden *os.Root) error {
	b := wire.AppendInt(wire.AppendInt(make([]byte, 4), manifestVersion), m.step)
	b = wire.AppendInt(wire.AppendInt(wire.AppendInt(b, m.stamp), m.floor), len(m.published))
	for partition, end := range m.published {
		b = wire.AppendInt(wire.AppendBytes(b, partition), end)
	}
	b = wire.AppendInt(b, len(m.files))
	for _, file := range m.files {
		b = wire.AppendBytes(b, file)
	}
	binary.LittleEndian.PutUint32(b, crc32.Checksum(b[4:], castagnoli))

	const next = manifestName + "-next"
	file, err := hidden.Create(next)
	if err != nil {
		return err
	}
	_, err = file.Write(b)
	// The drafts' names must be durable before a manifest that counts on them.
	if err = cmp.Or(err, file.Sync(), file.Close(), syncFolder(hidden, ".")); err != nil {
		return err
	}
	if err := hidden.Rename(next, manifestName); err != nil {
		return err
	}
	return syncFolder(hidden, ".")
}

func readManifest(hidden *os.Root) (manifest, error) {
	m := manifest{published: map[string]int64{}}
	b, err := hidden.ReadFile(manifestName)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, nil
	case err != nil:
		return m, err
	case len(b) < 4 || binary.LittleEndian.Uint32(b) != crc32.Checksum(b[4:], castagnoli):
		return m, damaged(hidden, manifestName)
	}
	d := wire.NewDecoder(b[4:])
	if version := d.Int(); version != manifestVersion {
		return m, sql.Errorf(sql.FeatureNotSupported, "%s has format %d, and this release reads only %d", hidden.Name(), version, manifestVersion)
	}
	m.step, m.stamp, m.floor = uint64(d.Int()), d.Int(), d.Int()
	for range d.Count() {
		partition := string(d.Bytes())
		m.published[partition] = d.Int()
	}
	for range d.Count() {
		m.files = append(m.files, string(d.Bytes()))
	}
	if d.End() != nil {
		return m, damaged(hidden, manifestName)
	}
	return m, nil
}

func damaged(hidden *os.Root, name string) error {
	return sql.Errorf(sql.DataCorrupted, "the sink's staging file %s is damaged", filepath.Join(hidden.Name(), name)).
		WithHint("To go on without the rows that wait there, remove its folder and resume the sink.")
}
