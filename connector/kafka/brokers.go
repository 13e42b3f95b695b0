package kafka

import (
	"regexp"
	"sync"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/kafkaclient"
)

// cluster is the brokers of a source or a sink.
type cluster struct {
	kafkaclient.Config
	seeding sync.Mutex
}

// readCluster leaves what is wrong in the options' Err.
func readCluster(o *connector.Options) *cluster { return &cluster{Config: kafkaclient.Read(o)} }

var topicForm = regexp.MustCompile(`^[\w.-]{1,249}$`)

// readTopic leaves what is wrong in the options' Err.
func readTopic(o *connector.Options) string {
	topic := o.Required("topic")
	if !topicForm.MatchString(topic) || topic == "." || topic == ".." {
		o.Refuse("topic", "Name one topic, with up to 249 ASCII letters, digits, dots, underscores and hyphens.")
	}
	return topic
}
