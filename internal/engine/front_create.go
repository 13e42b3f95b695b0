package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// distribute settles how a new object is to lie in the cluster, and returns the topics that it needs.
func (st *statement) distribute(ctx context.Context, o *object, made sql.Statement) (topics []Topic, err error) {
	if o.hasConnector() {
		if o.placed.shares, err = st.sharesOf(ctx, o, made); err != nil {
			return nil, err
		}
	}
	d, err := st.place(o, made, st.front.Tasks())
	if d == nil || len(d.Exchanges) == 0 {
		return nil, err
	}
	switch pos := made.Position(); {
	case o.followsRejects():
		return nil, refuseInCluster(pos, "a query over streamsql.rejects that brings rows together", "Each task has its own rejects, and those of the query would come back to it.").
			WithHint("Write them to a Kafka topic as they are, and read that.")
	case o.sink != nil && !o.sink.Snapshot:
		return nil, refuseInCluster(pos, "snapshot = false on a sink whose rows cross an exchange", "There its first rows cannot be told from later ones.").
			WithHint("Create a view of the query, and a Kafka sink from that.")
	}
	for _, x := range d.Exchanges {
		topic := Topic{Name: st.front.NewTopic(o.Name, x.Number), Partitions: st.front.Tasks()}
		if x.To == planner.ToHome {
			topic.Partitions = 1
		}
		topics = append(topics, topic)
	}
	return topics, nil
}

func (st *statement) sharesOf(ctx context.Context, o *object, made sql.Statement) (shares int, err error) {
	_, written := partsOfCreate(made)
	opts := newOptions(written, made.Position())
	switch conn, _, _ := opts.connector(st.connectors); {
	case conn.Name == "file":
		return 0, refuseInCluster(opts.posOf("connector"), `connector "file"`, "A task may move to a node that has other files.").
			WithHint("Load the file with COPY, or go through Kafka.")
	case !st.front.Spreads(conn.Name):
		return 0, nil
	case o.Source == nil:
		return st.front.Tasks(), nil
	}
	err = st.callConnector(ctx, func(ctx context.Context) error {
		ends, err := o.Source.Ends(ctx)
		shares = min(max(1, len(ends)), st.front.Tasks())
		return opts.placeOutside(err)
	})
	return shares, err
}

// replaceInFront runs CREATE OR REPLACE VIEW as a DROP and a CREATE. The catalog must be locked.
func (st *statement) replaceInFront(ctx context.Context, create *sql.CreateView) error {
	old, err := st.lookup(create.Name, sql.ViewObject)
	if err != nil {
		return err
	}
	history, _ := newOptions(create.Options, 0).Lookup("history")
	if !strings.EqualFold(history, "discard") || len(st.catalog.dependants(old)) > 0 {
		return refuseInCluster(create.Name.Pos, "replacing a view while it runs", "Its tasks would have to stop at one and the same input.").
			WithHint("Drop what reads it, and add WITH (history = 'discard') to compute it anew.")
	}
	return st.add(ctx, create, old)
}

// ensureInFront is ensure while other nodes may run the same script. One of them may make an object
// after it was found missing.
func (st *statement) ensureInFront(ctx context.Context, s sql.Statement) (*Result, error) {
	if err := st.syncCatalog(ctx); err != nil {
		return nil, err
	}
	st.refresh()
	seen := st.committed
	r, err := st.ensure(ctx, s)
	// Of class 42 are the errors for a name that is taken, or missing.
	if e, ok := errors.AsType[*sql.Error](err); ok && e.Code[:2] == "42" && st.Engine.catalog.Load() != seen {
		return nil, errOvertaken
	}
	return r, err
}
