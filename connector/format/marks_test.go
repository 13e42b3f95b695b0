package format

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarksAgreeWithALoop(t *testing.T) { eachInstructionSet(func() { checkMarks(t) }) }

func checkMarks(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var m marks
	for _, set := range []markSet{stringStops, {a: ',', b: '\n'}, {a: 0, b: 0x7f}} {
		for size := range 400 {
			data, sparseness := bytes.Repeat([]byte{'x'}, size), 1+r.IntN(40)
			for range size / sparseness {
				data[r.IntN(size)] = byte(r.Uint32())
			}
			if ascii := m.sweep(data, set); ascii == slices.ContainsFunc(data, func(c byte) bool { return c >= 0x80 }) {
				t.Fatalf("%q is ASCII: %t", data, ascii)
			}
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

func TestListedMarksAgreeWithALoop(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		m := make(marks, wordSize*(1+r.IntN(12)))
		var want []uint16
		for i, sparseness := 0, 1<<r.IntN(10); i < 8*len(m); i++ {
			if r.IntN(sparseness) == 0 {
				m[i/8] |= 1 << (i % 8)
				want = append(want, uint16(i))
			}
		}
		if from, to := r.IntN(4*len(m)), 4*len(m)+r.IntN(4*len(m)); m.count(from, to) != len(slices.DeleteFunc(slices.Clone(want), func(i uint16) bool {
			return int(i) < from || int(i) >= to
		})) {
			t.Fatalf("%x has not %d marks from %d to %d", m, m.count(from, to), from, to)
		}
		eachInstructionSet(func() {
			if list := make([]uint16, 8*len(m)+blockSize); vectors != portable && !slices.Equal(list[:listVectors(list, m)], want) {
				t.Fatalf("instruction set %d lists %v in %x, want %v", vectors, list, m, want)
			}
		})
	}
}
