//go:build integration && linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// overwhelmed is a server that is given too much.
type overwhelmed struct {
	*serverProcess
	t                    *testing.T
	address, http, files string
}

// excesses are the ways beyond a limit that are not SQL. Each returns what the server has answered.
var excesses = map[string]func(context.Context, overwhelmed) string{
	"A message before login": func(_ context.Context, s overwhelmed) string {
		conn := must(net.Dial("tcp", s.address))
		defer conn.Close()
		must(conn.Write([]byte("\x40\x00\x00\x00\x00\x03\x00\x00")))
		answer, _ := io.ReadAll(conn) // it may be reset after the answer
		return string(answer)
	},
	"A message, with all its parameters": func(ctx context.Context, s overwhelmed) string {
		conn := s.connect(ctx)
		defer conn.Close(ctx)
		must(conn.Conn().Write(binary.BigEndian.AppendUint32([]byte("Q"), 1<<30)))
		_, err := conn.ReceiveMessage(ctx)
		return fmt.Sprint(err)
	},
	"Memory for a `COPY`": func(ctx context.Context, s overwhelmed) string {
		conn := s.connect(ctx)
		defer conn.Close(ctx)
		_, err := conn.CopyFrom(ctx, repeated('x'), `COPY texts FROM STDIN`) // one line without an end
		return fmt.Sprint(err)
	},
	"The head of a request": func(ctx context.Context, s overwhelmed) string {
		return s.post(ctx, strings.NewReader("{}"), "X-Padding", strings.Repeat("x", 64<<10))
	},
	"The body of a request": func(ctx context.Context, s overwhelmed) string {
		return s.post(ctx, bytes.NewReader(gzipBomb(' ')), "Content-Encoding", "gzip")
	},
	"An `Idempotency-Key`": func(ctx context.Context, s overwhelmed) string {
		return s.post(ctx, strings.NewReader("{}"), "Idempotency-Key", strings.Repeat("x", 256))
	},
	"A page of a Parquet file": func(ctx context.Context, s overwhelmed) string {
		writeOnePage(filepath.Join(s.files, "page.parquet"), slices.Repeat([]parquet.ByteArray{make([]byte, 1<<20)}, 300))
		_, err := s.try(ctx, `SELECT max(length(x)) FROM 'page.parquet'`)
		return fmt.Sprint(err)
	},
	"A batch from Kafka, once it is unpacked": func(ctx context.Context, s overwhelmed) string {
		kafka := kafkatest.Real(s.t)
		topic := kafka.Topic(s.t, 1)
		client := kafka.Client(s.t, kgo.DefaultProduceTopic(topic), kgo.ManualFlushing(), kgo.ProducerBatchCompression(kgo.GzipCompression()),
			kgo.ProducerBatchMaxBytes(512<<20), kgo.BrokerMaxWriteBytes(1<<30))
		value := bytes.Repeat([]byte("x"), 1<<20)
		for range 200 {
			client.Produce(ctx, &kgo.Record{Value: value}, nil)
		}
		must(0, client.Flush(ctx))
		_, err := s.try(ctx, fmt.Sprintf(`CREATE STREAM k (x TEXT) WITH (connector = 'kafka', brokers = '%s', topic = '%s', format = 'raw'); TABLE k`, kafka.Brokers, topic))
		return fmt.Sprint(err)
	},
	"A value in the name of a sink's folder": func(ctx context.Context, s overwhelmed) string {
		must(s.try(ctx, `CREATE STREAM named (n INT, x TEXT); CREATE SINK out FROM named WITH (connector = 'file', path = 'out', format = 'csv', partition_by = 'x')`))
		must(s.try(ctx, `INSERT INTO named VALUES (1, repeat('x', 254)), (2, repeat('x', 253))`))
		s.await(s.t, `SELECT count(*) FROM streamsql.rejects WHERE reason LIKE '%too long for the name of a folder%'`, "1")
		must(s.try(ctx, `DROP SINK out`))
		must(os.Stat(filepath.Join(s.files, "out", "x="+strings.Repeat("x", 253))))
		return ""
	},
}

// writeOnePage makes a Parquet file whose column x has all its values in one page.
func writeOnePage(path string, values []parquet.ByteArray) {
	root := must(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{schema.NewByteArrayNode("x", parquet.Repetitions.Required, -1)}, -1))
	w := file.NewParquetWriter(must(os.Create(path)), root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithDataPageSize(1<<30), parquet.WithDictionaryDefault(false), parquet.WithStats(false), parquet.WithCompression(compress.Codecs.Zstd))))
	column := must(must(w.AppendRowGroupChecked()).NextColumn())
	must(column.(*file.ByteArrayColumnChunkWriter).WriteBatch(values, nil, nil))
	must(0, w.Close())
}

// gzipBomb returns a few megabytes that unpack to 4 GiB of one byte.
func gzipBomb(of byte) []byte {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	must(io.CopyN(w, repeated(of), 16<<20))
	must(0, w.Close())
	return bytes.Repeat(member.Bytes(), 256)
}

func (s overwhelmed) connect(ctx context.Context) *pgconn.PgConn {
	return must(pgconn.Connect(ctx, "postgres://streamsql@"+s.address+"?sslmode=disable"))
}

func (s overwhelmed) post(ctx context.Context, body io.Reader, header, value string) string {
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.http+"/v1/streams/s/rows", body))
	request.Header.Set(header, value)
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // as above
	return fmt.Sprintf("Status %d: %s", response.StatusCode, answer)
}
