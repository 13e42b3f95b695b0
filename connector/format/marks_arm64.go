//go:build !purego

package format

// markVectors marks the whole blocks of data. It returns how many bytes that was, and whether
// all were ASCII.
func markVectors(m marks, data []byte, set markSet) (done int, ascii bool) {
	blocks := len(data) / blockSize
	if blocks == 0 {
		return 0, true
	}
	return blocks * blockSize, markNEON(&m[:blocks*wordSize][0], &data[0], blocks, set)&topBits == 0
}

// markNEON returns the OR of all words of data.
//
//go:noescape
func markNEON(m, data *byte, blocks int, set markSet) uint64
