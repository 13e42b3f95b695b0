// Package join runs joins.
//
// Rows are stored by the keys that the condition equates, and each key has one owner
// among the workers. There are three ways to use them:
//
//   - A symmetric join stores both sides. A change to one is matched with the other as
//     that is at the moment, and then stored, so changes add up to the same in any order.
//   - A lookup stores the right side. Left rows read it, and keep their order.
//   - An ASOF join stores both sides by time, and answers as the watermarks pass.
//
// Stored rows are encoded, which is what checkpoints need. So that most rows are spared that and
// the way to their owners, a symmetric join has a buffer before its stores, and a lookup a mirror.
//
// It is a stage of the engine, not a supported API.
package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Config is what a Join needs besides its plan.
type Config struct {
	operator.Output
	// State gets the containers of all that the join remembers.
	State *state.Set
	// Later has the joins that the output goes through. While one of them has a backlog,
	// this one does not work off its own, which would only add to that.
	Later []*Join
}

func (c Config) isHeldUp() bool {
	return slices.ContainsFunc(c.Later, (*Join).isBehind)
}

// Join is a running join.
type Join struct {
	method
	out operator.Output
	// progress has that of the inputs, of which some number have finished the step.
	progress [2]operator.Progress
	finished int
}

// method is one of the ways to join.
type method interface {
	push(w *operator.Worker, which planner.Side, b *vector.Batch)
	// finish follows the step's last push, and returns the output's progress.
	finish(s *operator.Step, p [2]operator.Progress) operator.Progress
	// isBehind reports whether there is a backlog to work off.
	isBehind() bool
}

// New returns the operator for a matching whose output has the given shape.
func New(m planner.Matching, shape planner.Shape, c Config) *Join {
	if m.Streams {
		return &Join{method: newLookup(m, shape, c), out: c.Output}
	}
	return &Join{method: newSymmetric(m, shape, c), out: c.Output}
}

// NewAsOf returns the operator for an ASOF join.
func NewAsOf(n *planner.AsOfJoin, c Config) *Join { return &Join{method: newAsOf(n, c), out: c.Output} }

// Input returns what takes one side's rows.
func (j *Join) Input(which planner.Side) operator.Operator { return port{j, which} }

type port struct {
	*Join
	which planner.Side
}

func (p port) Push(w *operator.Worker, b *vector.Batch) {
	p.out.Begin(w, b)
	p.push(w, p.which, b)
}

func (p port) Finish(s *operator.Step, progress operator.Progress) {
	p.progress[p.which] = progress
	if p.finished++; p.finished == len(p.progress) {
		p.finished = 0
		p.out.Next.Finish(s, p.finish(s, p.progress))
	}
}

// What one worker does in a step, in vectors of rows.
const (
	// outputVectors bounds the output, beyond a multiple of the input.
	outputVectors = 128
	inputMultiple = 2
	// backlogVectors is how much of a backlog it tries to work off.
	backlogVectors = 8
)

// budget returns how many pairs a worker may make of some input rows in one step.
func budget(w *operator.Worker, rows int) int { return outputVectors*w.VectorRows + inputMultiple*rows }

func backlogRows(s *operator.Step) int {
	return backlogVectors * len(s.Workers) * s.Workers[0].VectorRows
}
