package storage

import (
	"bytes"
	"cmp"
	"io"
	"iter"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// Mirror keeps a folder's journal and checkpoints in another place, from which any machine can go
// on with them. It is the mirror that makes them durable. The folder is only a copy, which may be
// behind or missing, and is never ahead.
//
// Any error stops the folder. Append may be called during the other methods.
type Mirror interface {
	// Since returns what a folder lacks that has the checkpoint with a cut, or with 0 none.
	Since(cut uint64) Lack
	// Append returns once the journal's next entries are durable.
	Append(Frame) error
	// Commit returns once the changes of the next checkpoint are durable.
	Commit(cut uint64, changes Tables) error
	// Committed follows Commit, and lends the whole of that checkpoint.
	Committed(cut uint64, whole *Snapshot)
}

// Frame is consecutive entries of a journal, as a segment has them.
type Frame struct {
	First, Entries uint64
	Payload        []byte
}

// Tables is the contents of some of Pebble's files, which it is to ingest together. An error ends it.
type Tables = iter.Seq2[[]byte, error]

// Lack is what brings a folder level with its mirror.
type Lack struct {
	// Afresh says that the checkpoints follow an empty folder, not the one that there is.
	Afresh      bool
	Checkpoints []Tables
	// Frames is the journal after the last of them.
	Frames []Frame
}

// mirrorStaged sends a checkpoint's tables to the mirror.
func (f *Folder) mirrorStaged(cut uint64, paths []string) error {
	return f.mirror.Commit(cut, func(yield func([]byte, error) bool) {
		for _, path := range paths {
			if table, err := f.readFile(path); !yield(table, err) || err != nil {
				return
			}
		}
	})
}

func (f *Folder) readFile(path string) ([]byte, error) {
	file, err := f.fs.Open(path)
	if err != nil {
		return nil, withPath("open", path, err)
	}
	defer file.Close()
	contents, err := io.ReadAll(file)
	return contents, withPath("read", path, err)
}

// mirrored returns the frame without the room for its header.
func (f frame) mirrored() Frame {
	return Frame{f.first, f.entries, bytes.Join(append(f.pieces, f.data), nil)[frameHeaderLen:]}
}

// Tables returns all of the checkpoint, for an empty folder. The snapshot must be retained meanwhile.
func (s *Snapshot) Tables() Tables {
	return func(yield func([]byte, error) bool) {
		// No lower bound is nil: with its checks on, Pebble panics at an empty one.
		for from, more := []byte(nil), true; more; more = from != nil {
			var table []byte
			err := s.read(func() (err error) {
				table, from, err = s.table(from)
				return s.folder.readError(err)
			})
			if !yield(table, err) || err != nil {
				return
			}
		}
	}
}

// table returns one with the keys from some key on, and the first that it has no room for, if any.
func (s *Snapshot) table(from []byte) (table, next []byte, err error) {
	it, err := s.snapshot.NewIter(&pebble.IterOptions{LowerBound: from})
	if err != nil {
		return nil, nil, err
	}
	defer it.Close()
	var contents objstorage.MemObj
	w, size := sstable.NewWriter(&contents, s.folder.tableOptions), 0
	for ok := it.First(); ok && err == nil; ok = it.Next() {
		if size >= tableBytes {
			next = bytes.Clone(it.Key())
			break
		}
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err, size = w.Set(it.Key(), value), size+len(it.Key())+len(value)
		}
	}
	err = cmp.Or(err, it.Error(), w.Close())
	return contents.Data(), next, err
}
