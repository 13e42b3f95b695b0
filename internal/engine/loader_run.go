package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// errHurried ends a reading of a log whose budget is longer than a new view can afford.
var errHurried = errors.New("the loader has less time than before")

func (l *loader) run(ctx context.Context, wrote func()) error {
	o := l.table.Load()
	bookmark, ended, err := l.engine.pipeline.Loaded(o.Store)
	if ended {
		return err
	}
	if o.transient && bytes.Equal(bookmark, l.inherited) {
		bookmark = nil
	}
	ended, err = l.load(ctx, o, bookmark, wrote)
	if (errors.Is(err, errAltered) || errors.Is(err, errHurried)) && !o.transient {
		return l.run(ctx, wrote)
	}
	if !ended && ctx.Err() == nil {
		// This fails only if the table or the engine is on its way out.
		_ = l.write(ctx, l.table.Load(), nil, exec.Write{Err: exec.Interruption(err)})
	}
	return err
}

// load returns whether it has made its last write, and the error that stopped it.
func (l *loader) load(ctx context.Context, o *object, from []byte, wrote func()) (ended bool, err error) {
	defer sql.RecoverAs(&err)
	columns, readers := allColumns(o), l.engine.catalog.Load()
	name, transactional := o.Source.Timeline()
	if transactional && from == nil {
		if err := l.clear(ctx, o); err != nil {
			return false, err
		}
	}
	puller := o.Source.Pull(source.Reading{
		Columns: columns, Workers: l.engine.config.Tuning.Workers, From: from, QueueBytes: l.engine.pipeline.FeedBytes(), Pool: l.engine.pipeline.FeedPool(),
		Strict: o.Source.Options().FailOnError, Skipped: l.skipped, Patient: true, Kept: true, Budget: readers.sourceWait(o),
	})
	defer puller.Close()
	defer l.lag.Reset()
	if puller.Patience = puller.Budget; transactional {
		return false, l.follow(ctx, o, l.engine.timelines.named(l.engine, name), puller, wrote)
	}
	var stored []source.PartitionStatus
	for records := 0; ; {
		l.lag.Look(puller.Feed, o.rowsPerWrite())
		d, err := puller.Next(ctx, o.rowsPerWrite())
		if err != nil {
			return false, err
		}
		// A run that is given no input must not end what a later run is to fill.
		if records += d.Rows; records == 0 && d.Progress.Ended && o.transient && l.engine.pipeline.IsDurable() {
			return true, nil
		}
		taken, read := time.Now(), puller.Partitions()
		if d.Rows == 0 && d.Err == nil && !d.Progress.Ended && slices.EqualFunc(read, stored, isSamePlace) {
			continue
		}
		d.Err, stored = exec.Interruption(d.Err), read
		batches, readErr := d.Read(columns, false)
		w := exec.Write{Bookmark: puller.Bookmark(), Last: d.Progress.Ended && readErr == nil, Err: readErr}
		if err := l.write(ctx, o, batches, w); err != nil {
			return false, err
		}
		if wrote(); readErr != nil || w.Last {
			return true, readErr
		}
		if latest := l.engine.catalog.Load(); latest != readers {
			if readers, puller.Patience = latest, latest.sourceWait(o); puller.Patience < puller.Budget && o.Source.IsLog() && !o.transient {
				return false, errHurried
			}
		}
		l.keepToRate(ctx, o, taken, d.Rows)
	}
}

func isSamePlace(a, b source.PartitionStatus) bool { return a.Read == b.Read && a.Ended == b.Ended }

// sourceWait returns how long an object's records may wait for others, by the tightest latency
// target among its dependants.
func (c *catalog) sourceWait(o *object) time.Duration {
	wait := source.DefaultPatience
	for _, reader := range c.dependants(o) {
		if reader.Flow != nil {
			wait = min(wait, reader.tuning.budget.SourceWait)
		}
	}
	return wait
}

// write adds some records to a write, and commits it.
func (l *loader) write(ctx context.Context, o *object, records []*vector.Batch, w exec.Write) error {
	defer l.written.Flash()
	return l.engine.commit(ctx, o, adding, func(t table) (exec.Write, error) {
		if vector.CountRows(records) == 0 {
			return w, nil
		}
		upserts, err := t.upsert(vector.ConcatBatches(records))
		w.Changes = upserts.Changes
		return w, err
	})
}

func (o *object) rowsPerWrite() int {
	const most = 1 << 16
	if rate := o.Source.Options().MaxRate; rate > 0 {
		return int(min(most, rate/20+1))
	}
	return most
}

// keepToRate waits until max_rate allows more than some rows that were taken.
func (l *loader) keepToRate(ctx context.Context, o *object, taken time.Time, rows int) {
	rate := o.Source.Options().MaxRate
	if rate == 0 {
		return
	}
	if wait := time.Until(taken.Add(time.Duration(rows) * time.Second / time.Duration(rate))); wait > 0 {
		l.lag.NoteThrottled()
		park.For(ctx, wait)
	}
}
