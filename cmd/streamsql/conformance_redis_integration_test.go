//go:build integration && linux

package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/streamsql/streamsql/internal/redistest"
)

// redisRig is a Redis that loses nothing when it is killed.
type redisRig struct {
	*redistest.Server
	t *testing.T
}

func newRedisRig(t *testing.T) redisRig { return redisRig{redistest.New(t, "appendonly yes"), t} }

func (r redisRig) options(target string) string {
	return fmt.Sprintf("connector = 'redis', url = '%s', %s", r.Address, target)
}

func (r redisRig) up() { r.Start(r.t) }

func (r redisRig) add(events []event) error {
	pipe := r.Pipeline()
	for _, e := range events {
		pipe.XAdd(r.t.Context(), &redis.XAddArgs{Stream: "events", Values: []any{"id", e.ID, "note", e.Note, "qty", e.Qty}})
	}
	_, err := pipe.Exec(r.t.Context())
	return err
}

func eventOf[T any](fields map[string]T) event {
	id, _ := strconv.ParseInt(fmt.Sprint(fields["id"]), 10, 64)
	qty, _ := strconv.Atoi(fmt.Sprint(fields["qty"]))
	return event{id, fmt.Sprint(fields["note"]), int32(qty)}
}

func (r redisRig) readStream(keyed bool) ([]event, error) {
	entries, err := r.XRange(r.t.Context(), "events", "-", "+").Result()
	rows := map[int64]event{}
	for i, entry := range entries {
		switch e := eventOf(entry.Values); {
		case !keyed:
			rows[int64(i)] = e
		case entry.Values["_deleted"] != nil:
			delete(rows, e.ID)
		default:
			rows[e.ID] = e
		}
	}
	return slices.Collect(maps.Values(rows)), err
}

func (r redisRig) readHashes() (events []event, _ error) {
	keys, err := r.Keys(r.t.Context(), "event:*").Result()
	for _, key := range keys {
		e := eventOf(r.HGetAll(r.t.Context(), key).Val())
		if events = append(events, e); key != fmt.Sprint("event:", e.ID) {
			return nil, fmt.Errorf("%s has %v", key, e)
		}
	}
	return events, err
}

func TestIntegrationRedisConforms(t *testing.T) {
	t.Parallel()
	for name, table := range map[string]bool{"stream": false, "table": true} {
		t.Run(name, func(t *testing.T) {
			conformSource(t, func(t *testing.T) sourceRig {
				r := newRedisRig(t)
				return sourceRig{options: r.options("stream = 'events'"), table: table, add: r.add, down: r.Kill, up: r.up}
			})
		})
	}
	for name, keyed := range map[string]bool{"appends": false, "upserts": true} {
		t.Run(name, func(t *testing.T) {
			conformSink(t, func(t *testing.T) sinkRig {
				r := newRedisRig(t)
				read := func() ([]event, error) { return r.readStream(keyed) }
				return sinkRig{options: r.options("stream = 'events'"), keyed: keyed, read: read, down: r.Kill, up: r.up}
			})
		})
	}
	t.Run("hashes", func(t *testing.T) {
		conformSink(t, func(t *testing.T) sinkRig {
			r := newRedisRig(t)
			return sinkRig{options: r.options("hashes = 'event:'"), keyed: true, read: r.readHashes, down: r.Kill, up: r.up}
		})
	})
}
