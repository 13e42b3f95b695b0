package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/streamsql/streamsql/connector"
)

// Acknowledge implements connector.Acknowledger. It commits offsets to the consumer group without
// joining it. They are for tools that show lag, and are never read back.
func (s *source) Acknowledge(ctx context.Context, positions map[string]connector.Position) error {
	if s.group == "" {
		return nil
	}
	admin, topic, err := s.lookUp(ctx)
	if err != nil {
		return err
	}
	var offsets kadm.Offsets
	for _, id := range partitionsOf(topic) {
		stored := positions[partitionName(id)]
		if stored == "" {
			continue
		}
		at, of, err := decodePosition(stored)
		if err != nil {
			return err
		}
		if !of.differs(idOf(topic)) {
			offsets.Add(kadm.Offset{Topic: s.topic, Partition: id, At: at.offset, LeaderEpoch: at.epoch})
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := kadm.NewClient(admin.client).CommitAllOffsets(limited, s.group, offsets); err != nil {
		return fmt.Errorf("cannot commit offsets to consumer group %q: %w", s.group, admin.explain(ctx, err))
	}
	return nil
}
