package streamsql

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/monitor"
)

// watched is a database with a topic to read, a broker to write to, and a clock that stands still.
type watched struct {
	*DB
	t      *testing.T
	clock  manualClock
	topic  *topic
	broker *broker
}

func openWatched(t *testing.T, partitions int, tune func(*engine.Config)) *watched {
	t.Parallel()
	w := &watched{t: t, topic: newTopic(partitions), broker: newBroker()}
	config := engine.Config{
		Clock: w.clock.now, StatusPatience: 10 * time.Millisecond, Connectors: append([]connector.Connector{w.topic.connector()}, w.broker.config().Connectors...),
	}
	if tune != nil {
		tune(&config)
	}
	w.DB = openTest(t, config)
	return w
}

// produce adds records whose times are some seconds before the clock's start.
func (w *watched) produce(partition int, agos ...int64) {
	var records []topicRecord
	for _, ago := range agos {
		records = append(records, topicRecord{at: 1e9 - ago, n: 1, stamp: 1e9})
	}
	w.topic.add(partition, records...)
}

// awaitMatch waits until a query's lines, taken together, match a pattern.
func awaitMatch(t *testing.T, db *DB, query, pattern string) {
	t.Helper()
	var got string
	defer func() {
		if t.Helper(); t.Failed() {
			t.Logf("%s\ngot:  %s\nwant: %s", query, got, pattern)
		}
	}()
	eventually(t, func() bool {
		got = strings.Join(mustQuery(t, db, query), "\n")
		return regexp.MustCompile(pattern).MatchString(got)
	})
}

// awaitWait waits until what a view or sink is waiting for matches all of a pattern.
func (w *watched) awaitWait(name, pattern string) {
	w.t.Helper()
	awaitMatch(w.t, w.DB, `SELECT waiting_for FROM (SELECT name, waiting_for FROM streamsql.views UNION ALL
		SELECT name, waiting_for FROM streamsql.sinks) f WHERE name = '`+name+`'`, "^"+pattern+"$")
}

func snapshotOf(t *testing.T, db *DB) *monitor.Snapshot {
	t.Helper()
	s, err := db.session.Snapshot(t.Context(), monitor.Scope{Partitions: true, Recent: true})
	if err != nil {
		t.Fatal(err)
	}
	return s
}
