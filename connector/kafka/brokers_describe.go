package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/kafkaclient"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

const (
	// answerTimeout is how long describe waits for a broker.
	answerTimeout = 6 * time.Second
	// hedgeAfter is how long one broker has before the next is asked too.
	hedgeAfter = 250 * time.Millisecond
	// A topic that has just been created takes a moment to be known everywhere, and to get leaders.
	topicGrace, leaderGrace = time.Second, 3 * time.Second
)

// describe returns a topic's partitions within seconds, or else says whether the brokers, the
// login or the topic is at fault. Every partition's leader has to answer, and the user must have
// the given permissions on the topic. The errors are those of explain.
func (c *brokers) describe(ctx context.Context, client *kgo.Client, topic string, needs ...kadm.ACLOperation) (kadm.TopicDetail, error) {
	for start, tries := time.Now(), 1; ; tries++ {
		metadata, err := c.askAny(ctx, client, metadataRequest(topic))
		if err != nil {
			return kadm.TopicDetail{}, err
		}
		detail := topicDetail(topic, metadata)
		grace := leaderGrace
		if errors.Is(detail.Err, kerr.UnknownTopicOrPartition) {
			grace = topicGrace
		}
		if detail.Err == nil {
			if err := checkPermissions(detail, needs); err != nil {
				return detail, err
			}
			return detail, c.reachLeaders(ctx, client, detail, metadata.Brokers)
		} else if !kerr.IsRetriable(detail.Err) || time.Since(start) > grace {
			return detail, c.explainTopic(ctx, client, topic, detail.Err)
		}
		if !park.For(ctx, kafkaclient.RetryBackoff(min(tries, 5))) {
			return detail, c.explainTopic(ctx, client, topic, detail.Err)
		}
	}
}

// metadataRequest asks for all topics if none is named. It creates none.
func metadataRequest(topics ...string) kmsg.MetadataRequest {
	request := kmsg.NewMetadataRequest()
	request.IncludeTopicAuthorizedOperations = len(topics) > 0
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request
}

// topicDetail has an Err also if a partition has no leader.
func topicDetail(topic string, metadata *kmsg.MetadataResponse) kadm.TopicDetail {
	detail := kadm.TopicDetail{Topic: topic, Partitions: kadm.PartitionDetails{}, Err: kerr.UnknownTopicOrPartition}
	for _, t := range metadata.Topics {
		detail.ID, detail.IsInternal, detail.Err = t.TopicID, t.IsInternal, kerr.ErrorForCode(t.ErrorCode)
		detail.AuthorizedOperations = kadm.DecodeACLOperations(t.AuthorizedOperations)
		for _, p := range t.Partitions {
			detail.Partitions[p.Partition] = kadm.PartitionDetail{
				Topic: topic, Partition: p.Partition, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch,
				Replicas: p.Replicas, ISR: p.ISR, OfflineReplicas: p.OfflineReplicas,
			}
			if p.Leader < 0 && detail.Err == nil {
				detail.Err = fmt.Errorf("partition %d of topic %q has no leader: %w", p.Partition, topic, kerr.LeaderNotAvailable)
			}
		}
	}
	if detail.Err == nil && len(detail.Partitions) == 0 {
		detail.Err = kerr.LeaderNotAvailable
	}
	return detail
}

func checkPermissions(detail kadm.TopicDetail, needs []kadm.ACLOperation) error {
	// Whoever got this far may describe the topic. A broker that leaves that out does not tell.
	if !slices.Contains(detail.AuthorizedOperations, kadm.OpDescribe) {
		return nil
	}
	for _, need := range needs {
		if !slices.Contains(detail.AuthorizedOperations, need) {
			return outageOf(denied("permission denied to %s Kafka topic %q", strings.ToLower(need.String()), detail.Topic), kerr.TopicAuthorizationFailed)
		}
	}
	return nil
}

func (c *brokers) explainTopic(ctx context.Context, client *kgo.Client, topic string, err error) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return outageOf(denied("permission denied for Kafka topic %q", topic), err)
	case !errors.Is(err, kerr.UnknownTopicOrPartition):
		return c.explain(err)
	}
	var names []string
	if all, err := c.askAny(ctx, client, metadataRequest()); err == nil {
		for _, t := range all.Topics {
			if t.Topic != nil && !t.IsInternal {
				names = append(names, *t.Topic)
			}
		}
	}
	slices.Sort(names)
	return outageOf(sql.Errorf(sql.UndefinedObject, "Kafka topic %q does not exist at %s", topic, strings.Join(c.Brokers, ",")).Suggest(topic, names), err)
}

// answer is what a broker has made of a request.
type answer struct {
	// from is the broker's place among those asked.
	from     int
	response kmsg.Response
	err      error
}

// ask sends a request once, since the client's own retries would go on for half a minute and blur
// the cause. It does not cancel a request that is no longer awaited, as that could close a
// connection that others use.
func ask(ctx context.Context, broker *kgo.Broker, request kmsg.Request, from int, answers chan<- answer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	response, err := broker.Request(ctx, request)
	answers <- answer{from, response, err}
}

// askAny returns the first answer of the brokers in the options or, after those, of others that
// the client has got to know.
func (c *brokers) askAny(ctx context.Context, client *kgo.Client, request kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	seeds := client.SeedBrokers()
	brokers := slices.Concat(seeds, client.DiscoveredBrokers())
	answers, timeout := make(chan answer, len(brokers)), time.After(answerTimeout)
	failures := slices.Repeat([]error{context.DeadlineExceeded}, len(brokers))
	for asked, failed := 0, 0; failed < len(brokers); {
		var hedge <-chan time.Time
		if asked < len(brokers) {
			go ask(ctx, brokers[asked], new(request), asked, answers)
			asked, hedge = asked+1, time.After(hedgeAfter)
		}
		select {
		case a := <-answers:
			if metadata, ok := a.response.(*kmsg.MetadataResponse); ok && a.err == nil {
				if a.from < len(seeds) && len(seeds) > 1 {
					c.reseed(client, c.Brokers[a.from])
				}
				return metadata, nil
			}
			failures[a.from], failed = a.err, failed+1
		case <-hedge:
		case <-timeout:
			failed = len(brokers)
		case <-ctx.Done():
			return nil, c.explain(ctx.Err())
		}
	}
	if len(client.SeedBrokers()) < len(c.Brokers) || len(seeds) < len(c.Brokers) {
		c.reseed(client, c.Brokers...)
		return c.askAny(ctx, client, request)
	}
	// A broker that is there and refuses says more than one that is away.
	if i := slices.IndexFunc(failures[:len(c.Brokers)], func(err error) bool { return !isAbsent(err) && !isSilent(err) }); i >= 0 {
		return nil, c.diagnose(ctx, c.Brokers[i], failures[i])
	} else if i = slices.IndexFunc(failures[:len(c.Brokers)], isSilent); i >= 0 {
		return nil, c.diagnose(ctx, c.Brokers[i], failures[i])
	}
	return nil, c.explain(failures[0])
}

// reseed leaves a client one broker to start from, or gives it all again. By itself it would pick
// any, and wait for one whose host is down for longer than a statement does.
func (c *brokers) reseed(client *kgo.Client, brokers ...string) {
	c.seeding.Lock()
	defer c.seeding.Unlock()
	if len(client.SeedBrokers()) != len(brokers) {
		_ = client.UpdateSeedBrokers(brokers...) // the client was made with them
	}
}

// reachLeaders checks the addresses that the brokers give for themselves, which are those that
// clients use after their first request.
func (c *brokers) reachLeaders(ctx context.Context, client *kgo.Client, detail kadm.TopicDetail, brokers []kmsg.MetadataResponseBroker) error {
	leads := map[int32]bool{}
	for _, p := range detail.Partitions {
		leads[p.Leader] = true
	}
	answers, timeout, awaited := make(chan answer, len(brokers)), time.After(answerTimeout), map[int]bool{}
	for i, b := range brokers {
		if leads[b.NodeID] {
			awaited[i] = true
			go ask(ctx, client.Broker(int(b.NodeID)), &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}, i, answers)
		}
	}
	for len(awaited) > 0 {
		var a answer
		select {
		case a = <-answers:
		case <-timeout:
			a = answer{from: slices.Min(slices.Collect(maps.Keys(awaited))), err: context.DeadlineExceeded}
		case <-ctx.Done():
			return c.explain(ctx.Err())
		}
		if delete(awaited, a.from); a.err != nil {
			return c.explainLeader(ctx, brokers[a.from], a.err)
		}
	}
	return nil
}

func (c *brokers) explainLeader(ctx context.Context, leader kmsg.MetadataResponseBroker, err error) error {
	address := net.JoinHostPort(leader.Host, strconv.Itoa(int(leader.Port)))
	if slices.Contains(c.Brokers, address) || !isAbsent(err) && !isSilent(err) {
		return c.diagnose(ctx, address, err)
	}
	return outageOf(sql.Errorf(sql.ConnectionFailure, "cannot reach Kafka broker %d at its advertised address %s: %s", leader.NodeID, address, networkCause(err)).
		WithDetail("The cluster answers at %s, and sends its clients on to that address.", strings.Join(c.Brokers, ",")).
		WithHint("Unless that broker is down, its advertised.listeners needs an address that works from here."), err)
}
