package kafka

import (
	"regexp"
	"sync"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/kafkaclient"
)

// brokers is the brokers of a source or a sink.
type brokers struct {
	kafkaclient.Config
	seeding sync.Mutex
}

// readBrokers leaves what is wrong in the options' Err.
func readBrokers(o *connector.Options) *brokers { return &brokers{Config: kafkaclient.Read(o)} }

var topicForm = regexp.MustCompile(`^[\w.-]{1,249}$`)

// readTopic leaves what is wrong in the options' Err.
func readTopic(o *connector.Options) string {
	topic := o.Required("topic")
	if !topicForm.MatchString(topic) || topic == "." || topic == ".." {
		o.Refuse("topic", "Name one topic, with up to 249 ASCII letters, digits, dots, underscores and hyphens.")
	}
	return topic
}
