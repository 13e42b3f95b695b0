package streamsql

import (
	"cmp"
	"context"
	"iter"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// execScript runs statements up to the first error, and also returns the last that it ran.
func execScript(ctx context.Context, s *engine.Session, text string, args []any) (result Result, last sql.Statement, err error) {
	defer func() {
		if err != nil {
			s.Fail()
		}
	}()
	script, params, err := prepareScript(text, args)
	if err != nil {
		return result, nil, err
	}
	for parsed, err := range script {
		if err == nil {
			last, err = parsed.Statement, execOne(ctx, s, parsed, params, &result)
		}
		if err != nil {
			return result, last, err
		}
	}
	return result, last, nil
}

func execOne(ctx context.Context, s *engine.Session, parsed sql.Parsed, params []*vector.Vector, total *Result) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if q, ok := parsed.Statement.(*sql.Query); ok && q.EmitChanges {
		return endlessExec(q)
	}
	r, err := s.Execute(ctx, parsed, params)
	if err != nil {
		return err
	}
	if _, executes := parsed.Statement.(*sql.Execute); executes && r.Endless {
		r.Rows.Close()
		return endlessExec(parsed.Statement)
	}
	total.Notices = append(total.Notices, noticesOf(r)...)
	if total.RowsAffected += r.Affected; r.Rows == nil {
		return nil
	}
	return engine.Discard(ctx, r.Rows)
}

func noticesOf(r *engine.Result) (texts []string) {
	for _, notice := range r.Notices {
		texts = append(texts, notice.Message)
	}
	return texts
}

func endlessExec(s sql.Statement) error {
	return sql.Unsupported(s.Position(), "EMIT CHANGES in Exec").WithHint("Use Subscribe or Query.")
}

func queryIn(ctx context.Context, s *engine.Session, text string, args []any) (*Rows, error) {
	parsed, params, err := prepare(text, args)
	if err != nil {
		s.Fail()
		return nil, err
	}
	return queryOne(ctx, s, parsed, params)
}

func queryOne(ctx context.Context, s *engine.Session, parsed sql.Parsed, params []*vector.Vector) (*Rows, error) {
	r, err := s.Execute(ctx, parsed, params)
	if err != nil {
		return nil, err
	}
	if r.Rows == nil {
		r.Rows = &engine.Batches{}
	}
	rows := newRows(ctx, r.Columns, r.Rows, r.Zone)
	rows.notices = noticesOf(r)
	return rows, nil
}

// prepareScript returns a script's statements, and converts their arguments.
func prepareScript(text string, args []any) (iter.Seq2[sql.Parsed, error], []*vector.Vector, error) {
	if len(args) == 0 {
		return sql.Statements(text), nil, nil
	}
	// Arguments that no statement takes are a mistake, to be found before any runs.
	all, used, err := parseAll(text)
	if err != nil {
		return nil, nil, err
	}
	params, err := bind(args, used)
	return func(yield func(sql.Parsed, error) bool) {
		for len(all) > 0 && yield(all[0], nil) {
			all = all[1:]
		}
	}, params, err
}

// parseAll returns a script's statements, and how many arguments they take.
func parseAll(script string) (all []sql.Parsed, params int, _ error) {
	for parsed, err := range sql.Statements(script) {
		if err != nil {
			return nil, 0, err
		}
		all, params = append(all, parsed), max(params, parsed.Params)
	}
	return all, params, nil
}

// prepare parses exactly one statement and converts its arguments.
func prepare(text string, args []any) (sql.Parsed, []*vector.Vector, error) {
	all, used, err := parseAll(text)
	if err = cmp.Or(err, checkSingle(all)); err != nil {
		return sql.Parsed{}, nil, err
	}
	params, err := bind(args, used)
	return all[0], params, err
}

func checkSingle(script []sql.Parsed) error {
	switch len(script) {
	case 0:
		return sql.Errorf(sql.SyntaxError, "there is no statement")
	case 1:
		return nil
	}
	return sql.Errorf(sql.SyntaxError, "there is more than one statement").
		At(script[1].Statement.Position()).WithHint("Run the others with Exec.")
}

func bind(args []any, used int) ([]*vector.Vector, error) {
	if len(args) != used {
		return nil, sql.Errorf(sql.UndefinedParameter, "the SQL takes %d arguments, not %d", used, len(args))
	}
	params := make([]*vector.Vector, len(args))
	for i, arg := range args {
		var err error
		if params[i], err = vector.FromValue(arg); err != nil {
			return nil, sql.AsError(err, sql.DatatypeMismatch).Prefixed("parameter $%d: ", i+1)
		}
	}
	return params, nil
}
