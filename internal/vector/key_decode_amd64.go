//go:build !purego

package vector

// copyWidth is how many bytes copyStrings moves at once.
const copyWidth = 32

// copyStrings decodes the payload at data[at[i]] to out[ends[i]:], sets ends[i+1] and moves
// at[i], for as many strings as it returns. It looks for a string's end while it copies,
// and so writes beyond that. It stops at one that has a zero byte, or that comes within
// copyWidth of the end of data or out.
//
//go:noescape
func copyStrings(out []byte, ends []int64, data []byte, at []int64) int
