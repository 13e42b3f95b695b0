package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// mirror is the storage.Mirror of one run of a task.
//
// A checkpoint's tables go to the checkpoint topic as they are, and then the journal gets the chain
// that names them. Only that record commits it, so what a fenced run uploads is never read.
type mirror struct {
	*journal
	tables partition
	// inherited and restorer are of use until the folder is open.
	inherited *history
	restorer  *scanner
	uploads   atomic.Int64

	// chaining guards the chain, and is held while one is committed. Shortening says that the whole
	// of a checkpoint is being uploaded.
	chaining   sync.Mutex
	chain      chain
	shortening bool
	background sync.WaitGroup
}

func openMirror(life context.Context, b *brokers, task int) (*mirror, error) {
	j, h, err := claim(life, b, task)
	if err != nil {
		return nil, err
	}
	tables := partition{b.topic(checkpointTopic), int32(task)}
	return &mirror{journal: j, tables: tables, inherited: h, restorer: &scanner{brokers: b, partition: tables}, chain: h.chain}, nil
}

// Since implements storage.Mirror.
func (m *mirror) Since(cut uint64) storage.Lack {
	lacking, follows := m.inherited.chain.after(cut)
	lack := storage.Lack{Afresh: !follows, Frames: m.inherited.frames}
	for _, u := range lacking {
		lack.Checkpoints = append(lack.Checkpoints, m.download(u))
	}
	return lack
}

// restored frees what Since needed.
func (m *mirror) restored() {
	m.restorer.close()
	m.inherited = nil
}

// Commit implements storage.Mirror.
func (m *mirror) Commit(cut uint64, changes storage.Tables) error {
	u, err := m.upload(cut, changes)
	if err != nil {
		return err
	}
	return m.rechain(func(c chain) chain { return append(slices.Clip(c), u) })
}

func (m *mirror) rechain(change func(chain) chain) error {
	m.chaining.Lock()
	defer m.chaining.Unlock()
	next := change(m.chain)
	needed, err := m.commit(next)
	if err != nil {
		return err
	}
	m.chain = next
	m.background.Go(func() { m.forget(m.partition, needed) })
	return nil
}

// forget leaves a failure for the next time to make up for.
func (m *mirror) forget(at partition, before int64) {
	ctx, cancel := context.WithTimeout(m.life, 10*time.Second)
	defer cancel()
	_ = m.brokers.deleteBefore(ctx, at, before)
}

// Committed implements storage.Mirror. It shortens a long chain, behind the next checkpoints.
func (m *mirror) Committed(cut uint64, whole *storage.Snapshot) {
	m.chaining.Lock()
	defer m.chaining.Unlock()
	if m.shortening || !m.chain.isLong() {
		return
	}
	m.shortening = true
	whole.Retain()
	m.background.Go(func() {
		defer whole.Release()
		m.shorten(cut, whole.Tables())
		m.chaining.Lock()
		defer m.chaining.Unlock()
		m.shortening = false
	})
}

// shorten is tried again after the next checkpoint, if it fails.
func (m *mirror) shorten(cut uint64, whole storage.Tables) {
	first, err := m.upload(cut, whole)
	if err != nil {
		return
	}
	var needed int64
	err = m.rechain(func(c chain) chain {
		later, _ := c.after(cut)
		// The next checkpoint's upload may have begun before the whole's, and be in no chain yet.
		needed = c[len(c)-len(later)-1].to
		return append(chain{first}, later...)
	})
	if err == nil {
		m.forget(m.tables, needed)
	}
}

// A record of an upload is wire fields: the upload's epoch and number, its own number, whether it ends
// a table, and its bytes.

func (m *mirror) upload(cut uint64, tables storage.Tables) (upload, error) {
	u := upload{cut: cut, epoch: m.epoch, number: m.uploads.Add(1), from: -1}
	for table, err := range tables {
		if err != nil {
			return u, err
		}
		var records [][]byte
		for rest := table; len(rest) > 0; u.records++ {
			n := min(len(rest), maxValueBytes)
			record := wire.AppendInt(wire.AppendInt(wire.AppendInt(make([]byte, 0, 32+n), u.epoch), u.number), u.records)
			records, rest = append(records, append(wire.AppendBool(record, n == len(rest)), rest[:n]...)), rest[n:]
		}
		first, last, err := produce(m.life, m.brokers.bulk, m.tables, records...)
		if err != nil {
			return u, err
		}
		if u.to, u.bytes = last+1, u.bytes+int64(len(table)); u.from < 0 {
			u.from = first
		}
	}
	return u, nil
}

var errEnough = errors.New("no more tables are wanted")

func (m *mirror) download(u upload) storage.Tables {
	return func(yield func([]byte, error) bool) {
		var (
			table   []byte
			records int64
		)
		err := m.restorer.scan(m.life, u.from, u.to, func(_ int64, record []byte) error {
			d := wire.NewDecoder(record)
			if d.Int() != u.epoch || d.Int() != u.number || d.Int() != records {
				return nil
			}
			ends := d.Bool()
			if table, records = append(table, d.Rest()...), records+1; !ends {
				return nil
			}
			whole := table
			if table = nil; !yield(whole, nil) {
				return errEnough
			}
			return nil
		})
		if err == nil && records != u.records {
			err = fmt.Errorf("%s has %d of the %d records of a checkpoint", m.tables, records, u.records)
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}
