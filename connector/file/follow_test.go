package file

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	pq "github.com/streamsql/streamsql/connector/format/parquet"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var rotationSeeds = flag.Int("rotation-seeds", 6, "how many histories TestRandomRotations tries for each path")

// tracker follows files as the engine does, and keeps what the engine would.
type tracker struct {
	*testing.T
	options options
	memo    string
	source  connector.Source
	reader  connector.Reader

	from    map[string]connector.Position
	offsets map[string]int64
	ended   []string
	// got has each record's n, or the cause of its fault.
	got []string
}

func hurried(s *settings) { s.pace = pace{survey: 2 * time.Millisecond, copyPatience: time.Hour} }

func follow(t *testing.T, o options) *tracker {
	o["follow"] = "true"
	k := &tracker{T: t, options: o, from: map[string]connector.Position{}, offsets: map[string]int64{}}
	var err error
	k.memo, err = newSource(t, o).(connector.Verifier).Verify(t.Context())
	must(t, err)
	t.Cleanup(k.stop)
	return k
}

func (k *tracker) stop() {
	if k.reader != nil {
		must(k, k.reader.Close())
	}
	k.reader = nil
}

func (k *tracker) start() {
	if k.reader != nil {
		return
	}
	config := configOf(k.options)
	config.Memo = k.memo
	var err error
	k.source, err = Connector(withChunkSize(64), hurried).NewSource(config)
	must(k, err)
	k.reader, err = k.source.Open(k.Context(), connector.Reading{Columns: []int{2}, From: maps.Clone(k.from), Ended: slices.Clone(k.ended)})
	must(k, err)
}

// take takes up to some records of the next chunk, and reports whether those were all.
func (k *tracker) take(most int) bool {
	k.Helper()
	k.start()
	ctx, cancel := context.WithTimeout(k.Context(), time.Minute)
	defer cancel()
	c, err := k.reader.Next(ctx, 0)
	must(k, err)
	records, err := c.Decode()
	must(k, err)
	name, n := k.reader.Partitions()[c.Partition].Name, min(most, int(records.Batch.NumRows()))
	for row := range n {
		k.got = append(k.got, records.Batch.Column(0).ValueStr(row))
		if i := slices.IndexFunc(records.Faults, func(f connector.Fault) bool { return f.Row == row }); i >= 0 {
			place, _ := records.Locate(row)
			k.got[len(k.got)-1] = fmt.Sprintf("%s: %v", place, records.Faults[i].Err)
		}
	}
	before := k.offsets[name]
	if k.from[name], k.offsets[name] = c.After(n); k.offsets[name] < before+int64(min(n, 1)) || slices.Contains(k.ended, name) {
		k.Fatalf("%d records take %s from offset %d to %d, or it has ended", n, name, before, k.offsets[name])
	}
	all := n == int(records.Batch.NumRows())
	if all && c.Last {
		k.ended = append(k.ended, name)
	}
	return all
}

// flush takes all that the path has now, and waits for the end of what has left it.
func (k *tracker) flush() {
	k.Helper()
	k.start()
	ends, err := k.source.(connector.Log).Ends(k.Context())
	must(k, err)
	isPending := func() bool {
		for name, end := range ends {
			if k.offsets[name] < end && !slices.Contains(k.ended, name) {
				return true
			}
		}
		return slices.ContainsFunc(k.reader.Partitions(), func(p connector.Partition) bool {
			_, within := ends[p.Name]
			return !within && !slices.Contains(k.ended, p.Name)
		})
	}
	for isPending() {
		k.take(1 << 30)
	}
}

// expect flushes, and checks what has come since the last time.
func (k *tracker) expect(want string) {
	k.Helper()
	k.flush()
	if got := strings.Join(k.got, ", "); got != want {
		k.Fatalf("got %q, want %q", got, want)
	}
	k.got = nil
}

func add(t testing.TB, path, text string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, errors.Join(err, file.Close()))
}

func records(numbers ...int) (text string) {
	for _, n := range numbers {
		text += fmt.Sprintf("{\"n\": %d}\n", n)
	}
	return text
}

func abandon(t *testing.T, path string) {
	long := time.Now().Add(-2 * abandonedAfter)
	must(t, os.Chtimes(path, long, long))
}

// upAndDown runs a test on a reader that is running while files change, and on one that is not.
func upAndDown(t *testing.T, test func(t *testing.T, away func(*tracker))) {
	t.Run("up", func(t *testing.T) { test(t, func(*tracker) {}) })
	t.Run("down", func(t *testing.T) { test(t, (*tracker).stop) })
}

func TestFollowWaitsForWholeRecords(t *testing.T) {
	for name, steps := range map[string][][2]string{
		"a.json":        {{"", ""}, {`{"n"`, ""}, {`: 1}`, "1"}, {"\r\n\n{\"n\": 2", ""}, {"3}\n" + records(4), "23, 4"}},
		"indented.json": {{"[\n", ""}, {" {\n \"n\": 1\n },\n {\"n\":", "1"}, {"2}\n]\n", "2"}},
		"a.csv":         {{"s,", ""}, {"n\n", ""}, {"a,1", ""}, {"\n\"b\n", "1"}, {"c\",2\nd,3", "2"}, {"4\n", "34"}},
	} {
		upAndDown(t, func(t *testing.T, away func(*tracker)) {
			writeFiles(t, map[string]string{name: ""})
			k := follow(t, options{"path": name})
			for _, step := range steps {
				away(k)
				add(t, name, step[0])
				k.expect(step[1])
			}
		})
	}
}

func TestFollowTellsWhatIsLost(t *testing.T) {
	upAndDown(t, func(t *testing.T, away func(*tracker)) {
		writeFiles(t, map[string]string{"a.json": records(1, 2)})
		k := follow(t, options{"path": "a.json"})
		k.expect("1, 2")
		away(k)
		must(t, os.WriteFile("a.json", []byte(records(3, 4, 5)), 0o644))
		k.flush()
		if slices.Sort(k.got); len(k.got) != 4 || !strings.HasPrefix(k.got[3], "a.json:3: the file was") || !strings.HasSuffix(k.got[3], "from here on are lost") {
			t.Fatalf("got %q", k.got)
		}
		// So too if it starts as before.
		k.got = nil
		away(k)
		must(t, os.WriteFile("a.json", []byte(records(3, 60, 70)), 0o644))
		for len(k.got) < 4 {
			k.take(9)
		}
		if slices.Sort(k.got); !strings.HasPrefix(strings.Join(k.got, " "), "3 60 70 a.json:4: the file was cut short or rewritten") {
			t.Fatalf("got %q", k.got)
		}
		k.got = nil
		away(k)
		k.expect("")
	})
}

func TestFollowTellsOfSkippedRotations(t *testing.T) {
	writeFiles(t, map[string]string{"a.json": records(1), "a.json.3": records(0)})
	k := follow(t, options{"path": "a.json"})
	k.expect("1")
	k.stop()
	add(t, "a.json", records(2))
	abandon(t, "a.json.3")
	must(t, os.Rename("a.json", "a.json.2"))
	add(t, "a.json.1", records(3))
	must(t, os.Chtimes("a.json.1", time.Now(), time.Now().Add(time.Second)))
	add(t, "a.json", records(4))
	k.expect("2, 4, a.json:3: the file was rotated more than once unseen, so these were not read: a.json.1")
}

func TestFollowReadsOnInARemovedFile(t *testing.T) {
	writeFiles(t, map[string]string{"a.csv": "n,s\n1,a\n"})
	k := follow(t, options{"path": "a.csv"})
	k.expect("1")
	add(t, "a.csv", "2,no line break")
	must(t, os.Remove("a.csv"))
	k.expect("2")
}

func TestFollowACopyThatIsBehind(t *testing.T) {
	writeFiles(t, map[string]string{"d/a.json": records(1, 2)})
	k := follow(t, options{"path": "d"})
	k.expect("1, 2")
	add(t, "d/a.json.1", records(1, 2))
	add(t, "d/a.json", records(3))
	_, err := k.source.(connector.Log).Ends(t.Context())
	for must(t, err); len(k.got) == 0; {
		k.take(9)
	}
	must(t, os.WriteFile("d/a.json", []byte(records(4)), 0o644))
	k.expect("3, 4")
}

func parquetOf(t *testing.T, numbers ...int64) string {
	var out bytes.Buffer
	w, err := pq.NewWriter(&out, []sql.StructField{{Name: "n", Type: sql.BigInt.Type()}, {Name: "s", Type: sql.BigInt.Type()}}, "none", 1)
	must(t, err)
	for _, n := range numbers {
		v := vector.Of(sql.BigInt.Type(), []int64{n}, nil)
		must(t, w.Write(vector.NewBatch([]*vector.Vector{v, v}, 1)))
	}
	must(t, w.Close())
	return out.String()
}

func TestFollowAFolder(t *testing.T) {
	for format, c := range map[string]struct{ file, cutShort string }{
		"json": {gzipped(records(1, 2)), "the gzip data is cut short"}, "parquet": {parquetOf(t, 1, 2), "the Parquet file has no footer"},
	} {
		upAndDown(t, func(t *testing.T, away func(*tracker)) {
			writeFiles(t, map[string]string{"d/.hidden/a": c.file, "d/_SUCCESS": "x"})
			k := follow(t, options{"path": "d", "format": format})
			add(t, "d/a", c.file[:20])
			k.expect("")
			away(k)
			add(t, "d/a", c.file[20:])
			k.expect("1, 2")
			away(k)
			must(t, errors.Join(os.Mkdir("d/sub", 0o755), os.Rename("d/a", "d/sub/renamed")))
			k.expect("")
			// What is read may be removed, and the same may come again.
			away(k)
			must(t, os.Remove("d/sub/renamed"))
			add(t, "d/b", c.file)
			k.expect("1, 2")
			away(k)
			add(t, "d/c", c.file[:20])
			abandon(t, "d/c")
			if k.flush(); len(k.got) != 1 || !strings.Contains(k.got[0], "d/c: "+c.cutShort) {
				t.Fatalf("got %q", k.got)
			}
			k.got = nil
			away(k)
			k.expect("")
		})
	}
}

func TestFollowAccountsForAFileThatWasOnlyGlimpsed(t *testing.T) {
	writeFiles(t, map[string]string{"d/a.json": records(1)})
	k := follow(t, options{"path": "d"})
	k.expect("1")
	add(t, "d/b.json", records(2))
	ends, err := k.source.(connector.Log).Ends(t.Context())
	must(t, errors.Join(err, os.Remove("d/b.json")))
	for len(k.ended) == 0 {
		k.take(9)
	}
	if k.expect("d/b.json:1: the file was removed or replaced before it was read to its end, and the rest is lost"); ends[k.ended[0]] == 0 {
		t.Errorf("%s has ended, and the ends were %v", k.ended[0], ends)
	}
}

func TestFollowBoundsItsDescriptors(t *testing.T) {
	files := map[string]string{}
	for n := range 3 * maxOpenFiles {
		files[fmt.Sprintf("d/%d.json", n)] = records(n)
	}
	writeFiles(t, files)
	k := follow(t, options{"path": "d/*.json"})
	k.flush()
	for name := range files {
		add(t, name, records(0))
	}
	k.flush()
	open := 0
	for _, tail := range k.reader.(*follower).tails {
		if tail.content != nil {
			open++
		}
	}
	if len(k.got) != 2*len(files) || open > maxOpenFiles {
		t.Errorf("got %d records, with %d files open", len(k.got), open)
	}
}

func TestFollowRefusals(t *testing.T) {
	below, _ := confine(t)
	add(t, "root/bad.csv", "x,y\n1,2\n")
	for path, want := range map[string]string{
		"none.json": "Create the file or the folder first", "none/*.json": "58P01", "bad.csv": `bad.csv: the header has no column "n"`,
		"../out/b.json": "42501", "../out/*.json": "42501", "links/out/*.json": "42501", "key.json": "42501", "**/a.json": "0A000",
	} {
		_, err := newSource(t, options{"path": path, "follow": "true"}, below).(connector.Verifier).Verify(t.Context())
		checkError(t, err, want)
	}
	s := newSource(t, options{"path": "sub", "follow": "true"}, below)
	if got := readAll(t, s, connector.Reading{Columns: []int{0, 1, 2}, UntilNow: true}); got != "sub/b.json 1 1" {
		t.Errorf("got %q", got)
	}
}

// rotate does as logrotate may, and compresses the rotation before.
func rotate(t *testing.T, r *rand.Rand, number int) {
	if older := fmt.Sprint("d/app.log.", number-1); number > 1 && r.IntN(2) == 0 {
		add(t, older+".gz", gzipped(contentOf(t, older)))
		must(t, os.Remove(older))
	}
	if rotated := fmt.Sprint("d/app.log.", number); r.IntN(2) == 0 {
		must(t, os.Rename("d/app.log", rotated))
	} else {
		add(t, rotated, contentOf(t, "d/app.log"))
		must(t, os.Truncate("d/app.log", 0))
	}
}

func TestRandomRotations(t *testing.T) {
	for seed := range uint64(*rotationSeeds) {
		for _, path := range []string{"d", "d/app.log*", "d/app.log"} {
			t.Run(fmt.Sprint(seed, path), func(t *testing.T) {
				writeFiles(t, map[string]string{"d/app.log": records(0)})
				r, k := rand.New(rand.NewPCG(seed, 1)), follow(t, options{"path": path, "format": "json"})
				written, rotations := 1, 0
				write := func(n int) {
					for range n {
						add(t, "d/app.log", records(written))
						written++
					}
				}
				k.flush()
				for range 25 {
					switch write(r.IntN(12)); r.IntN(5) {
					case 0:
						k.stop()
					case 1:
						rotations++
						rotate(t, r, rotations)
						// A path with one name can miss a file between two rotations.
						if write(1); path == "d/app.log" {
							k.flush()
						}
					case 2:
						if write(3); !k.take(r.IntN(3)) {
							k.stop()
						}
					case 3:
						k.flush()
					}
				}
				k.flush()
				counts := map[string]int{}
				for _, text := range k.got {
					counts[text]++
				}
				for n := range written {
					if counts[fmt.Sprint(n)] != 1 || len(k.got) != written {
						t.Fatalf("of %d records got %q", written, k.got)
					}
				}
			})
		}
	}
}
