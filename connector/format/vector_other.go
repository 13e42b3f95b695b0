//go:build !amd64 || purego

package format

var vectors = portable

// markVectors leaves all of data to markWords.
func markVectors(marks, []byte, markSet) (done int, ascii bool) { return 0, true }

// The rest are called only where there are vectors.

const noVectors = "format: no vector instructions"

func listVectors([]uint16, marks) int                                { panic(noVectors) }
func matchVectors(*matcher, []cell, []int32) int                     { panic(noVectors) }
func integerVectors([]int64, []byte, []cell, int, int64, int64) bool { panic(noVectors) }
func timeVectors([]int64, []byte, []cell, int, *timeShape) int       { panic(noVectors) }
