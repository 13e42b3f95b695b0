package format

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestMarksAgreeWithALoop(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var m marks
	for _, set := range []markSet{stringStops, {a: ',', b: '\n'}, {a: 0, b: 0x7f}} {
		for size := range 400 {
			data, sparseness := bytes.Repeat([]byte{'x'}, size), 1+r.IntN(40)
			for range size / sparseness {
				data[r.IntN(size)] = byte(r.Uint32())
			}
			m = makeMarks(m, data, set)
			for i, want := size, size; i >= 0; i-- {
				if i < size && set.has(data[i]) {
					want = i
				}
				if got := m.next(i); got != want {
					t.Fatalf("%+v in %q: next(%d) = %d, want %d", set, data, i, got, want)
				}
			}
			portable := make(marks, size/8)
			if markWords(portable, data, set); !bytes.HasPrefix(m, portable) {
				t.Fatalf("%+v in %q: words give %x, vectors %x", set, data, portable, m)
			}
		}
	}
}
