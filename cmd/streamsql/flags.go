package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/streamsql/streamsql/connector/kafka"
	"github.com/streamsql/streamsql/connector/postgres"
	"github.com/streamsql/streamsql/connector/redis"
	"github.com/streamsql/streamsql/connector/webhook"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/builtin"
	"github.com/streamsql/streamsql/internal/engine"
)

// engineFlags are the flags of every command that runs an engine.
type engineFlags struct {
	flags                    *pflag.FlagSet
	data                     string
	parallelism              int
	memoryLimit, minFreeDisk size
}

func (f *engineFlags) register(flags *pflag.FlagSet) {
	f.flags = flags
	flags.StringVar(&f.data, "data", "", "keep the database in `DIR`; without it nothing is kept")
	flags.IntVar(&f.parallelism, "parallelism", min(runtime.GOMAXPROCS(0), engine.MaxWorkers), "workers for each query")
	flags.Var(&f.memoryLimit, "memory-limit", "memory for state, queues and queries, such as 4GiB (default half of what there is)")
	flags.Var(&f.minFreeDisk, "min-free-disk", "pause input while less disk is free (default 5% of the disk, up to 1GiB)")
}

func (f *engineFlags) check() error {
	switch {
	case f.data == "" && f.flags.Changed("data"):
		return errors.New("--data is empty; leave it out to keep nothing")
	case f.parallelism < 1 || f.parallelism > engine.MaxWorkers:
		return fmt.Errorf("--parallelism must be from 1 to %d, not %d", engine.MaxWorkers, f.parallelism)
	case f.memoryLimit.given() && f.memoryLimit.bytes < engine.MinMemoryLimit:
		return fmt.Errorf("--memory-limit must be at least %dMiB, not %s", engine.MinMemoryLimit>>20, f.memoryLimit.text)
	case f.mistakesNodeFolder():
		return fmt.Errorf("%s is the folder of a cluster's node, which only serve with --cluster can use; choose another with --data", f.data)
	}
	return nil
}

func (f *engineFlags) config() engine.Config {
	c := engine.Config{
		Tuning: exec.DefaultTuning(f.parallelism), DataDir: f.data,
		MemoryLimit: f.memoryLimit.bytes, MinFreeDisk: f.minFreeDisk.bytes,
		Connectors: builtin.Connectors(kafka.Connector(), postgres.Connector(), redis.Connector(), webhook.Connector()),
	}
	if !f.memoryLimit.given() {
		c.MemoryLimit = engine.DefaultMemoryLimit()
	}
	if f.minFreeDisk.given() && c.MinFreeDisk == 0 {
		c.MinFreeDisk = -1
	}
	return c
}

// size is a flag that holds a number of bytes.
type size struct {
	text  string
	bytes int64
}

func (s *size) given() bool { return s.text != "" }

func (s *size) String() string { return s.text }

func (*size) Type() string { return "SIZE" }

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64/2 {
		return errors.New("it must be a size such as 512MiB or 4GB")
	}
	*s = size{text, int64(bytes)}
	return nil
}
