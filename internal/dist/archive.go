package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"io/fs"
	"path"
	"time"
)

// contents is what an archive holds: some files in one folder, all of one time.
type contents struct {
	folder string
	files  []file
	time   time.Time
}

type file struct {
	name       string
	data       []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

func (c contents) tarGz() ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	for _, f := range c.files {
		header := &tar.Header{Name: path.Join(c.folder, f.name), Size: int64(len(f.data)), Mode: int64(f.mode()), ModTime: c.time}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := cmp.Or(w.Close(), compressed.Close())
	return out.Bytes(), err
}

func (c contents) zip() ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range c.files {
		header := &zip.FileHeader{Name: path.Join(c.folder, f.name), Method: zip.Deflate, Modified: c.time}
		header.SetMode(f.mode())
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
