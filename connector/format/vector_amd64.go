//go:build !purego

package format

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

// vectors is the best set of instructions that this processor has. Tests lower it.
var vectors = func() instructionSet {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return portable
	case !x.HasAVX512BW || !x.HasAVX512VBMI2:
		return avx2
	}
	return avx512
}()

// markVectors marks as many whole blocks of data as vector instructions can. It returns
// how many bytes that was, and whether all were ASCII.
func markVectors(m marks, data []byte, set markSet) (done int, ascii bool) {
	blocks := len(data) / blockSize
	if blocks == 0 || vectors == portable {
		return 0, true
	}
	if m = m[:blocks*wordSize]; vectors == avx512 {
		return blocks * blockSize, markAVX512(&m[0], &data[0], blocks, set)
	}
	return blocks * blockSize, markAVX2(&m[0], &data[0], blocks, set)
}

// listVectors writes the offsets of the marks of one or more whole blocks, and returns
// their number. It may write a block's worth of junk after them.
func listVectors(list []uint16, m marks) int {
	if list = list[:8*len(m)+blockSize]; vectors == avx512 {
		return listAVX512(&list[0], &m[0], len(m)/wordSize)
	}
	return listAVX2(&list[0], &m[0], len(m)/wordSize)
}

// bitOffsets lists the set bits of each byte, for listAVX2.
var bitOffsets = func() (table [256][8]uint16) { //nolint:unused // the assembly uses it
	for b := range table {
		for n, rest := 0, uint(b); rest != 0; n, rest = n+1, rest&(rest-1) {
			table[b][n] = uint16(bits.TrailingZeros(rest))
		}
	}
	return table
}()

// hexDigits is for matchVectors.
var hexDigits = func() (table [256]bool) { //nolint:unused // the assembly uses it
	for _, c := range "0123456789abcdefABCDEF" {
		table[c] = true
	}
	return table
}()

//go:noescape
func markAVX2(m, data *byte, blocks int, set markSet) (ascii bool)

//go:noescape
func markAVX512(m, data *byte, blocks int, set markSet) (ascii bool)

//go:noescape
func listAVX2(list *uint16, m *byte, blocks int) int

//go:noescape
func listAVX512(list *uint16, m *byte, blocks int) int

// matchVectors matches records from m.at on, one for each of starts, and returns how many. It
// may leave junk in the cells of the next.
//
//go:noescape
func matchVectors(m *matcher, cells []cell, starts []int32) int

// integerVectors is shortIntegers for a multiple of four rows, and at least 16 bytes of data.
//
//go:noescape
func integerVectors(out []int64, data []byte, cells []cell, width int, least, most int64) (all bool)

// timeVectors converts cells for as long as they have a shape, and returns how many.
//
//go:noescape
func timeVectors(out []int64, data []byte, cells []cell, width int, shape *timeShape) int
