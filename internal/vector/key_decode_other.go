//go:build !amd64 || purego

package vector

const copyWidth = 0

// copyStrings leaves all strings to appendString.
func copyStrings([]byte, []int64, []byte, []int64) int { return 0 }
