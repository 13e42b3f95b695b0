package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// scanner reads ranges of one partition with a client of its own, so that a recovery holds up no
// running task. It is quickest if they ascend.
type scanner struct {
	brokers *brokers
	partition
	client *kgo.Client
	// ahead has been fetched, and starts at next.
	ahead []*kgo.Record
	next  int64
}

// scan visits the records in [from, to), which have to be there.
func (s *scanner) scan(ctx context.Context, from, to int64, visit func(offset int64, value []byte) error) (err error) {
	const worthSkipping = 16 // records of a checkpoint, which may be large
	if s.client == nil || from < s.next || from > s.next+int64(len(s.ahead))+worthSkipping {
		s.close()
		s.next = from
		s.client, err = s.brokers.newClient(
			kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.topic: {s.number: kgo.NewOffset().At(from)}}),
			kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxPartitionBytes(16<<20), kgo.FetchMaxWait(time.Second))
	}
	for err == nil && s.next < to {
		if len(s.ahead) == 0 {
			fetches := s.client.PollFetches(ctx)
			if s.ahead, err = fetches.Records(), fetches.Err(); ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil {
				return fmt.Errorf("cannot read %s at offset %d: %w", s.partition, s.next, err)
			}
			continue
		}
		r := s.ahead[0]
		if s.ahead[0], s.ahead, s.next = nil, s.ahead[1:], r.Offset+1; r.Offset >= from && r.Offset < to {
			err = visit(r.Offset, r.Value)
		}
	}
	return err
}

func (s *scanner) close() {
	if s.client != nil {
		s.client.Close()
	}
	s.client, s.ahead = nil, nil
}
