//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/redistest"
)

const bidsInRedis = `
	CREATE STREAM bids (auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, url TEXT, date_time TIMESTAMPTZ, extra TEXT)
	  WITH (connector = 'redis', url = '%[1]s', stream = 'bids', field = 'data');
	CREATE VIEW totals WITH (latency_target = '10ms') AS
	  SELECT auction, count(*) AS n, sum(price) AS total, max(date_time) AS latest FROM bids GROUP BY auction;
	CREATE SINK out FROM totals WITH (connector = 'redis', url = '%[1]s', stream = 'totals', field = 'data', max_length = 500000, latency_target = '10ms')`

// BenchmarkRedisLatency is BenchmarkKafkaLatency through streams of Redis, exactly once.
func BenchmarkRedisLatency(b *testing.B) {
	binary, input := buildBinary(b), newBids(eventsIn(*warmUp+*measuredTime))
	b.Run("redis", func(b *testing.B) { measureRedis(b, redistest.New(b), input, "bids") })
	b.Run("memory", func(b *testing.B) {
		server := redistest.New(b)
		run := exec.CommandContext(b.Context(), binary, "run", "-c", fmt.Sprintf(bidsInRedis, server.Address))
		must(0, run.Start())
		b.Cleanup(func() { _ = run.Wait() }) // it is killed
		measureEngine(b, run.Process.Pid, func() { measureRedis(b, server, input, "totals") })
	})
	b.Run("data", func(b *testing.B) {
		server := redistest.New(b)
		withServer(b, binary, fmt.Sprintf(bidsInRedis, server.Address), func() { measureRedis(b, server, input, "totals") })
	})
}

// measureRedis speaks the protocol itself, since its clients share the cores with what they measure.
func measureRedis(b *testing.B, server *redistest.Server, input *bids, out string) {
	dial := func() net.Conn {
		conn := must(new(net.Dialer).DialContext(b.Context(), "tcp", server.Address))
		b.Cleanup(func() { conn.Close() })
		return conn
	}
	producer, consumer := dial(), dial()
	go io.Copy(io.Discard, producer) //nolint:errcheck // a lost event is waited for in vain
	var commands, bid []byte
	replies, last := bufio.NewReaderSize(consumer, 1<<20), []byte("0")
	measureLatency(b, input, circuit{
		sendEvery: time.Millisecond,
		totals:    out != "bids",
		send: func(_ context.Context, from, to int) {
			commands = append(commands[:0], "XTRIM bids MAXLEN ~ 500000\r\n"...)
			for event := from; event < to; event++ {
				bid = input.appendTo(bid[:0], event)
				commands = strconv.AppendInt(append(commands, "*5\r\n$4\r\nXADD\r\n$4\r\nbids\r\n$1\r\n*\r\n$4\r\ndata\r\n$"...), int64(len(bid)), 10)
				commands = append(append(append(commands, "\r\n"...), bid...), "\r\n"...)
			}
			_, _ = producer.Write(commands)
		},
		receive: func(_ context.Context, visit func([]byte)) error {
			must(fmt.Fprintf(consumer, "XREAD BLOCK 30000 STREAMS %s %s\r\n", out, last))
			// No value has a line break, so an array has as many more lines to come as it has elements.
			for left := 1; left > 0; left-- {
				switch line := must(replies.ReadSlice('\n')); {
				case line[0] == '-' || line[1] == '-' && line[0] == '*':
					return fmt.Errorf("XREAD gives %q", line)
				case line[0] == '*':
					left += numberAfter(line, "*")
				case line[0] == '$':
					left++
				case line[0] == '{':
					visit(line)
				case bytes.IndexByte(line, '-') > 0:
					last = append(last[:0], bytes.TrimSpace(line)...)
				}
			}
			return nil
		},
	})
}
