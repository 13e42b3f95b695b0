//go:build !amd64 || purego

package format

// markVectors leaves all of data to markWords.
func markVectors(marks, []byte, markSet) int { return 0 }
