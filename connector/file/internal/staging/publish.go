package staging

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

const (
	// roundFiles is how many files may share one replacement of the manifest.
	roundFiles = 256
	retryAfter = time.Second
	// draftPrefix starts the name of a file until it is published.
	draftPrefix = ".draft-"
)

// publisher is what only the goroutine that publishes uses.
type publisher struct {
	manifest manifest
	// unsettled says that the manifest has yet to be stored, or its files to be moved.
	unsettled bool
	// draining says that no more records will come, and drained that the manifest has no use for the log.
	draining, drained bool
	wait              time.Duration
}

func (s *Stage) publishWhenDue(ctx context.Context) {
	defer close(s.stopped)
	for {
		more, err := s.publish(ctx)
		if ctx.Err() != nil {
			return
		}
		s.mu.Lock()
		s.failure = err
		s.mu.Unlock()
		park.Wake(s.eased)
		if err != nil {
			s.wait = retryAfter
		} else if more {
			continue
		}
		select {
		case <-time.After(s.wait):
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

// publish makes some of the files that are due, and reports whether more may be. It can be
// called again after an error.
func (s *Stage) publish(ctx context.Context) (more bool, err error) {
	defer sql.RecoverAs(&err)
	if err := s.settle(); err != nil {
		return false, err
	}
	s.mu.Lock()
	s.raiseFloor()
	jobs, wait := s.due(s.config, s.draining)
	s.mu.Unlock()
	if s.wait = wait; len(jobs) == 0 && !s.draining {
		return false, nil
	}
	// The oldest go first, so that the floor rises and none waits for ever.
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.waiting[0].at, b.waiting[0].at) })
	log, err := openLog(s.hidden)
	if err != nil {
		return false, err
	}
	for _, j := range jobs[:min(len(jobs), roundFiles)] {
		if err = ctx.Err(); err == nil {
			err = s.draft(log, j)
		}
		if err != nil {
			break // those before it are published, which may make room
		}
	}
	log.close()
	s.mu.Lock()
	s.raiseFloor()
	s.manifest.step, s.manifest.floor, s.unsettled = s.step, s.floor, true
	more = len(s.partitions) > 0
	s.mu.Unlock()
	s.drained = s.draining && !more
	maps.DeleteFunc(s.manifest.published, func(_ string, end int64) bool { return end <= s.manifest.floor })
	return more, cmp.Or(err, s.settle())
}

// draft writes a file under its hidden name, and notes it in the manifest.
func (s *Stage) draft(log *logReader, j job) error {
	// Names sort as the files were made, also if the clock is set back.
	s.manifest.stamp = max(s.manifest.stamp+1, time.Now().UnixMicro())
	stamp := time.UnixMicro(s.manifest.stamp).UTC()
	name := fmt.Sprintf("part-%s%06dZ-%.8s%s", stamp.Format("20060102T150405"), stamp.Nanosecond()/1000, s.config.Owner, s.config.Extension)
	target := path.Join(j.partition, name)
	file, err := s.hidden.OpenFile(draftOf(target), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	taken, size, err := s.fill(file, log, j)
	// How well records compress shows only now. If they are too few, they wait for more.
	wanted := j.forced || size >= s.config.Size/2
	if err == nil && wanted {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil || !wanted {
		_ = s.hidden.Remove(draftOf(target)) // or else the next sweep does
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !j.forced {
		var bytes float64
		for _, w := range taken {
			bytes += float64(w.size)
		}
		s.goal = int64(bytes * max(1, float64(s.config.Size)/float64(max(size, 1))))
		s.partitions[j.partition].goal = s.goal
	}
	if wanted {
		s.manifest.files = append(s.manifest.files, target)
		s.manifest.published[j.partition] = taken[len(taken)-1].end()
		s.remove(j.partition, len(taken))
	}
	return nil
}

// draftOf returns a file's hidden name. It has no extension that a reader's glob could match.
func draftOf(target string) string {
	name, _, _ := strings.Cut(path.Base(target), ".")
	return draftPrefix + name
}

// fill writes a job's records until the file is full. It returns those, and the file's size.
func (s *Stage) fill(file io.Writer, log *logReader, j job) (taken []waiting, size int64, _ error) {
	buffered := bufio.NewWriterSize(file, 64<<10)
	w := &counter{Writer: buffered}
	out, err := s.config.Begin(j.partition, w)
	if err != nil {
		return nil, 0, err
	}
	for err == nil && len(taken) < len(j.waiting) && (w.size < s.config.Size || taken == nil) {
		var r record
		if r, err = log.read(j.waiting[len(taken)].extent); err == nil {
			taken, err = j.waiting[:len(taken)+1], out.Add(r.data)
		}
	}
	closeErr := out.Close()
	// The file's own error comes first, since an encoder may have put it in words of its own.
	return taken, w.size, cmp.Or(buffered.Flush(), err, closeErr)
}

type counter struct {
	io.Writer
	size int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	return c.Writer.Write(p)
}

// settle brings the folder in line with the manifest.
func (s *Stage) settle() error {
	if !s.unsettled {
		return nil
	}
	if err := s.manifest.store(s.hidden); err != nil {
		return err
	}
	if err := s.moveFiles(); err != nil {
		return err
	}
	if err := trimLog(s.hidden, s.manifest.floor, s.drained); err != nil {
		return err
	}
	s.unsettled = false
	return nil
}

// moveFiles publishes the drafts that the stored manifest names, and removes any others.
func (s *Stage) moveFiles() error {
	drafts, err := namesWith(s.hidden, draftPrefix)
	if err != nil {
		return err
	}
	changed := map[string]bool{}
	for _, target := range s.manifest.files {
		folder := path.Dir(target)
		if i := slices.Index(drafts, draftOf(target)); i >= 0 {
			if err := s.makePartition(folder); err != nil {
				return err
			}
			if err := s.folder.Rename(path.Join(Name(s.config.Owner), drafts[i]), target); err != nil {
				return err
			}
			drafts = slices.Delete(drafts, i, i+1)
		}
		for ; !changed[folder]; folder = path.Dir(folder) {
			changed[folder] = true
		}
	}
	for folder := range changed {
		// A reader may have taken the files away already.
		if err := syncFolder(s.folder, folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range drafts {
		if err := s.hidden.Remove(name); err != nil {
			return err
		}
	}
	s.manifest.files = nil
	return nil
}

// makePartition follows no link, which could lead to where the sink has no business.
func (s *Stage) makePartition(folder string) error {
	if folder == path.Dir(folder) { // the sink's own folder, or "/", into which the rename fails
		return nil
	}
	if err := s.makePartition(path.Dir(folder)); err != nil {
		return err
	}
	if err := s.folder.Mkdir(folder, 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := s.folder.Lstat(folder)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", folder)
	}
	return err
}
