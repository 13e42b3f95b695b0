package registry_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/registry"
	"github.com/streamsql/streamsql/internal/registrytest"
	"github.com/streamsql/streamsql/sql"
)

const secret = "hunter2"

func open(url string, more ...string) (*registry.Client, error) {
	options := map[string]string{"schema_registry": url}
	for i := 0; i < len(more); i += 2 {
		options[more[i]] = more[i+1]
	}
	return registry.New(format.CodecConfig{Options: connector.NewOptions(options), Topic: "t"})
}

func client(t *testing.T, url string, more ...string) *registry.Client {
	t.Helper()
	c, err := open(url, more...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func texts(c *registry.Client) *registry.Cache[string] {
	return registry.NewCache(c, func(s *registry.Schema) (string, error) { return s.Text, nil })
}

// fails checks an error's text, that it has no secret, and whether it is an outage.
func fails(t *testing.T, err error, want string, outage bool) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want %q", want)
		return
	}
	e := sql.AsError(err, sql.InternalError)
	if !strings.Contains(e.Message, want) || strings.Contains(e.Message+e.Detail+e.Hint, secret) || errors.As(err, new(*connector.Outage)) != outage {
		t.Errorf("got %T %q, want %q (outage: %v)", err, err, want, outage)
	}
}

func answering(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// hangingUp returns the URL of a server that answers nothing.
func hangingUp(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSubjectsOfAnyName(t *testing.T) {
	r := registrytest.Start(t)
	for i, subject := range []string{"a/b ?#%2F", "../config", ":.eu:orders"} {
		c, text := client(t, hangingUp(t)+", "+r.URL(), "subject", subject), fmt.Sprintf(`{"doc":"%d","type":"int"}`, i)
		if s, err := c.Latest(t.Context()); s != nil || err != nil {
			t.Fatalf("%s: got %v, %v before it was registered", subject, s, err)
		}
		id, err := c.Register(t.Context(), registry.Avro, text)
		if err != nil || !r.SubjectExists(subject) {
			t.Fatalf("%s is not registered: %v", subject, err)
		}
		if s, err := c.Latest(t.Context()); err != nil || s.ID != id {
			t.Errorf("%s: got %v, %v", subject, s, err)
		}
		if got, fault, err := texts(c).Get(t.Context(), id); got != text {
			t.Errorf("%s: got %q, %v, %v", subject, got, fault, err)
		}
	}
}

func TestOnlyAnUnknownIDIsAFault(t *testing.T) {
	r := registrytest.Start(t)
	id, cache := r.Add("s", registry.Avro, `"int"`), texts(client(t, r.URL()))
	for _, status := range []int{500, 503, 429, 404} {
		r.Fail(status)
		_, _, err := cache.Get(t.Context(), id)
		fails(t, err, fmt.Sprint("HTTP ", status), true)
	}
	r.Fail(0)
	before := r.Requests()
	for range 100 {
		if text, fault, err := cache.Get(t.Context(), id); text != `"int"` {
			t.Fatalf("got %q, %v, %v", text, fault, err)
		}
		_, fault, _ := cache.Get(t.Context(), 99)
		fails(t, fault, "no schema with id 99", false)
	}
	if n := r.Requests() - before; n > 10 {
		t.Errorf("%d requests for two ids", n)
	}
}

func TestWrongServers(t *testing.T) {
	for url, want := range map[string]string{
		hangingUp(t):                                                  "cannot reach the schema registry at http://127.0.0.1",
		registrytest.Start(t).URL() + "/wrong":                        "does not answer as a schema registry: HTTP 404",
		answering(t, 200, "<html>"+secret):                            "does not answer as a schema registry",
		answering(t, 200, "{}"):                                       "does not answer as a schema registry",
		answering(t, 200, strings.Repeat(" ", 17<<20)):                "too large",
		answering(t, 500, `{"error_code":1,"message":"`+secret+`?"}`): "is unavailable: " + sql.Mask + "?",
	} {
		_, err := client(t, strings.Replace(url, "://", "://me:"+secret+"@", 1)).Latest(t.Context())
		fails(t, err, want, true)
	}
}

func TestLogins(t *testing.T) {
	basic := registrytest.Start(t, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("me:a/b")))).URL()
	bearer := registrytest.Start(t, srfake.WithAuth("Bearer abc")).URL()
	for _, c := range []*registry.Client{
		client(t, basic, "schema_registry_username", "me", "schema_registry_password", "a/b"),
		client(t, strings.Replace(basic, "://", "://me:a%2Fb@", 1)),
		client(t, bearer, "schema_registry_token", "abc"),
	} {
		if _, err := c.Latest(t.Context()); err != nil {
			t.Error(err)
		}
	}
	_, err := client(t, basic, "schema_registry_username", "me", "schema_registry_password", secret).Latest(t.Context())
	fails(t, err, "authentication or authorization failed at the schema registry", false)
	_, err = client(t, answering(t, 401, "")).Latest(t.Context())
	fails(t, err, "authentication failed at the schema registry", false)
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(srfake.NewRegistry().Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))

	_, err = client(t, server.URL).Latest(t.Context())
	fails(t, err, "certificate", false)
	_, err = client(t, server.URL, "schema_registry_tls_ca", cert).Latest(t.Context())
	fails(t, err, "cannot reach", true)
	if _, err = client(t, server.URL, "schema_registry_tls_ca", cert, "schema_registry_tls_cert", cert, "schema_registry_tls_key", key).Latest(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestRefusedSchemas(t *testing.T) {
	_, err := client(t, answering(t, 409, `{"error_code":409,"message":"TYPE_MISMATCH"}`)).Register(t.Context(), registry.Avro, `"int"`)
	fails(t, err, `incompatible with earlier ones of subject "t-value": TYPE_MISMATCH`, false)

	r := registrytest.Start(t)
	c, want := client(t, r.URL()), r.Add("t-value", registry.Avro, `"int"`)
	if err := r.SetMode("t-value", sr.ModeReadOnly); err != nil {
		t.Fatal(err)
	}
	if id, err := c.Register(t.Context(), registry.Avro, `"int"`); id != want {
		t.Errorf("got %d, %v for a schema that is there", id, err)
	}
	_, err = c.Register(t.Context(), registry.Avro, `"long"`)
	fails(t, err, `refuses the request for subject "t-value"`, false)
}

func TestBadOptions(t *testing.T) {
	const url = "https://registry.invalid"
	for _, c := range [][]string{
		{`option "schema_registry"`, "registry.invalid:1"},
		{`option "schema_registry"`, "http://me:1/" + secret + "@registry.invalid"},
		{`option "subject"`, url, "subject", ".."},
		{"needs schema_registry_username", url, "schema_registry_password", secret},
		{"cannot be combined", url, "schema_registry_username", "me", "schema_registry_token", secret},
		{"schema_registry_tls_ca", url, "schema_registry_tls_ca", "nonsense"},
		{"schema_registry_tls_", url, "schema_registry_tls_key", secret},
	} {
		_, err := open(c[1], c[2:]...)
		fails(t, err, c[0], false)
	}
}

func TestReferencesAreBounded(t *testing.T) {
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"schema": "{}", "references": [{"name": "next%d", "subject": "s", "version": 1}]}`, asked.Add(1))
	}))
	defer server.Close()
	_, fault, err := texts(client(t, server.URL)).Get(t.Context(), 1)
	if fails(t, fault, "refers to more than 1000 others", false); err != nil {
		t.Error(err)
	}
}

func TestAnswersAreBounded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	}))
	defer server.Close()
	_, _, err := texts(client(t, server.URL)).Get(t.Context(), 1)
	fails(t, err, "too large", true)
}
