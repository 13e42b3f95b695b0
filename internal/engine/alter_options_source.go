package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// reconfiguration is a change to the options of a stream or table that is checked, and yet to be made.
type reconfiguration struct {
	// object is its next version, and first the recipe of its CREATE.
	*object
	first    recipe
	settings exec.Settings
}

// alterSource changes the options of a stream or table, of which it is given a copy.
func (st *statement) alterSource(ctx context.Context, o *object, c optionChange, first recipe) error {
	r, err := st.prepareSource(ctx, o, c, newOptions(st.unplugged(o.Kind, c.all), c.pos), first)
	if err != nil {
		return err
	}
	if err := st.confirm(edit{added: o}); err != nil {
		r.abandon()
		return err
	}
	return st.reconfigure(ctx, r)
}

// prepareSource takes a copy of an object. It may unlock the catalog for a while.
func (st *statement) prepareSource(ctx context.Context, o *object, c optionChange, opts options, first recipe) (*reconfiguration, error) {
	if o.transient && c.touchesConnector() {
		return nil, sql.Unsupported(c.pos, "changing the connector's options of input that cannot be read again")
	}
	declared := *o.declared
	declared.Options = c.all
	o.declared, o.options = &declared, opts.source(o.Source != nil)
	o.options.Secret = o.uuid
	r := &reconfiguration{o, first, exec.Settings{Options: o.options, Retention: opts.retention(o), Connectors: map[*source.Source]connector.Source{}}}
	if o.Source == nil {
		if o.isUnplugged() {
			opts.Lookup("connector")
		}
		return r, opts.place(opts.Check())
	}
	for version := o; version != nil; version = version.earlier {
		r.settings.Connectors[version.Source] = nil
	}
	if r.settings.Aliases = o.Source.Aliases(); !c.touchesConnector() {
		return r, opts.place(opts.Err())
	}
	err := st.reconnect(ctx, r, opts)
	if err != nil {
		r.abandon()
	}
	return r, err
}

// reconnect gets a source for each version of the object, and checks the options.
func (st *statement) reconnect(ctx context.Context, r *reconfiguration, opts options) error {
	conn, _, err := st.connectorOf(opts)
	if err != nil {
		return err
	}
	src, err := st.verifiedSource(ctx, r.object, conn, opts)
	r.settings.Connectors[r.Source] = src
	r.first.recall(r.sourceNotes)
	for version := r.earlier; version != nil && err == nil; version = version.earlier {
		narrower := *version
		narrower.recall(r.sourceNotes)
		r.settings.Connectors[version.Source], err = st.newSource(&narrower, conn, opts)
	}
	if err != nil {
		return err
	}
	if err := opts.Check(); err != nil {
		return opts.place(err)
	}
	r.hidden = slices.Concat(opts.hidden, r.hidden).With() // a failure from before may still be shown
	if t, ok := src.(connector.Transient); src.Bounded() != r.bounded || ok && t.Transient() {
		return sql.Unsupported(opts.pos, "changing whether a source ends, or can be read again")
	}
	if source.IsLog(src) {
		return nil // its offsets mean nothing in a partition of another name
	}
	read, err := st.pipeline.PartitionsRead(ctx, r.Source)
	r.settings.Aliases = r.Source.AliasesUnder(ctx, src, read)
	return err
}

// reconfigure makes the change, or else abandons it.
func (st *statement) reconfigure(ctx context.Context, r *reconfiguration) error {
	if r.settings.Definition = r.first.encode(); st.front != nil {
		r.abandon()
		return st.redefine(ctx, r.object, r.settings.Definition)
	}
	_, err := r.loader.whileHalted(ctx, st.life, false, func() error {
		err := st.awaitInput(ctx, r.object, func(ctx context.Context) error { return st.pipeline.Reconfigure(ctx, r.stored(), r.settings) })
		if err != nil {
			r.abandon()
			return err
		}
		st.publishVersion(r.object)
		return nil
	})
	return err
}

func (r *reconfiguration) abandon() {
	for _, src := range r.settings.Connectors {
		discard(src)
	}
}
