package main

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/internal/registrytest"
)

// fakeServers returns the stand-ins that run in this process. Each starts when the page first uses it.
// The working folder has to be the page's.
func fakeServers(t *testing.T, p page) standIns {
	return standIns{
		"localhost:9092":                         sync.OnceValue(func() string { return brokerFor(t, p) }),
		"a.example.com:9093, b.example.com:9093": sync.OnceValue(func() string { return securedBrokerFor(t, p) }),
		"http://localhost:8081":                  sync.OnceValue(func() string { return registryOfSchemas(t) }),
		"https://example.com/hooks/hits":         sync.OnceValue(func() string { return acceptingWebServer(t) }),
	}
}

// brokerFor has every topic that a page names.
func brokerFor(t *testing.T, p page, options ...kfake.Opt) string {
	var topics []string
	for _, option := range regexp.MustCompile(`\btopic'? = '([^']+)'`).FindAllStringSubmatch(p.text, -1) {
		topics = append(topics, option[1])
	}
	slices.Sort(topics)
	_, brokers := kafkatest.Fake(t, append(options, kfake.SeedTopics(1, slices.Compact(topics)...))...)
	return brokers
}

// securedBrokerFor wants TLS and the login that docs/kafka.md shows. It writes its authority to ca.pem.
func securedBrokerFor(t *testing.T, p page) string {
	authority := kafkatest.NewAuthority(t, "authority")
	if err := os.WriteFile("ca.pem", []byte(authority.PEM), 0o600); err != nil {
		t.Fatal(err)
	}
	return brokerFor(t, p,
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{authority.Issue(t, "broker").Certificate}}),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "engine", "correct horse"))
}

// registryOfSchemas has each Avro schema in the folder schemas, under the file's name.
func registryOfSchemas(t *testing.T) string {
	registry := registrytest.Start(t)
	files, err := os.ReadDir("schemas")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		schema, err := os.ReadFile(filepath.Join("schemas", file.Name()))
		if err != nil {
			t.Fatal(err)
		}
		registry.Add(strings.TrimSuffix(file.Name(), ".avsc"), sr.TypeAvro, string(schema))
	}
	return registry.URL()
}

func acceptingWebServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.URL
}
