package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/engine/redact"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// options is a WITH clause.
type options struct {
	*connector.Options
	written []sql.Option
	// pos is where to blame an option that is missing.
	pos sql.Pos
	// subscribes marks those of a subscription, which has none.
	subscribes bool
	*optionSecrets
}

func subscriptionOptions(pos sql.Pos) options {
	o := newOptions(nil, pos)
	o.subscribes = true
	return o
}

func newOptions(written []sql.Option, pos sql.Pos) options {
	c := &optionSecrets{values: map[string]string{}}
	opts := options{Options: connector.NewOptions(c.values), written: written, pos: pos, optionSecrets: c}
	for _, o := range written {
		c.values[o.Name.Name], c.hidden = o.Value, c.hidden.With(o.Credentials()...)
		if o.Secret == "" {
			continue
		}
		// The engine's own options show in plans and system tables.
		_, fixed := fixedOptions[o.Name.Name]
		if c.values[o.Name.Name] = sql.Mask; fixed || slices.Contains(engineOptions, o.Name.Name) {
			opts.Refuse(o.Name.Name, "Only a connector's own options can be secrets.")
		} else {
			c.named = append(c.named, o)
		}
	}
	return opts
}

// optionSecrets is the secret part of some options.
type optionSecrets struct {
	// values is what the connector reads. The options that have named a secret get theirs from reveal.
	values   map[string]string
	named    []sql.Option
	hidden   redact.Redactor
	revealed bool
}

// reveal fills in the values of secrets, for a connector. The first call settles them.
func (o options) reveal(secrets secretSet) error {
	if o.revealed {
		return nil
	}
	for _, option := range o.named {
		s, exists := secrets[option.Secret]
		if !exists {
			return secrets.undefined(option.Secret, o.posOf(option.Name.Name))
		}
		option.Value = s.value
		o.values[option.Name.Name], o.hidden = s.value, o.hidden.With(append(option.Credentials(), s.value)...)
	}
	o.revealed = true
	return nil
}

// checkMetadata refuses a column that would repeat a secret, as a file's path does its option.
func (o options) checkMetadata(column, key string) error {
	if !slices.ContainsFunc(o.named, func(secret sql.Option) bool { return secret.Name.Name == key }) {
		return nil
	}
	return sql.Errorf(sql.InvalidTableDefinition, "METADATA column %q would show the secret option %q", column, key).At(o.posOf(key)).
		WithHint("Leave out the column, or write out the option.")
}

func (o options) posOf(name string) sql.Pos {
	if i := slices.IndexFunc(o.written, func(w sql.Option) bool { return w.Name.Name == name }); i >= 0 {
		return o.written[i].Name.Pos
	}
	return o.pos
}

// place gives an error the position of the option that it is about, and takes any
// secret out of it. It passes nil through.
func (o options) place(err error) error {
	if err == nil {
		return nil
	}
	pos := o.pos
	if bad := (*connector.OptionError)(nil); errors.As(err, &bad) {
		pos = o.posOf(bad.Name)
	}
	return sql.ErrorAt(o.hidden.Error(sql.AsError(err, sql.InvalidParameterValue)), pos)
}

// duration reads '100ms' or '5 minutes' as microseconds.
func (o options) duration(name string, fallback, least int64) int64 {
	text, given := o.Lookup(name)
	if !given {
		return fallback
	}
	micros, ok := value.ParseDuration(text)
	if !ok {
		o.Refuse(name, "It must be a length of time with a unit, such as '100ms' or '5 minutes', not in months or years.")
	} else if micros < least {
		o.Refuse(name, "It must be at least "+planner.FormatDuration(least)+".")
	}
	return micros
}

// connector returns the connector that the options name, if they name one.
func (o options) connector(all map[string]connector.Connector) (connector.Connector, bool, error) {
	name, given := o.Lookup("connector")
	c, known := all[strings.ToLower(name)]
	if exact, ok := all[name]; ok {
		c, known = exact, true
	}
	if given && !known {
		names := slices.Sorted(maps.Keys(all))
		return c, false, sql.Errorf(sql.UndefinedObject, "connector %q does not exist", o.hidden.Text(name)).At(o.posOf("connector")).
			WithDetail("The connectors are %s.", strings.Join(names, ", ")).Suggest(name, names)
	}
	return c, given, nil
}

func (o options) source(connected bool) source.Options {
	s := source.Options{
		FailOnError: o.OneOf("on_error", "reject", "reject", "fail") == "fail",
		IdleTimeout: o.duration("idle_timeout", 0, value.Millisecond),
		MaxFuture:   o.duration("max_future", 10*value.Minute, 0),
	}
	if connected {
		s.MaxRate = int64(o.Int("max_rate", 0, 1, 1<<30))
	}
	return s
}

// queryOptions are the options of a view or a sink.
type queryOptions struct {
	planner.Options
	budget    planner.Budget
	batchRows int
	pipeline  string
	// retention is for a view.
	retention result.Retention
	// history says what is to become of the answer of a view that it replaces.
	history string
}

const defaultPipeline = "default"

// lane returns what exec calls the pipeline.
func (q queryOptions) lane() string {
	if q.pipeline == defaultPipeline {
		return ""
	}
	return q.pipeline
}

func (o options) query(noSalting bool) (queryOptions, error) {
	salting := "auto"
	if noSalting {
		salting = "off"
	}
	target := o.duration("latency_target", 100*value.Millisecond, value.Millisecond)
	q := queryOptions{
		Options: planner.Options{
			EmitUpdates: o.OneOf("emit", "final", "final", "updates") == "updates",
			Lateness:    o.duration("allowed_lateness", 0, 0),
			StateTTL:    o.duration("state_ttl", 0, value.Millisecond),
			NoSalting:   o.OneOf("salting", salting, "auto", "off") == "off",
		},
		budget:    planner.NewBudget(time.Duration(target) * time.Microsecond),
		batchRows: o.Int("batch_rows", 0, 1, 1<<30),
	}
	if q.pipeline = o.String("pipeline", defaultPipeline); q.pipeline == "" {
		o.Refuse("pipeline", "It must be a name.")
	}
	return q, o.place(o.Err())
}

// view reads the options that only a view has, and checks all.
func (o options) view(plan *planner.Plan, q *queryOptions) error {
	q.retention, q.history = o.viewRetention(plan), o.OneOf("history", "", "keep", "discard")
	return o.place(o.Check())
}

// viewRetention returns how long a view keeps its rows, by the first of its columns of
// the best kind of time.
func (o options) viewRetention(plan *planner.Plan) result.Retention {
	length := o.duration("retention", 0, value.Millisecond)
	if length == 0 {
		return result.Retention{}
	}
	for _, kind := range []planner.TimeKind{planner.WindowEnd, planner.EventTime, planner.WindowStart} {
		if column := slices.IndexFunc(plan.Columns, func(c planner.Column) bool { return c.Time.Kind == kind }); column >= 0 {
			return result.Retention{For: length, Column: column}
		}
	}
	o.Refuse("retention", "No column of the view has a watermark. Select window_end or, without GROUP BY, the event time.")
	return result.Retention{}
}

func namesConnector(written []sql.Option) bool {
	return slices.ContainsFunc(written, func(o sql.Option) bool { return o.Name.Name == "connector" })
}
