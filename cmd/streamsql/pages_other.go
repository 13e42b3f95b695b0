//go:build !linux

package main

func adviseHugeHeap(int) {}

func unmapStartupPages() {}
