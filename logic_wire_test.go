package streamsql

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/server"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// wireClient runs records through a server: in the simple protocol, or in the extended one
// with results in binary.
type wireClient struct {
	*pgconn.PgConn
	extended bool
}

func dialWire(t *testing.T, extended bool) wireClient {
	s := server.New(openTest(t, patient(engine.Config{})).engine, server.Config{})
	t.Cleanup(func() {
		if err := s.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	config, err := pgconn.ParseConfig("host=127.0.0.1 user=streamsql sslmode=disable")
	if err != nil {
		t.Fatal(err)
	}
	config.RuntimeParams = nil // those of the environment
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return s.DialLocal(ctx) }
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return wireClient{conn, extended}
}

func (c wireClient) exec(ctx context.Context, statements string) (err error) {
	if all, params, _ := parseAll(statements); c.extended && len(all) > 1 && params == 0 {
		// A record's statements go together: a Sync between them would start their sources.
		batch := &pgconn.Batch{}
		for _, parsed := range all {
			batch.ExecParams(parsed.Text, nil, nil, nil, nil)
		}
		_, err = c.ExecBatch(ctx, batch).ReadAll()
	} else {
		_, err = c.query(ctx, statements)
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return &Error{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint}
	}
	return err
}

// query returns the rows of the last statement.
func (c wireClient) query(ctx context.Context, statements string) (lines []string, err error) {
	if !c.extended {
		results, err := c.Exec(ctx, statements).ReadAll()
		if err != nil || len(results) == 0 {
			return nil, err
		}
		return c.lines(results[len(results)-1])
	}
	for parsed, parseErr := range sql.Statements(statements) {
		if parseErr != nil {
			parsed.Text = statements // the server is to find the mistake
		}
		if lines, err = c.queryBinary(ctx, parsed.Text); err != nil {
			break
		}
	}
	return lines, err
}

func (c wireClient) queryBinary(ctx context.Context, statement string) ([]string, error) {
	described, err := c.Prepare(ctx, "", statement, nil)
	if err != nil {
		return nil, err
	}
	if len(described.ParamOIDs) > 0 {
		// A record has no values to bind, and expects the error of a statement that is given none.
		_, err := c.Exec(ctx, statement).ReadAll()
		return nil, err
	}
	formats := make([]int16, len(described.Fields))
	for i, f := range described.Fields {
		// The text of these cannot be told from their binary form and OID alone.
		t, err := pgformat.TypeOf(f.DataTypeOID)
		if f.DataTypeOID != pgtype.RecordOID && f.DataTypeOID != pgtype.RecordArrayOID && err == nil && !strings.HasPrefix(t.String(), "reg") {
			formats[i] = pgformat.Binary
		}
	}
	result := c.ExecPrepared(ctx, "", nil, nil, formats).Read()
	if result.Err != nil && strings.Contains(result.Err.Error(), "the binary format for an array") {
		result = c.ExecPrepared(ctx, "", nil, nil, nil).Read() // PostgreSQL has no such array
	}
	if result.Err != nil {
		return nil, result.Err
	}
	return c.lines(result)
}

func (c wireClient) lines(r *pgconn.Result) (lines []string, err error) {
	for _, row := range r.Rows {
		words := make([]string, len(row))
		for i, data := range row {
			if f := r.FieldDescriptions[i]; data != nil && f.Format == pgformat.Binary {
				if data, err = c.binaryToText(f.DataTypeOID, data); err != nil {
					return nil, err
				}
			}
			if words[i] = string(data); data == nil {
				words[i] = "NULL"
			} else if len(data) == 0 {
				words[i] = "(empty)"
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines, nil
}

func (c wireClient) binaryToText(oid uint32, data []byte) ([]byte, error) {
	location, err := value.LoadZone(c.ParameterStatus("TimeZone"))
	if err != nil {
		return nil, err
	}
	t, err := pgformat.TypeOf(oid)
	if err != nil {
		return nil, err
	}
	// Arrays of any depth share an OID, and begin with their depth.
	for depth := uint32(1); t.Kind == sql.ArrayKind && depth < binary.BigEndian.Uint32(data); depth++ {
		t = sql.ArrayOf(t)
	}
	zone := value.NewZone(location)
	v, err := pgformat.Parameter(t, pgformat.Binary, data, zone)
	if err != nil {
		return nil, err
	}
	return v.AppendText([]byte{}, 0, zone), nil
}
