package exec

import (
	"errors"

	"github.com/streamsql/streamsql/storage"
)

// sync waits until the input up to a number is sure to be there after a crash.
func (p *Pipeline) sync(seq uint64) error {
	if g := p.gate.Load(); g != nil && seq >= g.from {
		if <-g.opened; g.err != nil {
			return g.err
		}
	}
	return p.syncJournal(seq)
}

// syncJournal is sync for input that cannot depend on what a gate holds back.
func (p *Pipeline) syncJournal(seq uint64) error {
	if !p.IsDurable() {
		return nil
	}
	if err := p.journal.Sync(seq); errors.Is(err, storage.ErrClosed) {
		return ErrClosed
	} else if err != nil {
		return p.halt(err)
	}
	return nil
}

// Sync waits until all input so far is sure to be there after a crash.
func (p *Pipeline) Sync() error { return p.sync(p.latestInput()) }

// synced returns the number of the latest input that a crash cannot take back.
func (p *Pipeline) synced() uint64 {
	if p.IsDurable() {
		return p.journal.Synced()
	}
	return p.seq
}
