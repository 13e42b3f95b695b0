package server

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// extended answers a message of the extended protocol. With an error it returns the SQL to which
// that refers.
func (c *conn) extended(m pgproto3.FrontendMessage) (source string, _ error) {
	switch m := m.(type) {
	case *pgproto3.Parse:
		return m.Query, c.prepare(m)
	case *pgproto3.Bind:
		return "", c.bind(m)
	case *pgproto3.Describe:
		return "", c.describe(m)
	case *pgproto3.Close:
		return "", c.close(m)
	case *pgproto3.Execute:
		portal, err := c.session.Portal(m.Portal)
		if err != nil {
			return "", err
		}
		return portal.Source, c.execute(portal, max(0, int(int32(m.MaxRows))))
	}
	return "", violation("unexpected message")
}

func (c *conn) prepare(m *pgproto3.Parse) (err error) {
	if m.Name == "" {
		c.session.Forget("") // even if the new one fails
	}
	statements, err := c.parse(m.Query)
	if err != nil {
		return err
	}
	var parsed sql.Parsed
	if len(statements) > 1 {
		return sql.Errorf(sql.SyntaxError, "cannot insert multiple commands into a prepared statement")
	} else if len(statements) == 1 {
		parsed = statements[0]
	}
	declared := make([]sql.Type, len(m.ParameterOIDs))
	for i, oid := range m.ParameterOIDs {
		if declared[i], err = pgformat.TypeOf(oid); err != nil {
			return err
		}
	}
	ctx, done := c.attend(parsed.Text)
	p, err := c.session.Prepare(ctx, parsed, declared)
	if err = done(err); err != nil {
		return err
	}
	p.Source, p.OIDs = m.Query, slices.Clone(m.ParameterOIDs)
	for i, t := range declared {
		if t == (sql.Type{}) {
			p.OIDs[i] = 0
		}
	}
	if err := c.session.Keep(m.Name, p); err != nil {
		return err
	}
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(m *pgproto3.Bind) error {
	p, err := c.session.Kept(m.PreparedStatement)
	if err != nil {
		return err
	}
	if len(m.Parameters) != len(p.Params) {
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d", len(m.Parameters), m.PreparedStatement, len(p.Params))
	}
	if err := checkFormats(m.ParameterFormatCodes, len(p.Params), "parameters"); err != nil {
		return err
	}
	if err := checkFormats(m.ResultFormatCodes, len(p.Columns), "columns"); err != nil && p.Columns != nil {
		return err
	}
	params, zone := make([]*vector.Vector, len(p.Params)), c.rows.zoneOf(c.session.Zone())
	for i, data := range m.Parameters {
		if params[i], err = pgformat.Parameter(p.Params[i], formatOf(m.ParameterFormatCodes, i), data, zone); err != nil {
			return sql.AsError(err, sql.InvalidTextRepresentation).Prefixed("parameter $%d: ", i+1)
		}
	}
	portal, err := c.session.Bind(m.DestinationPortal, p, params)
	if err != nil {
		return err
	}
	portal.Formats = m.ResultFormatCodes
	c.send(&pgproto3.BindComplete{})
	return nil
}

// checkFormats checks the formats that a client has given for n values.
func checkFormats(formats []pgformat.Format, n int, values string) error {
	if len(formats) > 1 && len(formats) != n {
		return violation("bind message has %d formats for %d %s", len(formats), n, values)
	}
	for _, f := range formats {
		if f != pgformat.Text && f != pgformat.Binary {
			return sql.Errorf(sql.InvalidParameterValue, "unsupported format code: %d", f)
		}
	}
	return nil
}

func (c *conn) describe(m *pgproto3.Describe) (err error) {
	var portal *engine.Portal
	switch m.ObjectType {
	case 'P':
		portal, err = c.session.Portal(m.Name)
	case 'S':
		portal = &engine.Portal{}
		if portal.Prepared, err = c.session.Kept(m.Name); err == nil {
			c.describeParameters(portal.Prepared)
		}
	default:
		err = violation("invalid DESCRIBE message subtype %d", m.ObjectType)
	}
	if err != nil {
		return err
	}
	if portal.Columns == nil {
		c.send(&pgproto3.NoData{})
		return nil
	}
	return c.describeRows(portal.Columns, portal.Formats)
}

// describeParameters repeats the types that were declared, since several OIDs may stand for one type.
func (c *conn) describeParameters(p *engine.Prepared) {
	oids := make([]uint32, len(p.Params))
	copy(oids, p.OIDs)
	for i, t := range p.Params {
		if oids[i] == 0 {
			oids[i] = pgformat.Describe(t).OID
		}
	}
	c.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
}

func (c *conn) close(m *pgproto3.Close) error {
	switch m.ObjectType {
	case 'P':
		c.session.ClosePortal(m.Name)
	case 'S':
		c.session.Forget(m.Name)
	default:
		return violation("invalid CLOSE message subtype %d", m.ObjectType)
	}
	c.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) execute(portal *engine.Portal, limit int) error {
	if portal.Statement == nil {
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	if !c.grouped && !c.syncFollows() {
		c.group()
	}
	ctx, done := c.attend(portal.Text)
	return done(c.resume(ctx, portal, limit))
}

// resume sends a portal's next rows, and then its tag unless more may follow.
func (c *conn) resume(ctx context.Context, portal *engine.Portal, limit int) error {
	result, err := portal.Open(ctx)
	if err != nil {
		return err
	}
	c.sendNotices(&result.Notices)
	c.expendable.Store(result.Endless && !c.isPeer.Load())
	sent, more := int64(0), false
	copied, err := c.copy(ctx, result)
	switch {
	case copied || result.Rows == nil:
	case limit > 0:
		sent, more, err = c.sendSome(ctx, result, portal, limit)
	default:
		sent, err = c.sendAll(ctx, result, portal.Formats)
	}
	switch {
	case err != nil:
		return err
	case more:
		c.send(&pgproto3.PortalSuspended{})
	default:
		c.complete(result.Tag(sent))
	}
	return nil
}

// syncPatience is how long an Execute waits for the message after it, which a client may write
// apart. Only a client that asks for no answer, by neither Sync nor Flush, waits that long.
const syncPatience = 100 * time.Millisecond

// syncFollows reports whether the client's next Sync comes before any more work. A
// statement on its own needs no transaction, and so cannot conflict with another.
func (c *conn) syncFollows() bool {
	if c.in.Buffered() == 0 {
		c.readUntil(time.Now().Add(syncPatience))
		_, _ = c.in.Peek(1) // an error that lasts comes again
		c.readUntil(time.Time{})
	}
	for ahead, _ := c.in.Peek(c.in.Buffered()); len(ahead) > 0; {
		if kind := ahead[0]; kind != 'H' && kind != 'C' || len(ahead) < headerBytes {
			return kind == 'S'
		}
		ahead = ahead[min(uint64(len(ahead)), 1+uint64(binary.BigEndian.Uint32(ahead[1:]))):]
	}
	return false
}
