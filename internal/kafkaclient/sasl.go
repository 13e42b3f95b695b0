package kafkaclient

import (
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

const mechanismOption = "sasl_mechanism"

// readLogin returns nil if the options have none. It leaves what is wrong in their Err.
func readLogin(o *connector.Options) sasl.Mechanism {
	if name := strings.ToUpper(o.String(mechanismOption, "")); name == "GSSAPI" || name == "AWS_MSK_IAM" {
		o.Fail(mechanismOption, sql.Unsupported(0, "SASL mechanism "+name))
	}
	mechanism := o.OneOf(mechanismOption, "", "plain", "scram-sha-256", "scram-sha-512", "oauthbearer")
	if mechanism == "oauthbearer" {
		refuseAny(o, "does not go with sasl_mechanism = 'OAUTHBEARER'", "username", "password")
		return readOAuth(o)
	}
	refuseAny(o, "needs sasl_mechanism = 'OAUTHBEARER'", "oauth_token", "oauth_token_url")
	if mechanism == "" {
		// To assume PLAIN would send a password that was meant for SCRAM as it is.
		refuseAny(o, "needs sasl_mechanism: 'PLAIN', 'SCRAM-SHA-256' or 'SCRAM-SHA-512'", "username", "password")
		return nil
	}
	user, password := requireText(o, "username"), requireText(o, "password")
	switch mechanism {
	case "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	}
	return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
}

// refuseOption is Options.Refuse without the value, which may be a credential.
func refuseOption(o *connector.Options, name, problem string) {
	o.Fail(name, sql.Errorf(sql.InvalidParameterValue, "option %q %s", name, problem))
}

// refuseAny refuses those of some options that are given.
func refuseAny(o *connector.Options, problem string, names ...string) {
	for _, name := range names {
		if _, given := o.Lookup(name); given {
			refuseOption(o, name, problem)
		}
	}
}

func requireText(o *connector.Options, name string) string {
	value := o.Required(name)
	if value == "" {
		refuseOption(o, name, "is empty")
	}
	return value
}
