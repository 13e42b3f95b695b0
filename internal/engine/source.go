package engine

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// sourceConfig describes a stream or table to its connector, but for the columns.
func (st *statement) sourceConfig(o *object, name string, kind sql.ObjectKind, opts options) connector.SourceConfig {
	config := connector.SourceConfig{
		Name: name, ID: o.uuid, Durable: st.isDurable(), Table: kind == sql.TableObject, Memo: o.memo, Metadata: map[int]string{},
		TimeZone: o.zone, Created: time.UnixMicro(o.now), Clock: st.config.Clock, Options: opts.Options, Inferred: o.inferred,
	}
	if !st.Rebuilding {
		// A source may be made twice.
		config.Notice = func(text string) {
			if text = opts.hidden.Text(text); !slices.ContainsFunc(st.notices, func(n Notice) bool { return n.Message == text }) {
				st.noticeQuoting("%s", text)
			}
		}
	}
	return config
}

// suppliedKey returns the supplied columns that make up the primary key, or from which it is computed.
func suppliedKey(d *planner.Definition) (key []int) {
	for _, column := range d.Key {
		for i, supplied := range d.Supplied() {
			computed := d.Rules[column].Computed
			isRead := computed != nil && computed.Reads(func(read int) bool { return read == supplied })
			if (supplied == column || isRead) && !slices.Contains(key, i) {
				key = append(key, i)
			}
		}
	}
	return key
}

// bareSource asks a connector for the source of an object's columns. Its errors may have secrets.
func (st *statement) bareSource(o *object, conn connector.Connector, opts options) (connector.Source, error) {
	if conn.NewSource == nil {
		return nil, sql.Errorf(sql.WrongObjectType, "connector %q cannot be read from", conn.Name).At(opts.posOf("connector"))
	}
	if err := opts.reveal(st.secrets.seenBy(st)); err != nil {
		return nil, err
	}
	if t := st.config.task; t != nil {
		conn = t.confine(o, conn)
	}
	config := st.sourceConfig(o, o.Name, o.Kind, opts)
	var columns []planner.Column
	for i, column := range o.definition.Supplied() {
		if columns = append(columns, o.Columns[column]); o.definition.Rules[column].Metadata != "" {
			config.Metadata[i] = o.definition.Rules[column].Metadata
			if err := opts.checkMetadata(o.Columns[column].Name, config.Metadata[i]); err != nil && !st.Rebuilding {
				return nil, err
			}
		}
	}
	config.Schema, config.Key = Schema(columns), suppliedKey(o.definition)
	unread := *opts.Options
	src, err := conn.NewSource(config)
	if err != nil && st.Rebuilding {
		return &absentSource{bounded: o.bounded, make: func() (connector.Source, error) {
			config.Options = new(unread) // those that were read remember their fault
			return conn.NewSource(config)
		}}, nil
	}
	return src, opts.place(err)
}

// newSource returns a source that has not been verified.
func (st *statement) newSource(o *object, conn connector.Connector, opts options) (connector.Source, error) {
	src, err := st.bareSource(o, conn, opts)
	if err != nil {
		return nil, err
	}
	return opts.hidden.Source(src), nil
}

// verifiedSource is newSource for CREATE and ALTER. It may unlock the catalog for a while, and it updates the object's notes.
func (st *statement) verifiedSource(ctx context.Context, o *object, conn connector.Connector, opts options) (connector.Source, error) {
	src, err := st.bareSource(o, conn, opts)
	if err != nil {
		return nil, err
	}
	if source.IsTransactional(src) && (len(o.definition.Key) == 0 || !source.IsLog(src)) {
		discard(src)
		return nil, sql.Errorf(sql.InvalidTableDefinition, "connector %q has transactions, which need a log and a table with a primary key", conn.Name)
	}
	given := o.memo
	if verifier, ok := src.(connector.Verifier); ok {
		err = st.askOutside(ctx, opts, func(ctx context.Context) (err error) {
			o.memo, err = verifier.Verify(ctx)
			return err
		})
	}
	if err == nil && o.memo != given {
		discard(src)
		o.revision++
		if src, err = st.bareSource(o, conn, opts); err != nil { // as a restart will make it
			return nil, err
		}
	}
	if log, ok := src.(connector.Log); ok && err == nil && o.Kind == sql.TableObject && o.Source == nil {
		err = st.askOutside(ctx, opts, func(ctx context.Context) (err error) {
			o.firstLoad, err = log.Ends(ctx)
			for partition := range o.firstLoad {
				if source.IsTransactional(src) {
					o.firstLoad[partition] = 1 // any offset, also in a database that takes this one's place
				}
			}
			return err
		})
	}
	if err != nil {
		discard(src)
		return nil, err
	}
	return opts.hidden.Source(src), nil
}

// askOutside has a connector ask its outside system, unless the options are wrong on their face.
func (st *statement) askOutside(ctx context.Context, opts options, call func(context.Context) error) error {
	opts.readOwn()
	if err := opts.Check(); err != nil {
		return opts.place(err)
	}
	return st.whileUnlocked(ctx, func(ctx context.Context) error { return opts.placeOutside(call(ctx)) })
}

// readOwn has the options that the engine gives any source count as known.
func (o options) readOwn() {
	o.source(true)
	o.Lookup("retention")
}

// placeOutside is place for an error that came of asking an outside system.
func (o options) placeOutside(err error) error {
	if _, hasCode := errors.AsType[*sql.Error](err); err != nil && !hasCode {
		err = sql.AsError(err, sql.IOError)
	}
	return o.place(err)
}

// discard closes a source, or nil, that has not been read. Nothing is lost if that fails.
func discard(src connector.Source) {
	if closer, ok := src.(io.Closer); ok {
		_ = closer.Close()
	}
}

// connectorOf returns the connector that some options name, if they name one.
func (st *statement) connectorOf(opts options) (connector.Connector, bool, error) {
	conn, given, err := opts.connector(st.connectors)
	if st.config.Sandbox {
		return connector.Connector{}, false, nil
	}
	if name, _ := opts.Lookup("connector"); err != nil && st.Rebuilding {
		return absentConnector(name), true, nil
	}
	return conn, given, err
}
