//go:build !amd64 || purego

package format

var vectors = portable

// These are called only at a level above portable.

const noVectors = "format: no vector instructions"

func listVectors([]uint16, marks) int                                { panic(noVectors) }
func matchVectors(*matcher, []cell, []int32) int                     { panic(noVectors) }
func integerVectors([]int64, []byte, []cell, int, int64, int64) bool { panic(noVectors) }
func timeVectors([]int64, []byte, []cell, int, *timeShape) int       { panic(noVectors) }
