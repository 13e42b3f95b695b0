package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
)

// read sends a reply once it has taken the rows of all scans, and then those of each.
func (a *answering) read(ctx context.Context) error {
	objects, stores := make([]*object, len(a.Scans)), make([]*exec.Store, len(a.Scans))
	for i, scan := range a.Scans {
		o, err := a.objectOf(scan.Object)
		if err != nil {
			return err
		}
		objects[i], stores[i] = o, o.Store
	}
	if err := a.settleShare(ctx, objects); err != nil {
		return err
	}
	held, err := a.pipeline.Read(ctx, stores...)
	if err != nil {
		return err
	}
	for _, rows := range held {
		defer rows.Release()
	}
	err = a.send(reply{})
	for i := 0; i < len(held) && err == nil; i++ {
		err = a.sendRows(ctx, objects[i], held[i].Rows, a.Scans[i])
	}
	return err
}

// settleShare waits as a plain query does. Stages that send elsewhere count for their failures, but
// must not hold it up while their exchanges are full.
func (a *answering) settleShare(ctx context.Context, objects []*object) error {
	if err := a.settleNoting(ctx, exec.SkipPaused, a.notice, objects...); err != nil {
		return err
	}
	return a.failureOfStages(ctx, objects)
}

// failureOfStages returns that of the first stage on the way to some objects that has one.
func (a *answering) failureOfStages(ctx context.Context, objects []*object) error {
	stages := slices.DeleteFunc(a.catalog.withParts(objects...), func(o *object) bool { return o.sink == nil })
	if len(stages) == 0 {
		return nil
	}
	seen, err := a.pipeline.Inspect(ctx, exec.Glance, storedOf(stages)...)
	if err != nil {
		return err
	}
	for i, s := range seen.Objects {
		if s.Flow.Err != nil {
			return stages[i].placed.partOf.failed(s.Flow.Err)
		}
	}
	return nil
}

func (a *answering) sendRows(ctx context.Context, o *object, rows result.Rows, scan remoteScan) error {
	const replyBytes = 256 << 10
	wanted := result.Selection{KeyColumns: o.Key}
	if scan.Keys != nil {
		wanted.Key = vector.DecodeKeys(bytesOf(scan.Keys), vector.Pick(rows.Types, o.Key))
		rows.Warm(a.pipeline.SpareMemory())
	}
	for _, r := range scan.Ranges {
		own := vector.Range{Column: r.Column, Least: r.Least, Greatest: r.Greatest}
		if r.Only != nil {
			own.Only = vector.DecodeKeys(bytesOf([][]byte{r.Only}), rows.Types[r.Column:][:1])[0]
		}
		wanted.Ranges = append(wanted.Ranges, own)
	}
	var messages []byte
	for pull, codec := rows.Select(scan.Columns, wanted), repartition.NewCodec(vector.Pick(rows.Types, scan.Columns)); ctx.Err() == nil; {
		b, err := pull()
		if err != nil {
			return exec.StorageError(err)
		}
		if b != nil && b.Len > 0 {
			messages = codec.Append(messages, b)
		}
		if b == nil || len(messages) >= replyBytes {
			if err := a.send(reply{Rows: messages, Ends: b == nil}); err != nil || b == nil {
				return err
			}
			messages = messages[:0]
		}
	}
	return ctx.Err()
}
