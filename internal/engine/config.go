package engine

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/storage"
)

const (
	// MaxWorkers bounds parallelism. Each pair of workers has a mailbox.
	MaxWorkers = 256
	// MinMemoryLimit leaves room for a step and its queues.
	MinMemoryLimit = 16 << 20
)

// Config is how an Engine runs. Its zero value works.
type Config struct {
	// Tuning is by default that for all cores.
	Tuning exec.Tuning
	Clock  func() time.Time
	// Connectors are all that statements can name. Of two with one name the later counts.
	Connectors []connector.Connector
	// Library adds to, or replaces, the built-in functions.
	Library function.Library
	// Sandbox makes every stream and table writable and every sink readable, whatever its connector.
	Sandbox bool
	// NoSalting makes salting = 'off' the default.
	NoSalting bool
	// SpreadLocal has a cluster cut queries over local streams and tables as if those were in Kafka.
	SpreadLocal bool
	// OnReject, if set, is told of each entry of streamsql.rejects. It may be called
	// on any goroutine, but only on one at a time.
	OnReject func(object string, r operator.Reject)
	// OnOutage, if set, is told on any goroutine when a sink cannot reach its target, and with nil
	// when it can again.
	OnOutage func(sink string, cause error)
	// OutagePatience is how long a statement waits for the end of a sink's outage, by default 30 seconds.
	OutagePatience time.Duration
	// StatusPatience is how long a query of a system table waits for backlogs, by default a second.
	StatusPatience time.Duration

	// DataDir is the folder that keeps the database. Without one nothing is kept.
	DataDir string
	// FS, if set, takes the place of the real file system for all that the engine stores.
	FS vfs.FS
	// FileRoot, if set, has all the files that statements can read or write.
	FileRoot *fileroot.Root
	// mounts is FS if there is a FileRoot.
	mounts *fileroot.Mounts
	// task is nil unless the engine is that one's.
	task *Task
	// MemoryLimit is by default DefaultMemoryLimit.
	MemoryLimit int64
	// MinFreeDisk is how many bytes must be free for input to be taken. By default it is
	// a twentieth of the disk, up to 1 GiB. If it is negative, none must be.
	MinFreeDisk int64
	// OnPause and SpillEvery are as in exec.Config.
	OnPause    func(paused bool)
	SpillEvery uint64
}

// DefaultMemoryLimit returns half of the memory of the machine or of the process's
// control group, whichever is less.
var DefaultMemoryLimit = sync.OnceValue(func() int64 {
	least := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	if least == math.MaxInt64 {
		return 4 << 30
	}
	return max(MinMemoryLimit, int64(least/2))
})

// complete fills in the defaults, and checks the rest.
func (c *Config) complete() error {
	if c.Tuning == (exec.Tuning{}) {
		c.Tuning = exec.DefaultTuning(min(runtime.GOMAXPROCS(0), MaxWorkers))
	}
	if n := c.Tuning.Workers; n < 1 || n > MaxWorkers {
		return fmt.Errorf("parallelism must be from 1 to %d, not %d", MaxWorkers, n)
	}
	if c.MemoryLimit == 0 {
		c.MemoryLimit = DefaultMemoryLimit()
	}
	if c.MemoryLimit < MinMemoryLimit {
		return fmt.Errorf("the memory limit must be at least %d MiB, not %d bytes", MinMemoryLimit>>20, c.MemoryLimit)
	}
	c.OutagePatience, c.StatusPatience = cmp.Or(c.OutagePatience, 30*time.Second), cmp.Or(c.StatusPatience, time.Second)
	if c.Clock == nil {
		c.Clock = time.Now
	}
	if c.FileRoot != nil {
		c.mounts = &fileroot.Mounts{FS: cmp.Or(c.FS, vfs.Default)}
		var confined []connector.Connector
		for _, conn := range c.Connectors {
			confined = append(confined, c.FileRoot.Confine(conn))
		}
		if fileroot.Connector != nil { // as it is in a program that links the file connector
			confined = append(confined, fileroot.Connector(c.FileRoot))
		}
		c.FS, c.Connectors = c.mounts, confined
	}
	return nil
}

// openFolder opens the data folder, if there is one, and returns the pipeline's part of
// the configuration.
func (c *Config) openFolder() (exec.Config, error) {
	config := exec.Config{
		Workers: c.Tuning.Workers, MemoryLimit: c.MemoryLimit, MinFreeDisk: c.MinFreeDisk, OnPause: c.OnPause,
		SpillEvery: c.SpillEvery, Spill: storage.Options{FS: c.FS, CacheBytes: exec.CacheShare(c.MemoryLimit)},
	}
	if c.DataDir == "" {
		return config, nil
	}
	var err error
	options := config.Spill
	if options.HoldCompactions = true; c.task != nil {
		options.Mirror = c.task.Mirror
	}
	if config.Folder, err = storage.Open(c.DataDir, options); err != nil {
		return config, exec.StorageError(err)
	}
	if _, total, known := config.Folder.FreeDisk(); known && c.MinFreeDisk == 0 {
		config.MinFreeDisk = min(1<<30, total/20)
	}
	return config, nil
}
