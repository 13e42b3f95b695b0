package file

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/fileroot"
)

// confine lays out a root among other files, and returns the option for it and its absolute path.
func confine(t *testing.T) (Option, string) {
	const inside, outside = `{"n": 1}` + "\n", `{"n": 666}` + "\n"
	writeFiles(t, map[string]string{
		"root/a.json": inside, "root/sub/b.json": inside, "out/b.json": outside, "root-2/a.json": outside, "root/key.json": outside,
		"root/sub/data/LOCK": "", "root/sub/data/state/s.json": outside, "root/sub/data/journal/j.json": outside,
	})
	top, err := filepath.Abs("root")
	must(t, err)
	must(t, os.Mkdir("root/links", 0o755))
	for name, target := range map[string]string{
		"in.json": "../a.json", "absolute.json": top + "/a.json", "sub": "../sub", "loop": "loop", "key.json": "../key.json",
		"out.json": "../../out/b.json", "dangling.json": "../../out/none.json", "out": filepath.Dir(top) + "/out", "state": "../sub/data/state",
	} {
		must(t, os.Symlink(target, "root/links/"+name))
	}
	must(t, os.Link("root/key.json", "root/links/hard.json"))
	root, err := fileroot.Open("root", "root/key.json")
	must(t, err)
	t.Cleanup(func() { must(t, root.Close()) })
	return below(root), top
}

func TestBelowReads(t *testing.T) {
	below, top := confine(t)
	for path, names := range map[string]string{
		"a.json": "a.json", "./sub/../a.json": "./sub/../a.json", top + "/a.json": top + "/a.json",
		"links/in.json": "links/in.json", "links/absolute.json": "links/absolute.json", "links/sub/b.json": "links/sub/b.json",
		"*.json": "a.json", "s*/*": "sub/b.json", "sub": "sub/b.json", top + "/s*/*.json": top + "/sub/b.json",
	} {
		if got := readAll(t, newSource(t, options{"path": path}, below), connector.Reading{Columns: []int{0, 2}}); got != names+" 1" {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

func TestBelowRefuses(t *testing.T) {
	below, top := confine(t)
	for want, paths := range map[string][]string{
		"outside the server's file root": {
			"../out/b.json", "../out/none.json", "../out/*.json", "../none/*.json", "..", "sub/../../out/b.json", top + "-2/a.json",
			top + "/../out/b.json", "links/out.json", "links/dangling.json", "links/out/b.json", "links/out/none.json", "links/out/*", "links/o*.json",
		},
		"private to the server":  {"key.json", "links/key.json", "links/hard.json", "sub/data", "sub/data/state/s.json", "links/state/*", "sub/data/none"},
		"no files found":         {"*/data/state/*", "*/../../out/*", "links/ou[t]/*"},
		"too many levels":        {"links/loop"},
		"start at the server's":  {"none.json"},
		"standard input cannot ": {"-"},
	} {
		for _, path := range paths {
			t.Run(path, func(t *testing.T) {
				_, err := Connector(below).NewSource(configOf(options{"path": path, "format": "json"}))
				checkError(t, err, want)
			})
		}
	}
}

func TestBelowWhileLinksAreSwappedIn(t *testing.T) {
	below, _ := confine(t)
	s := newSource(t, options{"path": "sub/b.json"}, below)
	must(t, os.Symlink("../out", "root/other"))
	var swapper sync.WaitGroup
	stop := make(chan struct{})
	swapper.Go(func() {
		for {
			for _, move := range [][2]string{{"sub", "aside"}, {"other", "sub"}, {"sub", "other"}, {"aside", "sub"}} {
				_ = os.Rename("root/"+move[0], "root/"+move[1])
			}
			select {
			case <-stop:
				return
			default:
			}
		}
	})
	for range 2000 {
		r, err := s.Open(t.Context(), connector.Reading{Columns: []int{2}})
		if err != nil {
			continue
		}
		if chunk, err := r.Next(t.Context(), 0); err == nil && strings.Join(rowsOf(t, chunk), "") != "1" {
			t.Error("a file outside the root was read")
		}
		must(t, r.Close())
	}
	close(stop)
	swapper.Wait()

	// So too between the listing and the reading.
	r := open(t, s, allColumns)
	must(t, os.Rename("root/sub", "root/aside"))
	must(t, os.Rename("root/other", "root/sub"))
	_, err := r.Next(t.Context(), 0)
	checkError(t, err, "42501")
}
