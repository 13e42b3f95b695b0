package planner

import (
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// windowFunction is the signature of a window function. Parameters after the
// required ones are optional.
type windowFunction struct {
	kind     window.Kind
	params   []string
	required int
}

var windowFunctions = map[string]windowFunction{
	"tumble":   {window.Tumble, []string{"data", "timecol", "size", "offset", "time_zone"}, 3},
	"hop":      {window.Hop, []string{"data", "timecol", "slide", "size", "offset", "time_zone"}, 4},
	"cumulate": {window.Cumulate, []string{"data", "timecol", "step", "size", "offset", "time_zone"}, 4},
	"session":  {window.Session, []string{"data", "timecol", "gap"}, 3},
}

// maxOverlap bounds how many windows can hold one row.
const maxOverlap = 1_000_000

func (b *binder) window(call *sql.TableFunction) (Node, *scope, error) {
	f := windowFunctions[call.Name]
	if call.Ordinality {
		return nil, nil, sql.Unsupported(call.Pos, "WITH ORDINALITY")
	}
	args, err := f.arguments(call)
	if err != nil {
		return nil, nil, err
	}
	input, s, err := b.windowInput(args["data"])
	if err != nil {
		return nil, nil, err
	}
	w := &Window{Input: input, Windowing: &Windowing{Pos: call.Pos, Lateness: b.options.Lateness}}
	if w.Spec, err = b.windowSpec(f.kind, args); err != nil {
		return nil, nil, err
	}
	if err := s.windowTime(w, args["timecol"]); err != nil {
		return nil, nil, err
	}
	if w.partitionBy, err = s.in("PARTITION BY").exprs(call.PartitionBy); err != nil {
		return nil, nil, err
	}
	table := ""
	for i := range s.columns {
		c := &s.columns[i]
		if table = c.table; c.Name == "window_start" || c.Name == "window_end" {
			c.hidden, c.table = true, ""
		}
	}
	return w, s.add(table, w.Shape().Columns[len(s.columns):], false), nil
}

// arguments matches a call's arguments to the function's parameters.
func (f windowFunction) arguments(call *sql.TableFunction) (map[string]sql.Expr, error) {
	usage := sql.Errorf(sql.UndefinedFunction, "wrong arguments to %s", f.kind).At(call.Pos).
		WithHint("Write %s(relation, time_column, %s).", f.kind, list(f.params[2:f.required]))
	args := map[string]sql.Expr{}
	for i, arg := range call.Args {
		var name string
		if named, ok := arg.(*sql.NamedArg); ok {
			if name, arg = named.Name, named.Value; !slices.Contains(f.params, name) {
				return nil, sql.Errorf(sql.UndefinedFunction, "%s has no argument %q", f.kind, name).At(named.Pos).
					Suggest(name, f.params)
			}
		} else if i < len(f.params) {
			name = f.params[i]
		}
		if name == "" || args[name] != nil {
			return nil, usage
		}
		args[name] = arg
	}
	for _, name := range f.params[:f.required] {
		if args[name] == nil {
			return nil, usage
		}
	}
	return args, nil
}

func (b *binder) windowInput(data sql.Expr) (Node, *scope, error) {
	switch data := data.(type) {
	case *sql.ColumnRef:
		last := len(data.Parts) - 1
		return b.from(&sql.Table{Name: sql.Name{Pos: data.Pos, Schema: tableOf(data.Parts[:last]), Name: data.Parts[last]}})
	case *sql.Subquery:
		return b.from(&sql.Derived{Pos: data.Pos, Query: data.Query})
	case *sql.Literal:
		if data.Kind == sql.StringLiteral {
			return b.from((&sql.File{Pos: data.Pos, Path: data.Text}).Table())
		}
	}
	return nil, nil, sql.Errorf(sql.SyntaxError, "a window function's first argument must be a relation or a subquery").
		At(data.Position())
}

func (b *binder) windowSpec(kind window.Kind, args map[string]sql.Expr) (window.Spec, error) {
	spec := window.Spec{Kind: kind}
	for _, length := range []struct {
		name string
		to   *int64
	}{{"slide", &spec.Slide}, {"step", &spec.Slide}, {"size", &spec.Size}, {"gap", &spec.Size}, {"offset", &spec.Offset}} {
		arg := args[length.name]
		if arg == nil {
			continue
		}
		var err error
		if *length.to, err = b.duration(arg, "the window's "+length.name); err != nil {
			return spec, err
		}
		if *length.to <= 0 && length.name != "offset" {
			return spec, sql.Errorf(sql.InvalidParameterValue, "the %s of %s must be greater than zero", length.name, kind).
				At(arg.Position())
		}
	}
	if spec.Slide == 0 {
		spec.Slide = spec.Size
	}
	if b.isDry() && len(b.Params) > 0 {
		spec.Slide = spec.Size // stand-ins need not suit each other
	}
	switch {
	case kind == window.Cumulate && spec.Size%spec.Slide != 0:
		return spec, sql.Errorf(sql.InvalidParameterValue, "the size of CUMULATE must be a multiple of its step").
			At(args["size"].Position()).WithHint("The step comes first, then the size.")
	case spec.Size/spec.Slide > maxOverlap:
		return spec, sql.Errorf(sql.ProgramLimitExceeded, "each row would be in more than %d windows", maxOverlap).
			At(args["size"].Position())
	case args["time_zone"] == nil:
		return spec, nil
	}
	zone, err := b.zone(args["time_zone"])
	if err != nil {
		return spec, sql.ErrorAt(err, args["time_zone"].Position())
	}
	return spec.In(zone), nil
}

func (b *binder) zone(e sql.Expr) (*time.Location, error) {
	v, err := b.constant(e, sql.Text.Type(), "time_zone")
	if err != nil {
		return nil, err
	}
	if v.IsNull(0) && b.isDry() {
		return time.UTC, nil
	} else if v.IsNull(0) {
		return nil, sql.Errorf(sql.InvalidParameterValue, "time_zone must not be null")
	}
	name := string(v.AppendText(nil, 0, nil))
	if strings.ContainsAny(name, "+-0123456789") && !strings.Contains(name, "/") {
		return nil, sql.Errorf(sql.InvalidParameterValue, "time zone %q is ambiguous", name).
			WithDetail("PostgreSQL counts such an offset to the west, and ISO 8601 to the east.").
			WithHint("Name the zone, as in 'Asia/Kolkata', or move the windows with offset => INTERVAL '...'.")
	}
	return value.LoadZone(name)
}

func (b *binder) duration(e sql.Expr, what string) (int64, error) {
	v, err := b.constant(e, sql.Interval.Type(), what)
	if err != nil {
		return 0, err
	}
	if v.IsNull(0) {
		return 0, sql.Errorf(sql.InvalidParameterValue, "%s must not be null", what).At(e.Position())
	}
	micros, err := v.Intervals()[0].Duration()
	return micros, sql.ErrorAt(err, e.Position())
}

// windowTime binds the time by which w cuts its input.
func (s *scope) windowTime(w *Window, arg sql.Expr) error {
	in, pos := w.Input.Shape(), arg.Position()
	if w.Kind == window.Session && !in.AppendOnly {
		return sql.Unsupported(w.Pos, "SESSION over rows that can change")
	}
	advance := Time{Kind: ProcessingTime}
	if call, ok := arg.(*sql.Call); ok && call.Name == "proctime" && len(call.Args) == 0 {
		w.Time = Clock
	} else {
		e, err := s.in("a window function").expr(arg)
		if err != nil {
			return err
		}
		if e.Op != expr.OpColumn || !e.Type.Kind.IsTimestamp() {
			return sql.Errorf(sql.DatatypeMismatch, "the time of %s must be a timestamp column or proctime()", w.Kind).At(pos).
				WithHint("A computed column can turn another value into a timestamp, and can carry the watermark.")
		}
		w.Time, advance = e.Column, in.timeOf(e)
	}
	switch {
	case !s.continuous:
	case advance.Kind == ProcessingTime && !in.AppendOnly:
		return sql.Unsupported(pos, "processing time over rows that can change")
	case advance.Kind == ProcessingTime:
		w.Time, w.Lateness = Clock, 0
	case advance.Kind == NoTime && !in.Bounded:
		name := sql.QuoteIdent(in.Columns[w.Time].Name)
		return sql.Errorf(sql.InvalidObjectDefinition, "column %s has no watermark, so its windows would never close", name).At(pos).
			WithHint("Use a stream's column that has WATERMARK FOR in its declaration, a window's bound, or proctime().")
	}
	return nil
}
