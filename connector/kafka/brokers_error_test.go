package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/kafkaclient"
	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/sql"
)

func TestBrokersGetTheDefaultPort(t *testing.T) {
	o := connector.NewOptions(map[string]string{"brokers": "a.test, SASL_SSL://b_1:1,[::1],[::1]:2"})
	if got := readBrokers(o).Brokers; o.Err() != nil || !slices.Equal(got, []string{"a.test:9092", "b_1:1", "[::1]:9092", "[::1]:2"}) {
		t.Errorf("got %q, %v", got, o.Err())
	}
}

func TestWhichErrorsAreOutages(t *testing.T) {
	c := &brokers{Config: kafkaclient.Config{Brokers: []string{"a.test:1"}}}
	for _, want := range []struct {
		cause  error
		code   sql.Code
		outage bool
	}{
		{&net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}, sql.ConnectionFailure, true},
		{&net.OpError{Op: "dial", Err: &net.DNSError{Name: "a.test", Err: "no such host"}}, sql.ConnectionFailure, true},
		{io.ErrUnexpectedEOF, sql.ConnectionFailure, true},
		{context.DeadlineExceeded, sql.ConnectionFailure, true},
		{kgo.ErrRecordTimeout, sql.ConnectionFailure, true},
		{kerr.NotLeaderForPartition, sql.IOError, true},
		{kerr.SaslAuthenticationFailed, sql.InvalidPassword, true},
		{&kadm.AuthError{Err: kerr.GroupAuthorizationFailed}, sql.InsufficientPrivilege, true},
		{kerr.ProducerFenced, sql.IOError, false},
		{kerr.MessageTooLarge, sql.IOError, false},
	} {
		err := c.explain(fmt.Errorf("wrapped: %w", want.cause))
		_, outage := errors.AsType[*connector.Outage](err)
		if code := sql.AsError(err, "").Code; outage != want.outage || code != want.code || !errors.Is(err, want.cause) {
			t.Errorf("%v: got %s %v, outage %t", want.cause, code, err, outage)
		}
	}
	if err := c.explain(io.EOF); errors.Is(err, io.EOF) {
		t.Error("a closed connection passes for the end of an input")
	}
}

func TestClientGoesBackToTheOtherBrokers(t *testing.T) {
	first, one := kafkatest.Fake(t)
	_, other := kafkatest.Fake(t)
	c := &brokers{Config: kafkaclient.Config{Brokers: []string{one, other}, ClientID: "test"}}
	client, err := c.NewClient()
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for range 2 {
		if _, err := c.askAny(t.Context(), client, metadataRequest()); err != nil {
			t.Fatal(err)
		}
		first.Close()
	}
}
