//go:build unix

package format

import (
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sys/unix"

	"github.com/streamsql/streamsql/sql"
)

// fenced returns at least size bytes between two pages that it is fatal to touch.
func fenced(t *testing.T, size int) []byte {
	page := os.Getpagesize()
	size = (size/page + 1) * page
	all, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	inner := all[page:][:size:size]
	if err := unix.Mprotect(inner, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return inner
}

// Nothing checks the bounds of assembly, or of copies through pointers.
func TestDecodingReadsOnlyItsChunk(t *testing.T) {
	fields := []arrow.Field{field("n", sql.BigInt), field("at", sql.Timestamp), field("x", sql.Double), field("s", sql.Text)}
	memory := fenced(t, 2*windowSize)
	for name, record := range map[string]string{
		JSON: `{"n":-12,"at":"2025-01-31 09:15:00","x":1.5e+3,"s":"a\"\u00e9","o":[true,false,null,[]],"s":"last"}` + "\n",
		CSV:  `-12,2025-01-31 09:15:00,1.5,last` + "\n",
	} {
		o := options{}
		if name == CSV {
			o["header"] = "false"
		}
		d, _ := begin(t, newFormat(t, name, o, fields...), "")
		text := strings.Repeat(record, len(memory)/len(record))
		for _, least := range []int{0, 8 * len(record), tailSize, windowSize} {
			for size := least; size <= least+len(record); size++ {
				for _, data := range [][]byte{memory[:size:size], memory[len(memory)-size:]} {
					copy(data, text)
					eachInstructionSet(func() {
						if got, want := len(d.Decode(data, []int{0, 1, 2, 3}).Starts), (size+len(record)-1)/len(record); got != want {
							t.Fatalf("%s with instruction set %d: got %d rows of %d bytes, want %d", name, vectors, got, size, want)
						}
					})
				}
			}
		}
	}
}
