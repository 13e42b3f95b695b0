package engine

import (
	"github.com/google/uuid"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

const defaultRetention = 7 * value.Day

// buildRelation makes a stream or a table.
func (st *statement) buildRelation(o *object, create *sql.CreateRelation) (err error) {
	if create.Likes != nil {
		if create, err = st.expandLikes(create); err != nil {
			return err
		}
		o.text = create.SQL()
	}
	if create, err = st.inferColumns(st.work, o, create); err != nil {
		return err
	}
	d, err := st.Define(create)
	if err != nil {
		return err
	}
	d.Relation = *st.newRelation(o, create.Name, d.Kind, d.Shape)
	opts := newOptions(st.unplugged(create.Kind, create.Options), create.Name.Pos)
	conn, connected, err := st.connectorOf(opts)
	if err != nil {
		return err
	}
	o.Relation, o.declared, o.definition, o.options = &d.Relation, create, d, opts.source(connected)
	if connected {
		err = st.connect(o, conn, opts)
	} else if !o.isUnplugged() {
		err = checkNoMetadata(create)
	}
	if err != nil {
		return err
	}
	retention := opts.retention(o)
	if err := opts.Check(); err != nil && !st.Rebuilding {
		return opts.place(err)
	}
	// What a later process could not read again goes through a log.
	if !connected || d.Kind == sql.TableObject || o.transient && st.pipeline.IsDurable() {
		if o.Store = exec.NewStore(o.ID, d, o.options, retention); connected && st.front == nil {
			o.loader = newLoader(st.Engine, o)
		}
	}
	return nil
}

// retention returns how long a stream or table keeps its rows, or 0 for no limit.
func (o options) retention(of *object) int64 {
	if of.Kind == sql.StreamObject && (of.Source == nil && !of.isUnplugged() || of.transient) {
		return o.duration("retention", defaultRetention, value.Millisecond)
	}
	if _, given := o.Lookup("retention"); given && of.Kind == sql.TableObject {
		o.Refuse("retention", "A table keeps its rows until they are deleted.")
	} else if given {
		o.Refuse("retention", "The rows of this stream are kept by its source, not here.")
	}
	return 0
}

func checkNoMetadata(create *sql.CreateRelation) error {
	for _, c := range create.Columns {
		if c.Metadata != "" {
			return sql.Errorf(sql.InvalidTableDefinition, "METADATA column %q needs a connector", c.Name.Name).At(c.Name.Pos)
		}
	}
	return nil
}

// connect gives a stream or a table its source.
func (st *statement) connect(o *object, conn connector.Connector, opts options) (err error) {
	var src connector.Source
	if st.Rebuilding {
		src, err = st.newSource(o, conn, opts)
	} else {
		o.uuid = uuid.NewString()
		src, err = st.verifiedSource(st.work, o, conn, opts)
	}
	if err != nil {
		return err
	}
	pipeline := st.pipeline
	if o.options.Secret, o.hidden = o.uuid, opts.hidden; st.config.task != nil {
		st.config.task.adapt(o)
	}
	o.Source = source.New(o.definition, o.options, src, st.now, func(r operator.Report, marks []source.Mark) {
		if o.transient {
			marks = nil // the next process counts other records from 0
		}
		pipeline.ReportRecords(o.Object, o.Name, r, marks)
	})
	if !st.Rebuilding {
		o.bounded, o.transient = src.Bounded(), o.Source.Transient()
	}
	o.Bounded = o.bounded
	return nil
}
