package exec

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/sql"
)

// isReplayed reports whether a flow has had all that it had before the restart, or cannot. Only
// then may it work in another way than it did.
func (f *Flow) isReplayed() bool {
	for _, in := range f.roots() {
		if r := in.reading; r != nil && r.isReplaying() {
			r.start()
		}
	}
	return f.pipeline.recovered == 0 || !f.isOwed(f.pipeline.recovered)
}

// Retune gives an object another definition, and its flow the Budget, Tuning and length of
// Retention of a configuration. With another Plan, that takes over the state.
func (p *Pipeline) Retune(ctx context.Context, o *Object, definition []byte, c FlowConfig) error {
	f := o.Flow
	var next *dataflow
	if c.Plan != nil {
		next = newDataflow(c.Plan, c.Tuning, state.NewSet(f.ID, statePart))
		next.state.BufferBytes = p.memory.queueBytes(next.state.BufferBytes)
		next.output.KeepsSelections = f.consolidates()
	}
	return p.amend(ctx, func() (bool, error) {
		if f.running || next != nil && !f.isReplayed() {
			return false, nil
		}
		if next != nil && f.hasState() {
			if !next.state.Fits(f.dataflow.state) {
				return false, sql.Errorf(sql.ObjectNotInPrerequisiteState, "its state would have to be kept in another way").
					WithHint("Use CREATE OR REPLACE VIEW, or drop it and create it again.")
			}
			// The state goes from one to the other as it does through a restart.
			f.successor, f.identity = &successor{dataflow: next}, c.Plan.Identity()
			p.checkpoints.wanted = p.checkpoints.begun + 1
			f.awaited = p.checkpoints.wanted
		}
		f.Budget, f.Tuning.StepRows = c.Budget, c.Tuning.StepRows
		p.mu.Lock()
		defer p.mu.Unlock()
		if o.Definition = definition; c.Retention.For > 0 {
			f.View.version = f.View.version.RetainedFor(c.Retention.For)
		}
		return true, nil
	})
}

// successor is the operators that are to take over a flow's state from the next checkpoint.
type successor struct {
	*dataflow
	// summary is nil until that is cut.
	summary []byte
}

// takeOver follows the commit of a checkpoint.
func (f *Flow) takeOver() {
	if s := f.successor; s != nil && s.summary != nil {
		s.seed, f.formerOperators = f.dataflow.seed, f.operators()
		f.dataflow, f.successor = s.dataflow, nil
		if err := s.state.Restore(s.summary, f.disk); err != nil {
			f.fail(Interruption(f.pipeline.halt(err)))
		}
	}
}

// Settings are what can be changed of a stream or table.
type Settings struct {
	Definition []byte
	Options    source.Options
	// Retention is 0 if the rows do not expire.
	Retention int64
	// Connectors has an entry for each version of the object's source: a new connector, or nil.
	Connectors map[*source.Source]connector.Source
	Aliases    source.Aliases
}

// Reconfigure gives a stream or table other settings. Readings go on where they are.
func (p *Pipeline) Reconfigure(ctx context.Context, o *Object, s Settings) error {
	return p.amend(ctx, func() (bool, error) {
		flows := p.flowsFrom(o)
		if slices.ContainsFunc(flows, func(f *Flow) bool { return !f.isReplayed() }) {
			return false, nil
		}
		for _, f := range flows {
			f.awaited = max(f.awaited, p.nextCheckpoint())
		}
		for version, c := range s.Connectors {
			version.Reconfigure(s.Options, c)
			version.SetAliases(s.Aliases)
		}
		for _, r := range p.readingsOf(o.Source) {
			if s.Options.FailOnError {
				r.split()
			}
		}
		for _, r := range p.readingsOf(o.Source) {
			if r.err == nil {
				r.reopen(r.bookmark())
			}
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if o.Definition = s.Definition; o.Store != nil {
			o.Store.reconfigure(s, p.readClock())
		}
		return true, nil
	})
}

// reconfigure needs the pipeline's mutex.
func (s *Store) reconfigure(to Settings, now int64) {
	if to.Retention > 0 {
		s.version = s.version.RetainedFor(to.Retention)
	}
	s.strict, s.idles = to.Options.FailOnError, s.definition.EventTime >= 0 && to.Options.IdleTimeout > 0
	if s.definition.EventTime >= 0 {
		s.tracker.SetIdleTimeout(to.Options.IdleTimeout)
		s.tracker.CaughtUp(0, now)
	}
}

// PartitionsRead returns those that any reading of a source has met.
func (p *Pipeline) PartitionsRead(ctx context.Context, s *source.Source) ([]source.PartitionStatus, error) {
	all := s.Partitions()
	err := p.do(ctx, func() bool {
		for _, r := range p.readingsOf(s) {
			if len(r.receipts) > 0 {
				r.start() // only a feed can tell what they name
			}
			if r.feed != nil {
				all = append(all, r.feed.Partitions()...)
			}
		}
		return true
	})
	return all, err
}
