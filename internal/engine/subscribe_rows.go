package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// changeRows shows a subscription as rows that start with + or -.
type changeRows struct {
	*Subscription
	pending Batches
}

func withOp(columns []planner.Column) []planner.Column {
	return append([]planner.Column{{Name: "op", Type: sql.Text.Type()}}, columns...)
}

func (r *changeRows) Next(ctx context.Context) (*vector.Batch, error) {
	for len(r.pending) == 0 {
		step, err := r.Subscription.Next(ctx)
		if err != nil {
			return nil, err
		}
		r.pending = step.marked()
	}
	return r.pending.Next(ctx)
}

// poll is Next, but returns nil rather than wait for a step.
func (r *changeRows) poll(ctx context.Context) (*vector.Batch, error) {
	for len(r.pending) == 0 && r.left != 0 {
		out, ok, err := r.flow.Outbox.Poll()
		if !ok {
			return nil, err
		}
		step, err := r.stepOf(out)
		if err != nil {
			return nil, err
		}
		r.pending = step.marked()
	}
	return r.pending.Next(ctx)
}

func (s Step) marked() Batches { return slices.Concat(marked("-", s.Deleted), marked("+", s.Inserted)) }

func marked(op string, batches Batches) Batches {
	text := vector.MakeBytes(1, len(op))
	text.Append([]byte(op))
	for i, b := range batches {
		ops := vector.OfBytes(sql.Text.Type(), text, nil).Repeat(b.Len)
		batches[i] = vector.NewBatch(append([]*vector.Vector{ops}, b.Columns...), b.Len)
	}
	return batches
}
