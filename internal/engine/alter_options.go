package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/internal/engine/sink"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// New options are written into the statement that made an object, so a restart finds them there.

// fixedOptions says, of those that cannot be changed, what they decide.
var fixedOptions = map[string]string{
	"connector":        "what its stored positions mean",
	"emit":             "what its answer is",
	"allowed_lateness": "what its answer is",
	"history":          "how it started",
	"snapshot":         "how it started",
	"key":              "what its records mean",
	"envelope":         "what its records mean",
	"pipeline":         "which views it can be read with",
}

// engineOptions are not a connector's.
var engineOptions = []string{
	"latency_target", "salting", "batch_rows", "state_ttl", "retention", "on_error", "max_rate", "idle_timeout", "max_future", "outbox_size",
}

// optionChange is what an ALTER does to the options of an object.
type optionChange struct {
	// all has the options after it. Only those that it sets have a position.
	all     []sql.Option
	changed []sql.Ident
	pos     sql.Pos
	// verified says that a sink's connector has tried them already.
	verified bool
}

func (c optionChange) touches(test func(name string) bool) bool {
	return slices.ContainsFunc(c.changed, func(name sql.Ident) bool { return test(name.Name) })
}

func (c optionChange) touchesConnector() bool {
	return c.touches(func(name string) bool { return !slices.Contains(engineOptions, name) })
}

func newOptionChange(before []sql.Option, s *sql.AlterOptions) optionChange {
	c := optionChange{pos: s.Pos}
	for _, o := range before {
		c.all = append(c.all, sql.Option{Name: sql.Ident{Name: o.Name.Name}, Value: o.Value, Secret: o.Secret})
	}
	find := func(name sql.Ident) int {
		return slices.IndexFunc(c.all, func(o sql.Option) bool { return o.Name.Name == name.Name })
	}
	for _, o := range s.Set {
		if i := find(o.Name); i < 0 {
			c.all, c.changed = append(c.all, o), append(c.changed, o.Name)
		} else if c.all[i].Value != o.Value || c.all[i].Secret != o.Secret {
			c.all[i], c.changed = o, append(c.changed, o.Name)
		}
	}
	for _, name := range s.Reset {
		if i := find(name); i >= 0 {
			c.all, c.changed = slices.Delete(c.all, i, i+1), append(c.changed, name)
		}
	}
	return c
}

func (st *statement) alterOptions(ctx context.Context, s *sql.AlterOptions) error {
	if err := st.checkStorable(s); err != nil {
		return err
	}
	return st.repair(ctx, s.Target, func(ctx context.Context, old *object) error {
		first, err := decodeRecipe(old.stored().Definition)
		if err != nil {
			return err
		}
		made, err := first.statement()
		if err != nil {
			return err
		}
		query, before := partsOfCreate(made)
		c := newOptionChange(before, s)
		for _, name := range s.Reset {
			if !slices.Contains(c.changed, name) {
				st.notice("option %q of %s is not set, skipping", name.Name, old)
			}
		}
		for _, name := range c.changed {
			if what, fixed := fixedOptions[name.Name]; fixed {
				return cannotAlter(old, name, "It decides "+what+".")
			}
		}
		if len(c.changed) == 0 {
			return nil
		}
		o := *old
		o.text, first.text = sql.WithOptions(o.text, c.all), sql.WithOptions(first.text, c.all)
		if query != nil {
			return st.retune(ctx, &o, made, c, first.encode())
		}
		return st.alterSource(ctx, &o, c, first)
	})
}

// partsOfCreate returns a statement's query, if it has one, and its options.
func partsOfCreate(s sql.Statement) (*sql.Query, []sql.Option) {
	switch s := s.(type) {
	case *sql.CreateView:
		return s.Query, s.Options
	case *sql.CreateSink:
		return s.Query, s.Options
	}
	return nil, s.(*sql.CreateRelation).Options
}

func cannotAlter(o *object, name sql.Ident, detail string) error {
	hint := "Drop it and create it again."
	if o.Kind == sql.ViewObject {
		hint = "Use CREATE OR REPLACE VIEW."
	}
	return sql.Errorf(sql.FeatureNotSupported, "option %q of %s cannot be changed in place", name.Name, o).At(name.Pos).
		WithDetail("%s", detail).WithHint("%s", hint)
}

// retune changes the options of a view or sink, of which it is given a copy.
func (st *statement) retune(ctx context.Context, o *object, made sql.Statement, c optionChange, definition []byte) error {
	opts, before := newOptions(st.unplugged(o.Kind, c.all), c.pos), o.tuning
	tuning, err := opts.query(st.config.NoSalting)
	if err != nil {
		return err
	}
	target, err := st.checkRest(o, opts, &tuning)
	if err != nil {
		return err
	}
	if o.sink != nil && c.touchesConnector() && !c.verified {
		if err := st.verifySink(ctx, target, opts); err != nil {
			return err
		}
		if err := st.confirm(edit{added: o}); err != nil {
			return err
		}
	}
	config := st.flowConfig(o.Name, o.Flow.Plan, tuning)
	config.Plan, config.Retention, o.tuning = nil, tuning.retention, tuning
	if tuning.Options != before.Options {
		query, _ := partsOfCreate(made)
		if o.replanned, err = st.replan(o, query); err != nil {
			return err
		}
		config.Plan = o.replanned
	}
	for _, name := range c.changed {
		if name.Name == "retention" && (before.retention.For == 0 || tuning.retention.For == 0) ||
			name.Name == "state_ttl" && o.replanned != nil && o.replanned.Traits() != o.Flow.Plan.Traits() {
			return cannotAlter(o, name, "Its length can be, but what is stored has another form with it than without.")
		}
	}
	if st.front != nil && config.Plan != nil && config.Plan.Identity() != o.Flow.Plan.Identity() {
		return refuseInCluster(c.pos, "changing state_ttl", "Tasks read their state only into the plan that wrote it.")
	} else if st.front != nil {
		return st.redefine(ctx, o, definition)
	}
	retune := func(ctx context.Context) error { return st.pipeline.Retune(ctx, o.Object, definition, config) }
	if config.Plan != nil {
		err = st.awaitInput(ctx, o, retune)
	} else {
		err = retune(ctx)
	}
	if err != nil {
		return sql.AsError(err, sql.IOError).Prefixed("cannot alter %s: ", o)
	}
	if st.publishVersion(o); o.sink == nil {
		return nil
	}
	if o.sink.Outbox.SetPolicy(target.Policy); c.touchesConnector() || tuning.budget != before.budget && !o.sink.Outbox.IsAbandoned() {
		if err := o.sink.Retarget(st.life, o.Flow, target); err != nil {
			st.noticeQuoting("%s: %v", o, err)
		}
	}
	return nil
}

// checkRest reads the options that only a view or only a sink has, and returns a sink's target.
func (st *statement) checkRest(o *object, opts options, tuning *queryOptions) (*sink.Target, error) {
	if o.sink == nil {
		return nil, opts.view(o.Flow.Plan, tuning)
	}
	conn, err := st.sinkConnector(opts)
	if err != nil {
		return nil, err
	}
	opts.Bool("snapshot", true)
	return st.newSink(o, conn, opts, tuning.budget)
}

// replan plans a query with the object's options, on all else as it was when that was made.
func (st *statement) replan(o *object, q *sql.Query) (*planner.Plan, error) {
	then, err := st.asWhenMade(o)
	if err != nil {
		return nil, err
	}
	return then.Continuous(q, o.tuning.Options)
}
