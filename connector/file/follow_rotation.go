package file

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// departure is what a tail knows of its file's leaving the path.
type departure struct {
	// sighted is when the file was last within the path, or zero if this reading has not seen it there.
	sighted time.Time
	// departed is when it was first missed, and changed when it last grew.
	departed, changed time.Time
	// unwatched says that more may have happened before it was missed than one rotation.
	unwatched bool
	rewritten bool
	// skipped names later rotations that were never within the path while it was watched.
	skipped []string
}

// search looks for what has become of files, after one survey.
type search struct {
	*follower
	files []sighting
	began time.Time
	// earlier is how many tails there were before.
	earlier int
	// byHead has the same as files, and beside has the other regular files of some folders.
	byHead map[uint64][]*sighting
	beside map[string][]sighting
}

// alike returns the files within the path that a rotation could have made of one.
func (s *search) alike(head uint64, path string) (files []*sighting) {
	for _, file := range s.withHead(head) {
		if isRelated(file.path, path) && (s.live[file.name] != nil || !s.named[file.name]) {
			files = append(files, file)
		}
	}
	return files
}

// isRelated reports whether a file is named as app.log.1 and app-2025.log.gz are after app.log.
func isRelated(path, original string) bool {
	rest, is := strings.CutPrefix(filepath.Base(path), stemOf(original))
	return is && (rest == "" || strings.ContainsAny(rest[:1], ".-_")) && filepath.Dir(path) == filepath.Dir(original)
}

// isNumbered is isRelated for a name that has a number or a date after the original's.
func isNumbered(path, original string) bool {
	rest, is := strings.CutPrefix(filepath.Base(path), filepath.Base(original))
	if !is {
		rest = strings.TrimPrefix(filepath.Base(path), stemOf(original))
	}
	return isRelated(path, original) && len(rest) > 1 && unicode.IsDigit(rune(rest[1]))
}

// suspect is a new file that starts as one does that is being read. If it is a copy, as logrotate
// makes them, it has to go on where the reading of its original ends.
type suspect struct {
	stamp
	found, changed time.Time
}

func (s *search) suspect(file sighting) (suspect, bool) {
	isOriginal := func(other *sighting) bool {
		t := s.live[other.name]
		return t != nil && t.index < s.earlier && isRelated(file.path, other.path)
	}
	held, known := s.suspects[file.name]
	if !known {
		if held.found = s.began; s.reading.UntilNow || !s.heads[file.name.head] || !slices.ContainsFunc(s.withHead(file.name.head), isOriginal) {
			return held, false
		}
	}
	if held.stamp != stampOf(file.info) {
		held.stamp, held.changed = stampOf(file.info), s.began
	}
	return held, s.began.Sub(held.changed) < s.pace.copyPatience && s.began.Sub(held.found) < 20*s.pace.copyPatience
}

func (s *search) withHead(head uint64) []*sighting {
	if s.byHead == nil {
		s.byHead = map[uint64][]*sighting{}
		for i, file := range s.files {
			s.byHead[file.name.head] = append(s.byHead[file.name.head], &s.files[i])
		}
	}
	return s.byHead[head]
}

// pursue goes after a tail's content, which the survey has not found under its name.
func (s *search) pursue(ctx context.Context, t *tail) error {
	first := t.departed.IsZero()
	if first {
		t.departed, t.changed, t.unwatched = s.began, s.began, s.began.Sub(t.sighted) > abandonedAfter
	}
	copies, err := s.copiesAmong(ctx, t, s.alike(t.name.head, t.path))
	if err != nil {
		return err
	}
	var twin bool
	for _, c := range copies {
		if s.live[c.file.name] == nil {
			// The heir's place is stored before this tail's end, so a crash in between loses nothing.
			c.mark.seen, c.mark.progress = 0, unread
			s.update(s.add(c.file.name, c.mark), c.file, s.began)
			s.close(t, nil)
			return nil
		}
		twin = twin || c.file.name != t.name
	}
	found, err := s.findOutside(ctx, t, first)
	switch {
	case err != nil:
		return err
	case found && !t.queued && s.began.Sub(t.changed) >= s.pace.linger:
		t.closing = true
		s.enqueue(t)
	case found:
	case twin:
		s.close(t, nil)
	case first && !t.rewritten:
		// A listing can miss a file that is being renamed.
		s.dequeue(t)
		s.nextSurvey = time.Now().Add(s.pace.survey / 4)
	default:
		s.close(t, t.loss(s.whatIsLost(t)))
	}
	return nil
}

func (s *search) close(t *tail, loss error) {
	s.end(t)
	s.tell(t, loss)
	s.measure(t)
}

// findOutside reports whether a tail can read on: in the file that it has open, or in one beside its path.
func (s *search) findOutside(ctx context.Context, t *tail, first bool) (found bool, _ error) {
	if t.content != nil && t.content.isPlain() {
		t.poll()
		if same, err := t.content.has(ctx, t.mark); err != nil {
			return false, err
		} else if !same {
			s.release(t)
		}
	}
	var beside []*sighting
	if t.content == nil || first && t.unwatched {
		beside = s.besides(t)
	}
	if t.content == nil {
		copies, err := s.copiesAmong(ctx, t, beside)
		if err != nil {
			return false, err
		}
		if found = len(copies) > 0; found {
			t.mark, t.file = copies[0].mark, copies[0].file
		}
	}
	if found = found || t.content != nil; found && (t.progress == unread || t.stamp != stampOf(t.file.info)) && !t.queued {
		t.changed = s.began
		s.enqueue(t)
	}
	if first && t.unwatched {
		s.noteSkipped(t, beside, found)
	}
	return found, nil
}

// besides returns the files that are not within the path and could be rotations of a tail's, that
// which was the tail's own first.
func (s *search) besides(t *tail) (files []*sighting) {
	folder := filepath.Dir(t.path)
	if s.beside == nil {
		s.beside = map[string][]sighting{}
	}
	if _, listed := s.beside[folder]; !listed && t.path != "" {
		within := map[string]bool{}
		for _, file := range s.files {
			within[filepath.Clean(file.path)] = true
		}
		entries, _ := s.system.ReadDir(folder) // what cannot be found is told as lost
		s.beside[folder] = nil
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !within[path] {
				s.beside[folder] = append(s.beside[folder], sighting{path: path, info: info})
			}
		}
	}
	for _, file := range s.beside[folder] {
		if !isRelated(file.path, t.path) && (t.file == nil || !os.SameFile(file.info, t.file.info)) {
			continue
		}
		if c, _ := s.examine(context.Background(), file.path, file.info); c != nil {
			c.close()
			files = append(files, new(c.sighting))
		}
	}
	slices.SortStableFunc(files, func(a, b *sighting) int {
		return cmp.Compare(min(a.name.file^t.name.file, 1), min(b.name.file^t.name.file, 1))
	})
	return files
}

// noteSkipped finds the files that have had a tail's path after it, and left it unread.
func (s *search) noteSkipped(t *tail, beside []*sighting, found bool) {
	modified := t.modified
	if found {
		modified = stampOf(t.file.info).modified
	}
	for _, file := range beside {
		if isNumbered(file.path, t.path) && file.flaw == nil && !s.heads[file.name.head] && stampOf(file.info).modified > modified {
			t.skipped = append(t.skipped, file.path)
		}
	}
}

// whatIsLost says what may have gone with a file that cannot be found, if anything.
func (s *search) whatIsLost(t *tail) string {
	info, err := s.system.Stat(t.path)
	fate := "removed or replaced"
	cut := t.rewritten || err == nil && t.file != nil && os.SameFile(info, t.file.info)
	if cut {
		fate = "cut short or rewritten"
	}
	switch {
	case t.file != nil && t.file.flaw != nil && t.seen > 0: // that has been told
	case t.progress != drained || !cut && t.file != nil && !t.file.wrapped && t.file.size > t.seen:
		return fmt.Sprintf("the file was %s before it was read to its end, and the rest is lost", fate)
	case cut || t.unwatched && (t.grows || t.path == s.path):
		return fmt.Sprintf("the file was %s and no copy was found, so any records that it had from here on are lost", fate)
	}
	return ""
}

// loss returns the cause of the bad record with which a tail ends, or nil.
func (t *tail) loss(text string) error {
	if len(t.skipped) > 0 {
		text = strings.TrimPrefix(fmt.Sprintf("%s; the file was rotated more than once unseen, so these were not read: %s", text, strings.Join(t.skipped, ", ")), "; ")
	}
	if text == "" {
		return nil
	}
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s", text).WithCause(connector.ErrLost).
		WithHint("A glob that also matches the rotated files loses nothing while they are kept.")
}
