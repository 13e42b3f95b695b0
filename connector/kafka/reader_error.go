package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// seekHint says how to get past an error. The format is what follows SEEK.
func (s *source) seekHint(format string, args ...any) string {
	if s.table {
		return "Drop the table and create it again, to load what the topic has now."
	}
	return "ALTER STREAM " + s.name + " SEEK " + fmt.Sprintf(format, args...)
}

// loss is the offsets [from, to) of a partition, which nobody can read any more.
type loss struct {
	partition int32
	from, to  int64
}

func (l loss) String() string {
	return fmt.Sprintf("offsets %d to %d of partition %d", l.from, l.to-1, l.partition)
}

// errRemoved is the error for one or more losses.
func (s *source) errRemoved(losses []loss) error {
	var ranges, places []string
	for _, l := range losses {
		ranges, places = append(ranges, l.String()), append(places, fmt.Sprintf("%d:%d", l.partition, l.to))
	}
	e := sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s of topic %q were removed before they were read", ranges[0], s.topic)
	if len(losses) > 1 {
		e = e.WithDetail("So were %s.", strings.Join(ranges[1:], ", "))
	}
	return e.WithHint("%s", s.seekHint("'%s' goes on without them, and SEEK 'earliest' reads all that is left of every partition again.", strings.Join(places, ",")))
}

func (s *source) errTruncated(partition int32, end, offset int64) error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState,
		"partition %d of topic %q was truncated to offset %d, after it had been read up to offset %d", partition, s.topic, end, offset).
		WithHint("%s", s.seekHint("'%d:%d' goes on from there, and SEEK 'earliest' reads all that is left of every partition again.", partition, end))
}

func (s *source) errRecreated() error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState,
		"topic %q is not the one that was read before: it was deleted and created again, or the brokers are others", s.topic).
		WithHint("%s", s.seekHint("'earliest' reads the new topic from its beginning."))
}

func (s *source) errUnreadable(partition int32, offset int64, cause error) error {
	code := sql.DataCorrupted
	switch {
	case errors.Is(cause, errOldFormat):
		code = sql.FeatureNotSupported
	case errors.Is(cause, errTooLarge):
		code = sql.ProgramLimitExceeded
	}
	return sql.Errorf(code, "cannot read the batch at offset %d of partition %d of topic %q: %v", offset, partition, s.topic, cause).
		WithHint("%s", s.seekHint("'%d:offset' goes on at a later offset.", partition))
}

// losses returns those of all partitions, if the brokers tell. Retention seldom overtakes only
// one, and a single SEEK should repair them all.
func (r *reader) losses(ctx context.Context) (losses []loss) {
	var partitions []int32
	r.mu.Lock()
	for _, c := range r.cursors {
		if c.told != finished {
			partitions, losses = append(partitions, c.id), append(losses, loss{c.id, c.fetched.offset, c.limit})
		}
	}
	r.mu.Unlock()
	starts, _ := r.offsets(ctx, partitions, logStart, false)
	for i, l := range losses {
		losses[i].to = min(l.to, starts[l.partition])
	}
	return slices.DeleteFunc(losses, func(l loss) bool { return l.to <= l.from })
}

// errFetching explains why a partition's fetches keep failing. Whatever that is, it may pass.
func (r *reader) errFetching(partition int32, cause error) error {
	e := sql.AsError(r.brokers.explain(cause), sql.IOError)
	if network := networkCause(cause); network != "" && e.Code == sql.ConnectionFailure {
		e = sql.Errorf(e.Code, "cannot reach the Kafka broker that leads it: %s", network)
	}
	return outageOf(e.Prefixed("partition %d of topic %q: ", partition, r.topic), cause)
}
