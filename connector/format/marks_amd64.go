//go:build !purego

package format

import "golang.org/x/sys/cpu"

// markVectors marks as much of data as vector instructions can, and returns how
// many bytes that was.
func markVectors(m marks, data []byte, set markSet) int {
	const vectorSize = 32
	n := len(data) / vectorSize
	if n == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	markAVX2(&m[:n*vectorSize/8][0], &data[0], n, set)
	return n * vectorSize
}

//go:noescape
func markAVX2(m, data *byte, vectors int, set markSet)
