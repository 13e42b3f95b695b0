package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

// standIns has, for each address that the manual may write, a function that returns the address
// of a server that the test has started.
type standIns map[string]func() string

// addressInSQL matches the value of an option that takes an address, however it is written, and
// any other string that looks like one. Its first group is the option's name, and one of the
// others the value.
var addressInSQL = regexp.MustCompile(`(?i)((?:brokers|url|schema_registry)['"]?\s*=\s*)('[^']*'|\S+)` +
	`|('[^'\n]*(?:://|\bhost=|localhost|[a-z]:\d{2,5}\b|\d+(?:\.\d+){3})[^'\n]*')`)

// redirect returns statements that reach only the stand-ins, or an error if they have any other address.
func (s standIns) redirect(statements string) (string, error) {
	var unknown []error
	redirected := addressInSQL.ReplaceAllStringFunc(statements, func(match string) string {
		groups := addressInSQL.FindStringSubmatch(match)
		option, address := groups[1], groups[2]+groups[3]
		standIn, ok := s[strings.Trim(address, "'")]
		if !ok {
			unknown = append(unknown, fmt.Errorf("no server of the test stands in for %s", address))
			return ""
		}
		return option + sql.QuoteLiteral(standIn())
	})
	if unknown != nil {
		return "", errors.Join(unknown...)
	}
	return redirected, nil
}

func TestManualAddressesAreReplacedOrRefused(t *testing.T) {
	s := standIns{"written:9092": func() string { return "own:1" }}
	for statements, want := range map[string]string{
		`WITH (topic = 't', brokers = 'written:9092')`: `WITH (topic = 't', brokers = 'own:1')`,
		`WITH ('brokers'='written:9092')`:              `WITH ('brokers'='own:1')`,
		`CREATE SECRET s AS 'written:9092'`:            `CREATE SECRET s AS 'own:1'`,
		`SELECT '2025-01-31T09:00', 'hits:'`:           `SELECT '2025-01-31T09:00', 'hits:'`,
	} {
		if got, err := s.redirect(statements); got != want {
			t.Errorf("%s: got %s, %v", statements, got, err)
		}
	}
	for _, statements := range []string{
		`WITH (brokers = 'other')`,
		`WITH (BROKERS = other)`,
		`WITH (brokers = 'written:9092, other:9092')`,
		`WITH (url = SECRET s)`,
		`WITH (oauth_token_url = $$other$$)`,
		`WITH (endpoint = 'https://other/')`,
		`WITH (server = 'other:6379')`,
		`WITH (server = '192.0.2.1')`,
		`WITH (connection = 'host=other')`,
	} {
		if got, err := s.redirect(statements); err == nil {
			t.Errorf("%s: got %s, want an error", statements, got)
		}
	}
}
