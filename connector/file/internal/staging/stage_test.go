package staging

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 25, "how often TestKill kills the writer")

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// lines is a file with a line for each record.
type lines struct{ io.Writer }

func (l lines) Add(record []byte) error {
	_, err := fmt.Fprintf(l, "%s\n", record)
	return err
}

func (lines) Close() error { return nil }

func configOf(size int64, age time.Duration) Config {
	return Config{Owner: "owner", Extension: ".txt", Size: size, Age: age, Begin: func(_ string, w io.Writer) (File, error) { return lines{w}, nil }}
}

func rootAt(t *testing.T, path string) *os.Root {
	root := must(os.OpenRoot(path))
	t.Cleanup(func() { root.Close() })
	return root
}

// published returns the content of each partition's files, in the order of their names.
func published(root *os.Root) map[string][]string {
	files := map[string][]string{}
	must(0, fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == Name("owner") {
			return fs.SkipDir
		} else if err == nil && !entry.IsDir() {
			files[filepath.Dir(path)] = append(files[filepath.Dir(path)], string(must(root.ReadFile(path))))
		}
		return err
	}))
	return files
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

// recordsOf calls f with what a step writes.
func recordsOf(step uint64, f func(partition, record string)) {
	r := rand.New(rand.NewPCG(step, 0))
	for i := range r.IntN(12) {
		f("p="+strconv.Itoa(r.IntN(1+r.IntN(5))), fmt.Sprint(step, "-", i, strings.Repeat("x", r.IntN(40))))
	}
}

func write(t *testing.T, s *Stage, step uint64) error {
	recordsOf(step, func(partition, record string) { must(0, s.Append(partition, []byte(record))) })
	return s.Commit(t.Context(), step)
}

// checkSteps checks that the files have the records of the first steps, once and in order.
func checkSteps(t *testing.T, root *os.Root, steps uint64) {
	t.Helper()
	want, got := map[string][]string{}, published(root)
	for step := range steps {
		recordsOf(step+1, func(partition, record string) { want[partition] = append(want[partition], record) })
	}
	for partition, records := range want {
		if found := strings.Fields(strings.Join(got[partition], "")); !slices.Equal(found, records) {
			t.Fatalf("after %d steps %s has %d records, want %d in order", steps, partition, len(found), len(records))
		}
	}
}

func TestKill(t *testing.T) {
	const folderVariable = "TEST_STAGE_FOLDER"
	config := configOf(1000, 3*time.Millisecond)
	if folder := os.Getenv(folderVariable); folder != "" {
		segmentSize = 700
		for fmt.Println(0); ; {
			s := must(Open(t.Context(), rootAt(t, folder), config))
			for range 40 {
				must(0, write(t, s, s.Step()+1))
				fmt.Println(s.Step())
				time.Sleep(100 * time.Microsecond)
			}
			must(0, s.Append("p=0", []byte("uncommitted")))
			must(0, s.Close())
		}
	}
	root, r := rootAt(t, t.TempDir()), rand.New(rand.NewPCG(1, 1))
	var acknowledged uint64
	for range *kills {
		cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^TestKill$")
		cmd.Env, cmd.Stderr = append(os.Environ(), folderVariable+"="+root.Name()), os.Stderr
		out := bufio.NewScanner(must(cmd.StdoutPipe()))
		must(0, cmd.Start())
		for left := r.IntN(60); out.Scan(); left-- {
			if acknowledged = max(acknowledged, must(strconv.ParseUint(out.Text(), 10, 64))); left == 0 {
				time.Sleep(time.Duration(r.IntN(3000)) * time.Microsecond)
				must(0, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait() // it was killed
	}
	s := must(Open(t.Context(), root, config))
	if must(0, s.Close()); s.Step() < acknowledged || acknowledged == 0 {
		t.Fatalf("the marker is %d, and step %d was acknowledged", s.Step(), acknowledged)
	}
	checkSteps(t, root, s.Step())
}

func TestRollsByAgeWithoutMoreRecords(t *testing.T) {
	root := rootAt(t, t.TempDir())
	s := must(Open(t.Context(), root, configOf(1<<20, 5*time.Millisecond)))
	for step := range uint64(3) {
		must(0, s.Append(".", []byte("a")))
		must(0, s.Commit(t.Context(), step+1))
		eventually(t, func() bool { return len(published(root)["."]) > int(step) })
	}
	must(0, s.Close())
}

// tenth is a file that takes a tenth of each record.
type tenth struct{ lines }

func (f tenth) Add(record []byte) error { return f.lines.Add(record[:len(record)/10]) }

func TestRollsByTheSizeOfTheFile(t *testing.T) {
	root, config := rootAt(t, t.TempDir()), configOf(1000, time.Hour)
	config.Begin = func(_ string, w io.Writer) (File, error) { return tenth{lines{w}}, nil }
	s := must(Open(t.Context(), root, config))
	must(0, s.Append("cold", make([]byte, 90)))
	for step := range uint64(1000) {
		must(0, s.Append("hot", make([]byte, 90)))
		must(0, s.Commit(t.Context(), step+1))
	}
	eventually(t, func() bool { return len(published(root)["hot"]) >= 8 })
	files := published(root)
	if len(files["cold"]) > 0 || slices.ContainsFunc(files["hot"], func(text string) bool { return len(text) < 500 || len(text) > 1010 }) {
		t.Errorf("some file is too small or too large: %q", files)
	}
	if must(0, s.Close()); len(strings.Join(published(root)["hot"], "")) != 10000 || len(published(root)["cold"]) != 1 {
		t.Error("Close has not published the rest")
	}
	if left := must(namesWith(s.folder, Name("owner"))); len(left) != 1 || len(must(os.ReadDir(filepath.Join(root.Name(), left[0])))) != 2 {
		t.Error("more than the manifest and the lock is left")
	}
}

func TestOldestGoFirstWhenTooMuchWaits(t *testing.T) {
	config := configOf(1<<20, time.Hour)
	b := backlog{partitions: map[string]*partition{}, goal: config.Size}
	for i := range maxPartitions + 1 {
		if i == maxPartitions {
			if due, _ := b.due(config, false); len(due) > 0 {
				t.Fatalf("%d files are due within the bounds", len(due))
			}
		}
		b.add(strconv.Itoa(i), []extent{{b.end, 10}})
		b.end += 10
	}
	jobs, _ := b.due(config, false)
	if len(jobs) != maxPartitions/2+1 || slices.ContainsFunc(jobs, func(j job) bool { return !j.forced || j.waiting[0].at > b.end/2 }) {
		t.Errorf("%d files are due, want the older half", len(jobs))
	}
}

func TestOutlastsAFullDisk(t *testing.T) {
	var full atomic.Bool
	root, config := rootAt(t, t.TempDir()), configOf(100, time.Hour)
	config.Begin = func(_ string, w io.Writer) (File, error) {
		if full.Load() {
			return nil, syscall.ENOSPC
		}
		return lines{w}, nil
	}
	s := must(Open(t.Context(), root, config))
	full.Store(true)
	eventually(t, func() bool { return errors.Is(write(t, s, s.Step()+1), syscall.ENOSPC) })
	committed, closeErr := s.Step(), s.Close()
	if _, err := Open(t.Context(), root, config); !errors.Is(err, syscall.ENOSPC) || !errors.Is(closeErr, syscall.ENOSPC) {
		t.Fatalf("Close gave %v, and Open %v", closeErr, err)
	}
	full.Store(false)
	must(0, Remove(t.Context(), root, config))
	if checkSteps(t, root, committed); len(must(namesWith(root, "."))) > 0 {
		t.Error("the hidden folder is left")
	}
}

// abandon leaves a stage with some steps as a crash would, and returns the path of its log.
func abandon(t *testing.T, root *os.Root, steps uint64) string {
	s := must(Open(t.Context(), root, configOf(1<<20, time.Hour)))
	for step := range steps {
		must(0, write(t, s, step+1))
	}
	s.stop()
	<-s.stopped
	s.log.close()
	s.release()
	return filepath.Join(root.Name(), Name("owner"), segmentName(0))
}

func TestTornAndDamagedLogs(t *testing.T) {
	root := rootAt(t, t.TempDir())
	log := abandon(t, root, 9)
	must(0, os.Truncate(log, must(os.Stat(log)).Size()-1))
	must(0, Remove(t.Context(), root, configOf(1<<20, time.Hour)))
	checkSteps(t, root, 8)

	log = abandon(t, root, 9)
	data := must(os.ReadFile(log))
	data[headerSize+1] ^= 1
	must(0, os.WriteFile(log, data, 0o600))
	if _, err := Open(t.Context(), root, configOf(1<<20, time.Hour)); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestOneStageAtATime(t *testing.T) {
	root, config := rootAt(t, t.TempDir()), configOf(100, time.Hour)
	s := must(Open(t.Context(), root, config))
	if _, err := Open(t.Context(), root, config); !errors.Is(err, errInUse) {
		t.Errorf("got %v", err)
	}
	must(0, s.Close())
}
