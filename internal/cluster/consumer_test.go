package cluster

import (
	"strings"
	"testing"
)

func TestReaderLearnsThatItsTopicIsDropped(t *testing.T) {
	m := oneTask(t)()
	c, err := newConsumer(m.brokers.newClient)
	succeed(t, err)
	t.Cleanup(c.client.Close)
	tail := c.follow(m.tables, 0)
	c.forget([]string{m.tables.topic})
	if _, _, _, err := tail.take(t.Context()); err == nil || !strings.Contains(err.Error(), "dropped") || isLoss(err) {
		t.Errorf("got %v, want an outage", err)
	}
}
