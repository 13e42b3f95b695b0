package staging

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// divider stands between the bodies of records, which get their lengths and sums however they change.
const divider = "\xfe|"

func bodiesOf(records ...record) []byte {
	var bodies [][]byte
	for _, r := range records {
		bodies = append(bodies, append(wire.AppendInt(wire.AppendBytes(nil, r.partition), r.step), r.data...))
	}
	return bytes.Join(bodies, []byte(divider))
}

// manifestOf is without its sum. It has published p's first record, and perhaps not moved a file.
func manifestOf(floor int64, file string) []byte {
	b := wire.AppendInt(wire.AppendInt(wire.AppendInt(wire.AppendInt(nil, manifestVersion), 1), 1738314900250000), floor)
	return wire.AppendBytes(wire.AppendInt(wire.AppendInt(wire.AppendBytes(wire.AppendInt(b, 1), "p"), 1), 1), file)
}

func summed(body []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, crc32.Checksum(body, castagnoli)), body...)
}

// gathered has the records of each partition.
type gathered map[string][]string

type gatherer struct {
	gathered
	partition string
}

func (g gatherer) Add(record []byte) error {
	g.gathered[g.partition] = append(g.gathered[g.partition], string(record))
	return nil
}

func (gatherer) Close() error { return nil }

// FuzzRecovery takes any manifest and any records, in two segments that meet at split, with one
// byte changed by flip. An intact log is published up to its last commit, and any other in part or not at all.
func FuzzRecovery(f *testing.F) {
	log := bodiesOf(
		record{"p", 0, []byte("a")}, record{"q=1/r=2", 0, []byte("b")}, record{step: 1},
		record{".", 0, []byte("c")}, record{"p", 0, []byte("d")}, record{step: 2}, record{step: 3}, record{"p", 0, []byte("e")},
	)
	for _, m := range [][]byte{nil, manifestOf(0, "p/part.txt"), manifestOf(12, "part.txt")} {
		f.Add(m, log, uint8(3), uint16(0), byte(0))
		f.Add(m, log, uint8(0), uint16(50), byte(1))
	}
	f.Add(manifestOf(math.MaxInt64, "part.txt"), log, uint8(3), uint16(0), byte(0))                  // a floor that overflows
	f.Add(manifestOf(0, "/p/part.txt"), log, uint8(3), uint16(0), byte(0))                           // a file outside the folder
	f.Add([]byte{}, bodiesOf(record{partition: "/"}, record{step: 1}), uint8(0), uint16(0), byte(0)) // and a partition
	f.Fuzz(func(t *testing.T, manifest, bodies []byte, split uint8, at uint16, flip byte) {
		log, second, committed := frame(bodies, int(split))
		log[int(at)%len(log)] ^= flip
		files := map[string][]byte{segmentName(0): log[:second]}
		files[segmentName(int64(second))] = log[second:]
		if len(manifest) > 0 {
			files[manifestName], files[draftOf("part.txt")] = summed(manifest), nil
		}
		root, got, config := rootAt(t, t.TempDir()), gathered{}, configOf(1<<30, time.Hour)
		must(0, root.Mkdir(Name(config.Owner), 0o777))
		for name, data := range files {
			must(0, root.WriteFile(Name(config.Owner)+"/"+name, data, 0o666))
		}
		config.Begin = func(partition string, _ io.Writer) (File, error) { return gatherer{got, partition}, nil }
		err := Remove(t.Context(), root, config)
		isOfPath := errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError))
		if err != nil && !isOfPath && sql.AsError(err, sql.InternalError).Code == sql.InternalError {
			t.Fatalf("%v blames no file", err)
		}
		if len(manifest) > 0 {
			return // its floor may be anywhere
		}
		for partition, records := range got {
			if all := committed[partition]; !slices.Equal(records, all[:min(len(all), len(records))]) {
				t.Fatalf("%q has %q, want a start of %q", partition, records, all)
			}
		}
		if err == nil && flip == 0 && !maps.EqualFunc(got, committed, slices.Equal) {
			t.Fatalf("got %q, want %q", got, committed)
		}
	})
}

// frame returns a log, the place of its record number split, and what it commits before any body that is malformed.
func frame(bodies []byte, split int) (log []byte, place int, committed gathered) {
	var open []record
	committed, intact := gathered{}, true
	for i, body := range bytes.Split(bodies, []byte(divider)) {
		start := len(log)
		if log = append(binary.LittleEndian.AppendUint32(log, uint32(len(body))), summed(body)...); i == split {
			place = start
		}
		r, ok := parseRecord(bytes.Clone(log[start:]))
		if intact = intact && ok; !r.isCommit() {
			open = append(open, r)
		} else if intact {
			for _, r := range open {
				committed[r.partition] = append(committed[r.partition], string(r.data))
			}
			open = nil
		}
	}
	return log, place, committed
}
