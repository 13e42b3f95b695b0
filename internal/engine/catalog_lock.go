package engine

import (
	"cmp"
	"context"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// An outside system may take long to answer, so a statement asks it with the catalog unlocked. It
// then goes on as a transaction does at COMMIT: if others have meanwhile changed what it rests on,
// it fails with errAltered and is run again.

// lockCatalog is the engine's, with a lock that whileUnlocked can let go of.
func (st *statement) lockCatalog(ctx context.Context) (unlock func(), err error) {
	if st.unlockCatalog, err = st.Engine.lockCatalog(ctx); err != nil {
		return nil, err
	}
	return st.releaseCatalog, nil
}

func (st *statement) releaseCatalog() {
	if unlock := st.unlockCatalog; unlock != nil {
		st.unlockCatalog = nil
		unlock()
	}
}

// whileUnlocked unlocks the catalog for a call to a connector. The statement keeps the catalog that it had,
// until it confirms its edit. After an error the catalog may stay unlocked.
func (st *statement) whileUnlocked(ctx context.Context, call func(context.Context) error) error {
	sameSecrets := st.secrets.unchanged()
	st.releaseCatalog()
	st.wasUnlocked = true
	if err := st.callConnector(ctx, call); err != nil {
		return err
	}
	if _, err := st.lockCatalog(ctx); err != nil {
		return err
	}
	if st.block == nil && sameSecrets(ctx) != nil {
		return errAltered
	}
	return nil
}

// callConnector makes a call to a connector that ends with its statement, or with the engine.
func (e *Engine) callConnector(ctx context.Context, call func(context.Context) error) (err error) {
	calling, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	defer sql.RecoverAs(&err)
	if err = call(calling); err != nil && e.life.Err() != nil {
		return exec.ErrClosed
	} else if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// confirm moves a statement outside a transaction on to the latest catalog, if an edit fits that.
func (st *statement) confirm(e edit) error {
	if !st.wasUnlocked {
		return nil
	}
	latest := st.Engine.catalog.Load()
	if st.catalog.clash(latest, []edit{e}) != nil {
		return errAltered
	}
	st.catalog = latest
	return nil
}

// lockCatalog lets one change to the catalog happen at a time.
func (e *Engine) lockCatalog(ctx context.Context) (unlock func(), err error) {
	select {
	case e.defining <- struct{}{}:
		return func() { <-e.defining }, nil
	case <-exec.LockTimeout(ctx):
		return nil, exec.ErrLockTimeout
	case <-e.life.Done():
		return nil, exec.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// locked calls f with the latest catalog, locked.
func (st *statement) locked(ctx context.Context, f func(context.Context) error) error {
	// Close needs the lock.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(st.life, cancel)()
	unlock, err := st.lockCatalog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	st.refresh()
	return f(ctx)
}
