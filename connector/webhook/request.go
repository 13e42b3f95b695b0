package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// refusal is an answer that blames what was sent. Only 400 is also given for other faults.
type refusal struct {
	error
	status int
}

func (r refusal) Unwrap() error { return r.error }

// setback is a failure that should pass.
type setback struct {
	error
	// wait is what the receiver has asked for, or 0.
	wait time.Duration
}

// post makes one request. Its error is a refusal, a setback, or one that a person has to mend.
func (e *endpoint) post(ctx context.Context, client *http.Client, body []byte, key string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return e.unreached(err)
	}
	request.Header = e.header.Clone()
	request.Header.Set("Idempotency-Key", key)
	response, err := client.Do(request)
	if err != nil {
		return e.unreached(err)
	}
	defer response.Body.Close()
	// Reading an answer to its end keeps the connection. The status has said what counts.
	said, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if response.StatusCode/100 == 2 {
		return nil
	}
	return e.answered(response, e.excerpt(said))
}

func (e *endpoint) unreached(cause error) error {
	if withURL, ok := errors.AsType[*url.Error](cause); ok {
		cause = withURL.Err
	}
	err := sql.Errorf(sql.ConnectionFailure, "cannot send to %s: %s", e.place, e.excerpt([]byte(cause.Error())))
	network, _ := errors.AsType[*net.OpError](cause)
	switch {
	case errors.As(cause, new(*tls.CertificateVerificationError)):
		return err.WithHint("Check the host in url, or give its authority's certificate in tls_ca.")
	case errors.Is(cause, http.ErrSchemeMismatch), errors.As(cause, new(tls.RecordHeaderError)):
		return err.WithHint("The receiver does not speak TLS. Start url with http://.")
	case network != nil && network.Op == "remote error" && strings.Contains(network.Error(), "certificate"):
		return err.WithHint("The receiver wants a certificate that it trusts in tls_cert and tls_key.")
	}
	return setback{error: err}
}

func (e *endpoint) answered(response *http.Response, said string) error {
	status := response.StatusCode
	explain := func(code sql.Code) *sql.Error {
		text := strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
		return sql.Errorf(code, "%s answered %s", e.place, strings.TrimSuffix(text+": "+said, ": "))
	}
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return refusal{explain(sql.DataException), status}
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return explain(sql.InvalidAuthorization).WithHint("Check the sink's credentials.")
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		// A conflict is how a receiver says that it is still at work on the same Idempotency-Key.
	default:
		if status/100 == 3 {
			return explain(sql.IOError).WithHint("Redirects are not followed. Set url to the address that it leads to.")
		} else if status/100 != 5 {
			return explain(sql.IOError).WithHint("Check the option url.")
		}
	}
	return setback{explain(sql.ConnectionFailure), retryAfter(response.Header.Get("Retry-After"), time.Now())}
}

// excerpt returns the start of a text as one line, without credentials.
func (e *endpoint) excerpt(said []byte) string {
	const most = 300
	text := string(said)
	for _, secret := range e.secrets {
		text = strings.ReplaceAll(text, secret, sql.Mask)
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r <= ' ' || r == 0x7f })
	// It ends between words, since the engine would not recognize a part of a secret.
	for i, size := 0, 0; i < len(words); i++ {
		if size += len(words[i]) + 1; size > most {
			words = append(words[:i], "...")
			break
		}
	}
	return strings.Join(words, " ")
}

// retryAfter reads seconds or a date. It returns 0 for anything else.
func retryAfter(text string, now time.Time) time.Duration {
	const longest = time.Hour
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if at, err := http.ParseTime(text); err == nil {
		return min(max(at.Sub(now), 0), longest)
	}
	return 0
}
