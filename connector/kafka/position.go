package kafka

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

const noEpoch = -1

// position is a place in a partition. It is stored as "offset/epoch/topic's id".
type position struct {
	// offset is that of the next record.
	offset int64
	// epoch is the leader epoch of the record just before it, or noEpoch. A log that was cut
	// short and has grown again ends that epoch too early.
	epoch int32
}

func positionAt(offset int64) position { return position{offset, noEpoch} }

// topicID tells a topic from an earlier one of the same name. Brokers before 2.8 have none.
type topicID string

func idOf(topic kadm.TopicDetail) topicID {
	if topic.ID == (kadm.TopicID{}) {
		return ""
	}
	return topicID(hex.EncodeToString(topic.ID[:]))
}

func (id topicID) differs(other topicID) bool { return id != other && id != "" && other != "" }

func (p position) encode(id topicID) connector.Position {
	return connector.Position(strconv.FormatInt(p.offset, 10) + "/" + strconv.Itoa(int(p.epoch)) + "/" + string(id))
}

func decodePosition(stored connector.Position) (position, topicID, error) {
	if parts := strings.Split(string(stored), "/"); len(parts) == 3 {
		offset, badOffset := strconv.ParseInt(parts[0], 10, 64)
		epoch, badEpoch := strconv.ParseInt(parts[1], 10, 32)
		if badOffset == nil && badEpoch == nil && offset >= 0 {
			return position{offset, int32(epoch)}, topicID(parts[2]), nil
		}
	}
	return position{}, "", sql.Errorf(sql.DataCorrupted, "%q is not a position in a Kafka topic", stored)
}

func partitionName(partition int32) string { return strconv.Itoa(int(partition)) }
