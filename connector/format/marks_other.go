//go:build !(amd64 || arm64) || purego

package format

// markVectors leaves all of data to markWords.
func markVectors(marks, []byte, markSet) (done int, ascii bool) { return 0, true }
