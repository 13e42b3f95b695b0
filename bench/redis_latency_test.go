//go:build linux

package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/streamsql/streamsql/internal/redistest"
)

const bidsInRedis = `
	CREATE STREAM bids (auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, url TEXT, date_time TIMESTAMPTZ, extra TEXT)
	  WITH (connector = 'redis', url = '%[1]s', stream = 'bids', field = 'data');
	CREATE VIEW totals WITH (latency_target = '%[2]s') AS
	  SELECT auction, count(*) AS n, sum(price) AS total, max(date_time) AS latest FROM bids GROUP BY auction;
	CREATE SINK out FROM totals WITH (connector = 'redis', url = '%[1]s', stream = 'totals', field = 'data', max_length = 500000, latency_target = '%[2]s')`

// BenchmarkRedisLatency is BenchmarkKafkaLatency through streams of Redis, exactly once.
func BenchmarkRedisLatency(b *testing.B) {
	binary, input := buildBinary(b), newBids(eventsIn(*warmUp+*measuredTime))
	b.Run("redis", func(b *testing.B) { measureRedis(b, redistest.New(b), input, "bids") })
	for _, target := range []string{"100ms", "10ms"} {
		b.Run("target="+target, func(b *testing.B) {
			server := redistest.New(b)
			withServer(b, binary, fmt.Sprintf(bidsInRedis, server.Address, target), func() { measureRedis(b, server, input, "totals") })
		})
	}
}

func measureRedis(b *testing.B, server *redistest.Server, input *bids, out string) {
	// The producer shares the cores with what it measures, so it neither boxes values nor waits for replies.
	conn := must(new(net.Dialer).DialContext(b.Context(), "tcp", server.Address))
	defer conn.Close()
	go io.Copy(io.Discard, conn) //nolint:errcheck // a lost event is waited for in vain
	producer, last := bufio.NewWriterSize(conn, 1<<20), "0"
	measureLatency(b, input, circuit{
		sendEvery: time.Millisecond,
		totals:    out != "bids",
		send: func(_ context.Context, from, to int) {
			for event := from; event < to; event++ {
				value := input.record(event).Value
				fmt.Fprintf(producer, "*5\r\n$4\r\nXADD\r\n$4\r\nbids\r\n$1\r\n*\r\n$4\r\ndata\r\n$%d\r\n%s\r\n", len(value), value)
			}
			fmt.Fprint(producer, "XTRIM bids MAXLEN ~ 500000\r\n")
			producer.Flush()
		},
		receive: func(ctx context.Context, visit func([]byte)) error {
			streams, err := server.XRead(ctx, &redis.XReadArgs{Streams: []string{out, last}, Block: 30 * time.Second}).Result()
			for _, stream := range streams {
				for _, entry := range stream.Messages {
					last = entry.ID
					visit([]byte(entry.Values["data"].(string)))
				}
			}
			return err
		},
	})
}
