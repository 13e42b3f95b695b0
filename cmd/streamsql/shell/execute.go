package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/cmd/streamsql/render"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/sql"
)

// request is a statement, and the two ends of a COPY in case it is one.
type request struct {
	text string
	in   producer
	// out is called only once the server has agreed, so that a mistake empties no file.
	out func() (io.WriteCloser, error)
}

// errStopped is the interrupt of a live table, which is how one is meant to end.
var errStopped = errors.New("stopped")

// execute runs a statement and prints its result.
func (s *shell) execute(ctx context.Context, r request) error {
	if err := s.reconnect(ctx); err != nil {
		return err
	}
	a, began := &answer{shell: s, request: r, ctx: ctx}, time.Now()
	err := exchange(ctx, s.conn, r.text, a)
	if err != nil && s.conn.IsClosed() {
		if err = s.lost(err); !s.interactive {
			err = cmp.Or(ctx.Err(), err)
		}
	}
	if err = a.finish(err); err == nil && s.timing {
		line := fmt.Sprintf("Time: %.3f ms", float64(time.Since(began))/float64(time.Millisecond))
		if s.confirm(line); !s.interactive {
			s.tell(line)
		}
	}
	return err
}

// output shows the rows of one result.
type output interface {
	row(cells [][]byte) error
	pause() error
	// end is told whether the result is complete.
	end(complete bool) error
}

// answer is the receiver that prints.
type answer struct {
	*shell
	request
	ctx context.Context
	// At most one of these is set.
	output output
	upload *upload

	tag string
}

func (a *answer) receive(message pgproto3.BackendMessage) error {
	switch m := message.(type) {
	case *pgproto3.RowDescription:
		a.output = a.outputFor(m.Fields)
	case *pgproto3.CopyOutResponse:
		to, err := a.out()
		if err != nil {
			return err
		}
		a.output = newDownload(to)
	case *pgproto3.CopyInResponse:
		a.upload = startUpload(a.ctx, a.conn, a.in, m.OverallFormat != 0)
	case *pgproto3.DataRow:
		return a.row(m.Values)
	case *pgproto3.CopyData:
		return a.row([][]byte{m.Data})
	case *pgproto3.CommandComplete:
		a.tag = string(m.CommandTag)
	case *pgproto3.NoticeResponse:
		text := render.Message(m.Severity, m.Message) + render.Remarks("DETAIL", m.Detail) + render.Remarks("HINT", m.Hint)
		if a.isLive() {
			fmt.Fprintln(a.Asides, text)
		} else {
			a.tell(text)
		}
	}
	return nil
}

func (a *answer) row(cells [][]byte) error {
	if a.output == nil {
		return errors.New("the server has sent a row that belongs to no result")
	}
	return a.output.row(cells)
}

func (a *answer) pause() error {
	if a.output == nil {
		return nil
	}
	return a.output.pause()
}

func (a *answer) isLive() bool {
	_, is := a.output.(*live)
	return is
}

// finish takes the outcome of the exchange, and returns that of the statement.
func (a *answer) finish(err error) error {
	if a.upload != nil {
		err = cmp.Or(a.upload.finish(a.interactive), err)
	}
	if a.output != nil {
		err = cmp.Or(err, a.output.end(err == nil))
	}
	if e, ok := errors.AsType[*sql.Error](err); ok && e.Code == sql.QueryCanceled && a.ctx.Err() != nil {
		if a.isLive() {
			return errStopped
		}
		return a.ctx.Err()
	}
	verb, _, _ := strings.Cut(a.tag, " ")
	switch verb {
	case "CREATE", "ALTER", "DROP", "SET", "RESET", "DISCARD", "COMMIT", "ROLLBACK":
		a.names.expire()
	}
	d, downloaded := a.output.(*download)
	changed := verb == "INSERT" || verb == "UPDATE" || verb == "DELETE"
	if err == nil && a.tag != "" && (a.output == nil || changed || downloaded && !d.toScreen()) {
		a.confirm(render.Printable(a.tag))
	}
	return err
}

func (a *answer) outputFor(fields []pgproto3.FieldDescription) output {
	columns, types := make([]render.Column, len(fields)), make([]sql.Type, len(fields))
	for i, f := range fields {
		types[i], _ = pgformat.TypeOf(f.DataTypeOID) // what is unknown is text
		columns[i] = render.Column{Name: string(f.Name), Number: types[i].Kind.IsNumber()}
	}
	layout := a.layout(columns)
	var changes *sql.Query
	endless := false
	if len(columns) > 0 && columns[0].Name == "op" {
		changes, endless = emitsChanges(a.text)
	}
	if changes != nil && len(columns) > 1 && a.interactive && canDraw(a.Out) && layout.Format == render.Table && !layout.Expanded {
		layout.Columns, layout.Multiline = columns[1:], false
		return startLive(a.Out, layout, orderingOf(changes, columns[1:], types[1:]), func() (int, int) { return windowSize(a.Out) })
	}
	p := a.newPrinted(layout, types)
	p.endless = endless
	return p
}

// emitsChanges returns a statement if it is a query with EMIT CHANGES, and tells whether it may stand for one.
func emitsChanges(statement string) (query *sql.Query, may bool) {
	for parsed, err := range sql.Statements(statement) {
		if q, ok := parsed.Statement.(*sql.Query); ok && err == nil {
			if !q.EmitChanges {
				return nil, false
			}
			return q, true
		}
	}
	return nil, true
}

func (s *shell) layout(columns []render.Column) render.Layout {
	l := render.Layout{Format: s.Format, Columns: columns, Null: s.null, Multiline: true, Expanded: s.expanded == expandAlways}
	if s.expanded == expandWide && IsTerminal(s.Out) {
		l.ExpandBeyond, _ = windowSize(s.Out)
	}
	return l
}

// printed is a result that is printed row after row.
type printed struct {
	printer *render.Printer
	json    *jsonCells
	// An endless result is flushed whenever it pauses, once it has begun.
	endless, begun bool
}

func (s *shell) newPrinted(l render.Layout, types []sql.Type) *printed {
	p := &printed{printer: render.NewPrinter(s.Out, l)}
	if l.Format == render.JSON {
		p.json = newJSONCells(types)
	}
	return p
}

func (p *printed) row(cells [][]byte) error {
	if p.begun = true; p.json != nil {
		cells = p.json.convert(cells)
	}
	return p.printer.Row(cells)
}

func (p *printed) pause() error {
	if p.endless && p.begun {
		return p.printer.Flush()
	}
	return nil
}

func (p *printed) end(complete bool) error {
	if complete {
		return p.printer.End()
	}
	return p.pause()
}
