// Package staging turns a sink's many small commits into a few large files, exactly once.
//
// Records wait in one log, in a hidden folder among the files, so a commit is one sync however
// many partitions it touches. A partition's records become a file in three moves:
//
//  1. The file is written under a hidden name, and synced.
//  2. The manifest is replaced by one that names the file, and no longer counts the records.
//  3. The file is renamed into its partition's folder.
//
// After a crash, a hidden file that the manifest names is renamed and any other is removed. So
// each committed record is either in the log or in one file, whatever readers do to those that
// are published. The package knows bytes, not rows.
package staging

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/park"
)

// Config says whose files are made, when and how.
type Config struct {
	// Owner is the sink's ID, and Extension ends the names of its files.
	Owner, Extension string
	// Durable says that commits have to survive a loss of power.
	Durable bool
	// A file is due when it would have Size bytes, or its first record has waited for Age.
	Size int64
	Age  time.Duration
	// Begin starts a file of a partition, which is a path below the folder or ".".
	Begin func(partition string, w io.Writer) (File, error)
}

// File makes a file of records.
type File interface {
	Add(record []byte) error
	Close() error
}

// Stage is the records that one sink has yet to publish. One goroutine at a time calls it.
type Stage struct {
	config Config
	// folder has the published files, and hidden all else.
	folder, hidden *os.Root
	lock           *os.File
	log            logWriter
	// open has the records of the open transaction.
	open map[string][]extent

	mu sync.Mutex
	backlog
	// failure is that of the latest try to publish.
	failure error

	publisher
	// wake says that something may be due, and eased that the publisher has had a turn.
	wake, eased chan struct{}
	stop        context.CancelFunc
	stopped     chan struct{}
}

// Name returns that of an owner's hidden folder.
func Name(owner string) string { return ".streamsql-" + owner }

// Open publishes what an earlier stage has left in a folder, and returns an empty one.
func Open(ctx context.Context, folder *os.Root, config Config) (*Stage, error) {
	s, err := take(ctx, folder, config)
	if err != nil {
		return nil, err
	}
	s.draining, s.drained = false, false
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop, s.stopped = stop, make(chan struct{})
	go s.publishWhenDue(life)
	return s, nil
}

// Remove publishes what an earlier stage has left, and then leaves no trace of the owner.
func Remove(ctx context.Context, folder *os.Root, config Config) error {
	s, err := take(ctx, folder, config)
	if err != nil {
		return err
	}
	s.release()
	return folder.RemoveAll(Name(config.Owner))
}

// take locks the hidden folder, and empties it.
func take(ctx context.Context, folder *os.Root, config Config) (*Stage, error) {
	name := Name(config.Owner)
	if err := folder.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	hidden, err := folder.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	s := &Stage{
		config: config, folder: folder, hidden: hidden, open: map[string][]extent{},
		backlog: backlog{partitions: map[string]*partition{}, goal: config.Size},
		wake:    make(chan struct{}, 1), eased: make(chan struct{}, 1),
	}
	if s.lock, err = lock(hidden); err == nil {
		err = syncFolder(folder, ".")
	}
	if err == nil {
		err = s.recover()
	}
	if err == nil {
		err = s.drain(ctx)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

// recover finishes the latest publication, and finds the committed records that followed it.
func (s *Stage) recover() (err error) {
	if s.manifest, err = readManifest(s.hidden); err != nil {
		return err
	}
	if err := s.moveFiles(); err != nil {
		return err
	}
	s.step = s.manifest.step
	end, err := scanLog(s.hidden, s.manifest.floor, func(r record, e extent) {
		if r.isCommit() {
			s.admit(r.step, e.end())
		} else if e.at >= s.manifest.published[r.partition] {
			s.open[r.partition] = append(s.open[r.partition], e)
		}
	})
	s.log = logWriter{folder: s.hidden, durable: s.config.Durable, end: end}
	return err
}

// Step returns that of the latest commit, or 0.
func (s *Stage) Step() uint64 { return s.step }

// Append adds a record to the open transaction. After an error only Close may be called.
func (s *Stage) Append(partition string, data []byte) error {
	e, err := s.log.append(record{partition: partition, data: data})
	if err == nil {
		s.open[partition] = append(s.open[partition], e)
	}
	return err
}

// Commit makes sure that the open transaction's records will be published. It waits while the
// publisher is far behind, and fails while that does. After an error only Close may be called.
func (s *Stage) Commit(ctx context.Context, step uint64) error {
	for {
		s.mu.Lock()
		full, failure := s.exceeds(2, s.config.Size), s.failure
		s.mu.Unlock()
		if failure != nil {
			return failure
		} else if !full {
			break
		}
		select {
		case <-s.eased:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := s.log.commit(step); err != nil {
		return err
	}
	s.admit(step, s.log.end)
	return nil
}

// admit hands the open transaction to the publisher.
func (s *Stage) admit(step uint64, end int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step, s.end = step, end
	news := len(s.partitions) == 0 // no timer is running
	for name, extents := range s.open {
		news = s.add(name, extents).isLarge() || news
	}
	if clear(s.open); news || s.exceeds(1, s.config.Size) {
		park.Wake(s.wake)
	}
}

// Holds reports whether a folder is the hidden one, which may have been moved or removed.
func (s *Stage) Holds(folder fs.FileInfo) bool {
	own, err := s.hidden.Stat(".")
	return err == nil && os.SameFile(own, folder)
}

// Close publishes all that is committed. If it fails, the next Open or Remove does.
func (s *Stage) Close() error {
	s.stop()
	<-s.stopped
	defer s.release()
	return s.drain(context.Background())
}

// drain gives up the open transaction, publishes the others, and leaves no log.
func (s *Stage) drain(ctx context.Context) error {
	s.log.close()
	clear(s.open)
	s.end, s.draining = s.log.end, true
	for {
		if more, err := s.publish(ctx); err != nil || !more {
			return cmp.Or(err, ctx.Err())
		}
	}
}

func (s *Stage) release() {
	if s.lock != nil {
		s.lock.Close()
	}
	s.hidden.Close()
}
