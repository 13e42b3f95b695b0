//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"slices"
)

// scope stands in for a test towards kafkatest.
type scope struct {
	ctx      context.Context
	log      *log.Logger
	cleanups []func()
	err      error
}

// within runs a function as a test is run: Fatal ends it, and its cleanups follow.
func within(ctx context.Context, log *log.Logger, run func(*scope) error) error {
	t, done := &scope{ctx: ctx, log: log}, make(chan struct{})
	go func() {
		defer close(done)
		t.err = run(t)
	}()
	<-done
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	return t.err
}

func (t *scope) Helper()                           {}
func (t *scope) Context() context.Context          { return t.ctx }
func (t *scope) Cleanup(cleanup func())            { t.cleanups = append(t.cleanups, cleanup) }
func (t *scope) Failed() bool                      { return t.err != nil }
func (t *scope) Logf(format string, args ...any)   { t.log.Printf(format, args...) }
func (t *scope) Fatalf(format string, args ...any) { t.Fatal(fmt.Sprintf(format, args...)) }

func (t *scope) Fatal(args ...any) {
	t.err = errors.New(fmt.Sprint(args...))
	runtime.Goexit()
}

func (t *scope) must(err error) {
	if err != nil {
		t.Fatal(err)
	}
}
