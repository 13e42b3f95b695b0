package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/window"
)

// standings lets a task whose partitions of a stream are all idle follow the watermark of the others.
// So it holds no window back, and a partition that wakes starts at the stream's present watermark, as
// on one node. Nothing depends on a record's arrival but how soon that happens.
type standings struct {
	node *Node
	// streams has the standing of all tasks together. It is replaced, never changed.
	streams atomic.Pointer[map[uint64]streamStanding]
}

type streamStanding struct {
	engine.Standing
	// followed says that some task is idle and another is not.
	followed bool
}

// report is a record of the topic, as JSON: by task and entry, how far a node's tasks have come.
type report map[int]map[uint64]engine.Standing

const (
	// A node reports often while its watermarks are being followed, and otherwise for the sake of new nodes.
	reportOften, reportSeldom = 100 * time.Millisecond, 2 * time.Second
)

func newStandings(n *Node) *standings {
	s := &standings{node: n}
	s.streams.Store(new(map[uint64]streamStanding))
	return s
}

func (s *standings) partition() partition { return partition{s.node.topic(standingTopic), 0} }

// of is engine.TaskConfig.Peers.
func (s *standings) of(entry uint64) (watermark int64, idle bool) {
	if all, known := (*s.streams.Load())[entry]; known {
		return all.Watermark, all.Idle
	}
	return window.Beginning, false
}

func (s *standings) tell(ctx context.Context) {
	var (
		told report
		at   time.Time
	)
	for park.For(ctx, reportOften) {
		now, isDue := report{}, false
		for _, t := range s.node.Held() {
			own := t.Standings()
			for entry, standing := range own {
				before, wasTold := told[t.Number][entry]
				isDue = isDue || !wasTold || time.Since(at) >= reportSeldom || standing.Idle != before.Idle ||
					standing != before && !standing.Idle && (*s.streams.Load())[entry].followed
			}
			now[t.Number] = own
		}
		if isDue {
			record, _ := json.Marshal(now) // it has nothing that could fail
			if _, _, err := produce(ctx, s.node.bulk, s.partition(), record); err == nil {
				told, at = now, time.Now()
			}
		}
	}
}

func (s *standings) listen(ctx context.Context) {
	for tasks := (report{}); ctx.Err() == nil; park.For(ctx, time.Second) {
		end, err := bound(ctx, s.node.admin.ListEndOffsets, s.partition())
		if err != nil {
			continue
		}
		for tail := s.node.consumer.follow(s.partition(), end); err == nil; {
			var records [][]byte
			records, _, _, err = tail.take(ctx)
			for _, record := range records {
				if r := (report{}); json.Unmarshal(record, &r) == nil {
					maps.Copy(tasks, r)
				}
			}
			s.publish(tasks.combined(s.node.Tasks()))
		}
	}
}

func (s *standings) publish(streams map[uint64]streamStanding) {
	before := *s.streams.Swap(&streams)
	for entry, now := range streams {
		if now != before[entry] && (now.followed || now.Idle) {
			for _, t := range s.node.Held() {
				t.Wake()
			}
			return
		}
	}
}

// combined has the streams of which all of some tasks have told.
func (r report) combined(tasks int) map[uint64]streamStanding {
	streams := map[uint64]streamStanding{}
next:
	for entry := range r[0] {
		lowest, highest, someFollow := window.End, window.Beginning, false
		for task := range tasks {
			standing, told := r[task][entry]
			if !told {
				continue next
			}
			if highest = max(highest, standing.Watermark); !standing.Idle {
				lowest = min(lowest, standing.Watermark)
			}
			someFollow = someFollow || standing.Idle && !standing.Ended
		}
		if streams[entry] = (streamStanding{engine.Standing{Watermark: lowest}, someFollow}); lowest == window.End {
			streams[entry] = streamStanding{Standing: engine.Standing{Watermark: highest, Idle: true}}
		}
	}
	return streams
}
