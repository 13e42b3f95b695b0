package streamsql

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/internal/engine"
)

// crashableFS keeps a link and a crash apart. MemFS.Link takes the lock of CrashClone twice, and
// so can deadlock with it.
type crashableFS struct {
	*vfs.MemFS
	mu sync.Mutex
}

func newCrashableFS() *crashableFS { return &crashableFS{MemFS: vfs.NewCrashableMem()} }

func (fs *crashableFS) Link(from, to string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.Link(from, to)
}

func (fs *crashableFS) CrashClone(c vfs.CrashCloneCfg) *crashableFS {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return &crashableFS{MemFS: fs.MemFS.CrashClone(c)}
}

// durable is a database on a file system in memory that can lose what was not synced.
// Its DB stays the same pointer across restarts.
type durable struct {
	*DB
	t      testing.TB
	config engine.Config
	fs     *crashableFS
}

func openDurable(t testing.TB, config engine.Config) *durable {
	t.Helper()
	d := &durable{t: t, config: config, fs: newCrashableFS()}
	d.config.DataDir, d.config.FS = "data", d.fs
	d.DB = openTest(t, d.config)
	return d
}

// restart closes the database and opens it again.
func (d *durable) restart() {
	d.t.Helper()
	if err := d.Close(); err != nil {
		d.t.Fatal(err)
	}
	d.reopen(d.fs)
}

// crash opens the database again with what was synced, and some of the rest.
func (d *durable) crash(r *rand.Rand) {
	d.t.Helper()
	d.reopen(d.fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * r.IntN(3), RNG: r}))
}

func (d *durable) reopen(fs *crashableFS) {
	d.t.Helper()
	_ = d.Close() // after a crash nobody would see it
	d.fs, d.config.FS = fs, fs
	db, err := open(d.config)
	if err != nil {
		d.t.Fatal(err)
	}
	*d.DB = *db
}
