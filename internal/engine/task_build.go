package engine

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// editsFor returns what adds the task's share of some entries to a catalog.
func (t *Task) editsFor(entries []Entry, c *catalog) (edits []edit, _ error) {
	for _, entry := range entries {
		st, made, o, err := t.engine.statementOf(entry, partID(entry.ID, 0), c)
		if err != nil {
			return nil, err
		}
		own, err := t.build(st, o, made, entry)
		if err != nil {
			return nil, o.cannotRestore(err)
		}
		for _, e := range own {
			e.added.latest.Store(e.added)
		}
		edits, c = append(edits, own...), c.after(own...)
	}
	return edits, nil
}

func (t *Task) build(st *statement, o *object, made sql.Statement, entry Entry) ([]edit, error) {
	o.Definition = nil
	switch s := made.(type) {
	case *sql.CreateUser:
		return nil, nil
	case *sql.CreateSecret:
		o.ID = entry.ID
		st.restoreSecret(o, s)
		return nil, nil
	case *sql.AddColumns:
		e, err := st.widenedAgain(s, o)
		if e.added == nil {
			return nil, err
		}
		return []edit{e}, nil
	case *sql.CreateSink:
		if t.Number != home {
			whole, err := uuid.Parse(o.uuid)
			if err != nil {
				return nil, wire.ErrMalformed
			}
			o.uuid = uuid.NewSHA1(whole, []byte(strconv.Itoa(t.Number))).String()
		}
	}
	if err := st.build(o, made); err != nil {
		return nil, err
	}
	d, err := st.place(o, made, t.Log.Tasks())
	if d == nil {
		return []edit{{added: o}}, err
	}
	if len(d.Exchanges) != len(entry.Topics) || len(d.Exchanges)+len(d.Stages) >= maxPart {
		return nil, sql.Errorf(sql.FeatureNotSupported, "it was cut at %d exchanges, and this build cuts it at %d", len(entry.Topics), len(d.Exchanges))
	}
	return t.buildStages(st, o, d, entry.Topics)
}

// buildStages makes a stream of each exchange that the task receives, and a sink of each stage that
// sends. The object itself gets the last stage.
func (t *Task) buildStages(st *statement, o *object, d *planner.Distribution, topics []Topic) (edits []edit, _ error) {
	exchanges := map[*planner.Exchange]*object{}
	strict := o.Flow.WouldBeStrict() // which no stage can tell by itself
	for i, x := range d.Exchanges {
		if x.To == planner.ToHome && t.Number != home {
			continue
		}
		part := newPart(o, 1+i, "exchange", x.Number, sql.StreamObject)
		var err error
		if part.Source, err = st.newRecordSource(part.Name, t.Topics.Source(topics[i].Name)); err != nil {
			return nil, err
		}
		part.definition, part.Shape = part.Source.Definition, part.Source.Shape
		x.ReadFrom(part.Relation)
		exchanges[x], edits = part, append(edits, edit{added: part})
	}
	st.catalog = st.catalog.after(edits...)
	for i, s := range d.Stages {
		if !s.Spread && t.Number != home {
			continue
		}
		part := newPart(o, 1+len(d.Exchanges)+i, "stage", i+1, sql.SinkObject)
		part.Shape, part.tuning, part.sink = s.Shape, o.tuning, t.newStageSink(st, o, s, topics)
		config := st.flowConfig(o.Name, s.Plan, o.tuning)
		config.ID, config.Outbox, config.Strict = part.ID, part.sink.Outbox, strict
		part.Flow, part.inputs = st.pipeline.NewFlow(config), st.catalog.inputsOf(s.Plan)
		for _, send := range s.Sends {
			if x := exchanges[send.Exchange]; x != nil {
				x.inputs = append(x.inputs, part)
			}
		}
		edits = append(edits, edit{added: part})
	}
	plan := d.Last.Plan
	if !d.Last.Spread && t.Number != home {
		if plan = d.Last.Idle(); o.sink != nil {
			return edits, nil
		}
	}
	config, share := o.Flow.FlowConfig, st.flowConfig(o.Name, plan, o.tuning)
	config.Plan, config.Origins, config.Strict = plan, share.Origins, strict
	o.Flow, o.inputs = st.pipeline.NewFlow(config), st.catalog.inputsOf(plan)
	o.Store = o.Flow.View
	return append(edits, edit{added: o}), nil
}

// newPart returns a part of a view or sink. It is in the schema that users cannot add to.
func newPart(of *object, part int, what string, number int, kind sql.ObjectKind) *object {
	o := newObject(&exec.Object{ID: partID(of.placed.entry, part)}, of.recipe)
	o.Relation = new(relationNamed(systemSchema, fmt.Sprintf("%s/%s %d", of.Name, what, number), kind))
	o.placed = placed{entry: of.placed.entry, partOf: of}
	return o
}

// withParts returns some objects, and all that is on the way to them in this task. That includes the
// stages whose rows go elsewhere.
func (c *catalog) withParts(objects ...*object) []*object {
	all := lineage(objects...)
	for n := 0; n < len(all); all = lineage(all...) {
		n = len(all)
		for _, part := range c.objects {
			if of := part.placed.partOf; of != nil && slices.ContainsFunc(all, of.is) && !slices.Contains(all, part) {
				all = append(all, part)
			}
		}
	}
	return all
}
