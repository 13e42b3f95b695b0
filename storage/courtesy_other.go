//go:build !linux

package storage

func yieldCore() {}
