package streamsql

import (
	"cmp"
	"context"
	dbsql "database/sql"
	"database/sql/driver"
	"slices"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// sqlConn is a connection of database/sql. It treats a call as a server does a message.
type sqlConn struct {
	session *engine.Session
	// owned is nil unless it is to close the DB.
	owned *DB
}

func newSQLConn(db *DB) *sqlConn { return &sqlConn{session: db.engine.NewSession()} }

func (c *sqlConn) Close() error {
	if c.session.Close(); c.owned == nil {
		return nil
	}
	return c.owned.Close()
}

// IsValid keeps a connection with an open BEGIN out of the pool, where the writes of others
// would join its transaction.
func (c *sqlConn) IsValid() bool { return !c.session.InTransaction() }

func (c *sqlConn) Ping(ctx context.Context) error {
	_, err := c.ExecContext(ctx, "SELECT 1", nil)
	return err
}

// CheckNamedValue lets through all that [DB.Exec] takes.
func (*sqlConn) CheckNamedValue(arg *driver.NamedValue) error {
	if arg.Name != "" {
		return publicError(sql.Unsupported(0, "a named parameter").WithHint("Use $1, $2 and so on."))
	}
	return nil
}

// sync ends a call that had some outcome.
func (c *sqlConn) sync(ctx context.Context, err error) error {
	if err != nil {
		c.session.Fail()
	}
	return publicError(cmp.Or(err, c.session.Sync(ctx)))
}

func (c *sqlConn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.parse(text)
	if err != nil {
		return nil, c.sync(ctx, err)
	}
	return s.ExecContext(ctx, args)
}

func (c *sqlConn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.parse(text)
	if err != nil {
		return nil, c.sync(ctx, err)
	}
	return s.QueryContext(ctx, args)
}

func (c *sqlConn) Prepare(text string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), text)
}

func (c *sqlConn) PrepareContext(ctx context.Context, text string) (driver.Stmt, error) {
	s, err := c.parse(text)
	// Those of a script may need what the ones before them create.
	if err == nil && len(s.script) == 1 {
		_, err = c.session.Prepare(ctx, s.script[0], nil)
	}
	if err := c.sync(ctx, err); err != nil {
		return nil, err
	}
	return s, nil
}

func (c *sqlConn) parse(text string) (_ *sqlStmt, err error) {
	s := &sqlStmt{conn: c}
	s.script, s.params, err = parseAll(text)
	return s, err
}

var isolations = map[dbsql.IsolationLevel]sql.Isolation{
	dbsql.LevelDefault:         "",
	dbsql.LevelReadUncommitted: sql.ReadUncommitted,
	dbsql.LevelReadCommitted:   sql.ReadCommitted,
	dbsql.LevelRepeatableRead:  sql.RepeatableRead,
	dbsql.LevelSnapshot:        sql.RepeatableRead,
	dbsql.LevelSerializable:    sql.Serializable,
}

func (c *sqlConn) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

func (c *sqlConn) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	level := dbsql.IsolationLevel(o.Isolation)
	isolation, known := isolations[level]
	if !known {
		return nil, publicError(sql.Unsupported(0, "the isolation level "+level.String()))
	}
	begin := &sql.Begin{Modes: sql.TransactionModes{Isolation: isolation, ReadOnly: o.ReadOnly}}
	if _, err := c.session.Execute(ctx, sql.Parsed{Statement: begin}, nil); err != nil {
		return nil, publicError(err)
	}
	return sqlTx{c, ctx}, nil
}

type sqlTx struct {
	conn *sqlConn
	ctx  context.Context
}

func (tx sqlTx) Commit() error { return tx.conn.sync(tx.ctx, tx.conn.session.Commit(tx.ctx)) }

func (tx sqlTx) Rollback() error {
	tx.conn.session.Rollback()
	return nil
}

// sqlStmt is a parsed script.
type sqlStmt struct {
	conn   *sqlConn
	script []sql.Parsed
	params int
}

func (*sqlStmt) Close() error { return nil }

func (s *sqlStmt) NumInput() int { return s.params }

func (s *sqlStmt) bind(args []driver.NamedValue) ([]*vector.Vector, error) {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	return bind(values, s.params)
}

// placeBytes makes text of each []byte whose place is not for bytes, as drivers for PostgreSQL do.
// It is how json.Marshal and many a Valuer give text.
func (c *sqlConn) placeBytes(ctx context.Context, parsed sql.Parsed, params []*vector.Vector) ([]*vector.Vector, error) {
	isBytes := func(v *vector.Vector) bool { return v.Type.Kind == sql.Bytea }
	if !slices.ContainsFunc(params[:parsed.Params], isBytes) {
		return params, nil
	}
	declared := make([]sql.Type, len(params))
	for i, v := range params {
		if !isBytes(v) {
			declared[i] = v.Type
		}
	}
	p, err := c.session.Prepare(ctx, parsed, declared)
	if err != nil {
		return nil, err
	}
	params = slices.Clone(params)
	for i, v := range params[:parsed.Params] {
		if !isBytes(v) || p.Params[i].Kind == sql.Bytea {
			continue
		}
		var text any
		if !v.IsNull(0) {
			text = string(v.Value(0).([]byte))
		}
		if params[i], err = vector.FromValue(text); err != nil {
			return nil, sql.AsError(err, sql.DatatypeMismatch).Prefixed("parameter $%d: ", i+1)
		}
	}
	return params, nil
}

func (s *sqlStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	session := s.conn.session
	if len(s.script) > 1 {
		session.Group()
	}
	var total Result
	params, err := s.bind(args)
	for i := 0; err == nil && i < len(s.script); i++ {
		var own []*vector.Vector
		if own, err = s.conn.placeBytes(ctx, s.script[i], params); err == nil {
			err = execOne(ctx, session, s.script[i], own, &total)
		}
	}
	return driver.RowsAffected(total.RowsAffected), s.conn.sync(ctx, err)
}

func (s *sqlStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	params, err := s.bind(args)
	if err = cmp.Or(checkSingle(s.script), err); err == nil {
		params, err = s.conn.placeBytes(ctx, s.script[0], params)
	}
	if err != nil {
		return nil, s.conn.sync(ctx, err)
	}
	rows, err := queryOne(ctx, s.conn.session, s.script[0], params)
	if err = s.conn.sync(ctx, err); err == nil {
		return sqlRows{rows}, nil
	} else if rows != nil {
		rows.Close()
	}
	return nil, err
}

func (s *sqlStmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), numbered(args))
}

func (s *sqlStmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), numbered(args))
}

func numbered(values []driver.Value) []driver.NamedValue {
	args := make([]driver.NamedValue, len(values))
	for i, v := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: v}
	}
	return args
}
