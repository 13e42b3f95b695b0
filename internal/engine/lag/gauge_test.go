package lag

import (
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/monitor"
)

func TestGaugedLagCountsOnlyAfterAMove(t *testing.T) {
	var trend gaugeTrend
	for _, c := range []struct {
		second   int64
		position string
		lag      int64
		want     monitor.Backlog
	}{
		{0, "snapshot", 100, monitor.Backlog{}},
		{60, "snapshot", 900, monitor.Backlog{}},
		{61, "a", 1000, monitor.Backlog{}},
		{62, "b", 900, monitor.Backlog{CatchUp: 9 * time.Second}},
		{63, "b", 2000, monitor.Backlog{CatchUp: 9 * time.Second}},
		{64, "", 0, monitor.Backlog{CatchUp: 9 * time.Second}},
		{70, "b", 3000, monitor.Backlog{}},
		{71, "c", 500, monitor.Backlog{CatchUp: 10 * time.Second}},
		{72, "d", 1500, monitor.Backlog{Losing: true}},
	} {
		var gauges map[string]connector.Gauge
		if c.position != "" {
			gauges = map[string]connector.Gauge{"log": {Position: c.position, Lag: c.lag}}
		}
		if got := trend.note(time.Unix(c.second, 0), gauges); got != c.want {
			t.Errorf("at second %d: got %v, want %v", c.second, got, c.want)
		}
	}
}
