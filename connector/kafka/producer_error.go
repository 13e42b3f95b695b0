package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

const (
	// patience is how long a writer waits for brokers that are silent, or ask it to try again.
	patience = 10 * time.Second
	// redialing is how long it tries to reach brokers that hang up.
	redialing = time.Second
)

// persist repeats a call while its error may soon pass, which a connector.Outage does not. The
// first waits are short, since most transactions find the one before still being completed.
func persist(ctx context.Context, call func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for began, wait := time.Now(), time.Millisecond; ; wait = min(wait*5/4, 100*time.Millisecond) {
		err := call(timed)
		_, isOutage := errors.AsType[*connector.Outage](err)
		answer, answered := errors.AsType[*kerr.Error](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case timed.Err() != nil && !answered:
			return &connector.Outage{Err: fmt.Errorf("the brokers have not answered in %v", patience)}
		case isOutage, answered && !isBusy(answer), !answered && time.Since(began) > redialing:
			return err
		}
		if !park.For(timed, wait) && ctx.Err() == nil {
			return err
		}
	}
}

func isBusy(answer *kerr.Error) bool {
	return answer.Retriable || answer == kerr.ConcurrentTransactions
}

// isDisowned reports whether the brokers have ended the producer's transaction without it.
func isDisowned(err error) bool {
	answer, _ := errors.AsType[*kerr.Error](err)
	return answer == kerr.ProducerFenced || answer == kerr.InvalidProducerEpoch || answer == kerr.InvalidTxnState || answer == kerr.TransactionAbortable
}

// brokerError returns the error that a code stands for, with the broker's words if it has any.
func brokerError(code int16, text *string) error {
	err := kerr.ErrorForCode(code)
	if err == nil || text == nil || *text == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, *text)
}

// explain says what could not be done, and makes the error a connector.Outage if another writer
// may fare better. It passes nil through.
func (p *producer) explain(err error, format string, args ...any) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	doing := fmt.Sprintf(format, args...)
	_, isOutage := errors.AsType[*connector.Outage](err)
	answer, answered := errors.AsType[*kerr.Error](err)
	if isDisowned(err) {
		isOutage, doing = true, doing+": transaction_timeout has passed, or another process has taken over"
	}
	switch answer {
	case kerr.InvalidProducerIDMapping, kerr.UnknownProducerID,
		kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber, kerr.TransactionCoordinatorFenced,
		kerr.OperationNotAttempted, kerr.OffsetOutOfRange, kerr.UnknownServerError:
		isOutage = true
	case kerr.TopicAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed:
		return outageOf(denied("%s: %v", doing, err), err) // for the reasons of brokers.explain
	}
	if isOutage || answered && isBusy(answer) {
		return &connector.Outage{Err: sql.Errorf(sql.ConnectionFailure, "%s: %v", doing, err).WithCause(err)}
	}
	if answered && answer != kerr.SaslAuthenticationFailed {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return p.brokers.explain(err)
}
