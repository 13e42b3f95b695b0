//go:build integration && linux

package kafka_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// unsignedToken is what a broker takes that has no validator of its own.
func unsignedToken(subject string, life time.Duration) string {
	claims := fmt.Sprintf(`{"sub": %q, "iat": %d, "exp": %d}`, subject, time.Now().Unix()-1, time.Now().Add(life).Unix())
	return base64.RawURLEncoding.EncodeToString([]byte(`{"alg": "none"}`)) + "." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + "."
}

// securedBroker has a listener for each way to connect. The users ann and bob may do everything.
func securedBroker(t *testing.T, authority kafkatest.Certificate, nowhere string) *kafkatest.Broker {
	server, oneLine := authority.Issue(t, "broker.test"), strings.NewReplacer("\n", `\n`).Replace
	settings := []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS;User:ann;User:bob;User:CN=ann",
		"ssl.keystore.type=PEM", "ssl.keystore.key=" + oneLine(server.KeyPEM), "ssl.keystore.certificate.chain=" + oneLine(server.PEM),
		"ssl.truststore.type=PEM", "ssl.truststore.certificates=" + oneLine(authority.PEM), "listener.name.mutual.ssl.client.auth=required",
		"connections.max.reauth.ms=3600000", "listener.name.brief.scram-sha-256.connections.max.reauth.ms=2000",
	}
	for listener, mechanisms := range map[string][]string{
		"login": {"PLAIN", "SCRAM-SHA-256"}, "both": {"SCRAM-SHA-512"}, "oauth": {"OAUTHBEARER"}, "brief": {"SCRAM-SHA-256"},
	} {
		settings = append(settings, "listener.name."+listener+".sasl.enabled.mechanisms="+strings.Join(mechanisms, ","))
		for _, mechanism := range mechanisms {
			module := map[string]string{
				"PLAIN":       `plain.PlainLoginModule required user_ann="hunter2" user_nobody="hunter2" user_onlooker="hunter2" user_worker="hunter2"`,
				"OAUTHBEARER": `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"`,
			}[mechanism]
			settings = append(settings, fmt.Sprintf("listener.name.%s.%s.sasl.jaas.config=org.apache.kafka.common.security.%s;",
				listener, strings.ToLower(mechanism), cmp.Or(module, "scram.ScramLoginModule required")))
		}
	}
	return kafkatest.Own(t, kafkatest.Config{
		Settings: settings,
		Listeners: map[string]string{
			"SECURE": "SSL", "MUTUAL": "SSL", "BOTH": "SASL_SSL", "ASTRAY": "PLAINTEXT",
			"LOGIN": "SASL_PLAINTEXT", "OAUTH": "SASL_PLAINTEXT", "BRIEF": "SASL_PLAINTEXT",
		},
		Misadvertised: map[string]string{"ASTRAY": nowhere},
		Format:        []string{"--add-scram", "SCRAM-SHA-256=[name=ann,password=hunter2]", "--add-scram", "SCRAM-SHA-512=[name=ann,password=hunter2]"},
	})
}

// grantACLs gives the user worker what docs/kafka.md says is needed, and onlooker too little.
func grantACLs(t *testing.T, broker *kafkatest.Broker) {
	admin := broker.Admin(t)
	for _, acl := range []*kadm.ACLBuilder{
		kadm.NewACLs().Allow("User:onlooker").Topics("clicks").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe),
		kadm.NewACLs().Allow("User:worker").Topics("clicks", "streamsql-markers").ResourcePatternType(kadm.ACLPatternLiteral).
			Operations(kadm.OpRead, kadm.OpWrite, kadm.OpDescribeConfigs),
		kadm.NewACLs().Allow("User:worker").Topics("streamsql-markers").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpCreate),
		kadm.NewACLs().Allow("User:worker").TransactionalIDs("streamsql-").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpWrite),
	} {
		results, err := admin.CreateACLs(t.Context(), acl)
		for _, result := range results {
			err = cmp.Or(err, result.Err)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestIntegrationOfSecurity(t *testing.T) {
	authority, stranger, nowhere := kafkatest.NewAuthority(t, "ca"), kafkatest.NewAuthority(t, "stranger"), kafkatest.FreeAddress(t)
	broker := securedBroker(t, authority, nowhere)
	grantACLs(t, broker)
	broker.CreateTopic(t, "clicks", 2) // once a broker knows it, it knows the ACLs too

	var issued atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		life := map[string]int{"steady": 3600, "hasty": 4}[id]
		if w.Header().Set("Content-Type", "application/json"); secret != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_client"}`)
			return
		} else if id == "hasty" {
			issued.Add(1)
		}
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": %d}`, unsignedToken("ann", time.Duration(life+1)*time.Second), life)
	}))
	t.Cleanup(issuer.Close)

	silent := httptest.NewUnstartedServer(nil)
	t.Cleanup(silent.Close)

	on := func(listener string) string { return at(broker.Addresses[listener]) }
	plain, oauth := at(broker.Brokers), on("OAUTH")+", sasl_mechanism = 'OAUTHBEARER'"
	client := func(url, id, secret string) string {
		return oauth + fmt.Sprintf(", oauth_token_url = '%s', oauth_client_id = '%s', oauth_client_secret = '%s'", url, id, secret)
	}
	checkAccess(t,
		works("TLS", on("SECURE")+trusting(authority)),
		works("mutual TLS", on("MUTUAL")+trusting(authority)+showing(authority.Issue(t, "ann"))),
		works("PLAIN", on("LOGIN")+loginAs("PLAIN", "ann", "hunter2")),
		works("SCRAM-SHA-256", on("LOGIN")+loginAs("SCRAM-SHA-256", "ann", "hunter2")),
		works("SCRAM-SHA-512 over TLS", on("BOTH")+trusting(authority)+loginAs("SCRAM-SHA-512", "ann", "hunter2")),
		works("a token", oauth+", oauth_extensions = 'pool=a, zone=b', oauth_token = '"+unsignedToken("ann", time.Hour)+"'"),
		works("client credentials", client(issuer.URL, "steady", "hunter2")),
		works("the ACLs that are needed", on("LOGIN")+loginAs("PLAIN", "worker", "hunter2")),

		refused("a misspelt topic", strings.Replace(plain, "clicks", "click", 1), "42704", `Did you mean "clicks"`),
		refused("no answer", at(silent.Listener.Addr().String()), "08006", "no answer in time"),
		refused("a wrong address is advertised", on("ASTRAY"), "08006", nowhere, "advertised.listeners"),
		refused("TLS to plaintext", plain+", tls = true", "08006", "does not use TLS"),
		refused("TLS to plaintext with SASL", on("LOGIN")+", tls = true"+loginAs("PLAIN", "ann", "hunter2"), "08006", "does not use TLS"),
		refused("plaintext to TLS", on("SECURE"), "08006", "requires TLS"),
		refused("plaintext to TLS with SASL", on("BOTH")+loginAs("SCRAM-SHA-512", "ann", "hunter2"), "08006", "requires TLS"),
		refused("another authority", on("SECURE")+trusting(stranger), "08006", "unknown authority", "tls_ca"),
		refused("no client certificate", on("MUTUAL")+trusting(authority), "28000", "tls_cert"),
		refused("a stranger's certificate", on("MUTUAL")+trusting(authority)+showing(stranger.Issue(t, "ann")), "28000", "tls_cert"),
		refused("no login", on("LOGIN"), "28000", "requires SASL", "SCRAM-SHA-256"),
		refused("no login over TLS", on("BOTH")+trusting(authority), "28000", "requires SASL", "SCRAM-SHA-512"),
		refused("a login too many", plain+loginAs("PLAIN", "ann", "hunter2"), "28000", "takes no SASL login"),
		refused("another mechanism", on("LOGIN")+loginAs("SCRAM-SHA-512", "ann", "hunter2"), "28000", "does not offer", "PLAIN"),
		refused("a wrong password", on("LOGIN")+loginAs("PLAIN", "ann", "hunter9"), "28P01", "wrong username or password"),
		refused("a wrong password for SCRAM", on("LOGIN")+loginAs("SCRAM-SHA-256", "ann", "hunter9"), "28P01", "wrong username or password"),
		refused("an expired token", oauth+", oauth_token = '"+unsignedToken("ann", -time.Hour)+"'", "28P01", "OAuth token"),
		refused("a wrong client secret", client(issuer.URL, "steady", "hunter9"), "28P01", "OAuth server", "invalid_client"),
		refused("no OAuth server", client("http://"+nowhere, "steady", "hunter2"), "08006", "OAuth server at "+nowhere),
		refused("no ACL", on("LOGIN")+loginAs("PLAIN", "nobody", "hunter2"), "42501", `topic "clicks"`),
		refused("only to describe", on("LOGIN")+loginAs("PLAIN", "onlooker", "hunter2"), "42501", "permission denied to"),
	)

	t.Run("a password is replaced", func(t *testing.T) { replacePassword(t, broker) })
	t.Run("rows flow while tokens expire", func(t *testing.T) {
		t.Parallel()
		db, topic := openForAccess(t), broker.Topic(t, 1)
		access{}.expect(t, db, "CREATE STREAM local (n INT); CREATE SINK writing FROM local WITH (connector = 'kafka', format = 'json', "+
			strings.Replace(client(issuer.URL, "hasty", "hunter2"), "clicks", topic, 1)+")")
		written := 0
		kafkatest.Eventually(t, "a third token", func(context.Context) error {
			access{}.expect(t, db, `INSERT INTO local VALUES (1); FLUSH`)
			if written++; issued.Load() < 3 {
				return fmt.Errorf("%d have been issued", issued.Load())
			}
			return nil
		})
		if got := len(broker.Consume(t, topic)); got != written {
			t.Errorf("got %d of %d rows", got, written)
		}
	})
}

// replacePassword has a stream and a sink wait out a login that is refused, and lose nothing.
func replacePassword(t *testing.T, broker *kafkatest.Broker) {
	t.Parallel()
	db, in, out := openForAccess(t), broker.Topic(t, 1), broker.Topic(t, 1)
	setPassword := func(password string) {
		change := kadm.UpsertSCRAM{User: "bob", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: password}
		if results, err := broker.Admin(t).AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{change}); cmp.Or(err, results.Error()) != nil {
			t.Fatal(err, results)
		}
		broker.Topic(t, 1) // once a broker knows it, it knows the password too
	}
	setPassword("hunter2")
	with := "WITH (connector = 'kafka', format = 'json', brokers = '" + broker.Addresses["BRIEF"] +
		"', sasl_mechanism = 'SCRAM-SHA-256', username = 'bob', password = SECRET pw, topic = "
	access{}.expect(t, db, fmt.Sprintf(`CREATE SECRET pw AS 'hunter2'; CREATE STREAM s (n INT) %[1]s '%[2]s'); CREATE STREAM local (n INT);
		CREATE SINK writing %[1]s '%[3]s') AS TABLE s UNION ALL TABLE local`, with, in, out))
	setPassword("hunter3")
	written := 0
	kafkatest.Eventually(t, "both to be refused", func(context.Context) error {
		broker.Produce(t, in, kafkatest.Values(0, `{"n": 1}`)...)
		access{}.expect(t, db, `INSERT INTO local VALUES (2)`)
		written += 2
		states := lastText(t, db, `SELECT string_agg(concat(status, ' ', last_error), '; ')
			FROM (SELECT status, last_error FROM streamsql.sinks UNION ALL SELECT status, last_error FROM streamsql.sources WHERE name = 's') both_ends`)
		if strings.Count(states, "retrying") != 2 || strings.Count(states, "wrong username or password") != 2 {
			return errors.New(states)
		}
		return nil
	})
	access{}.expect(t, db, `ALTER SECRET pw AS 'hunter3'; FLUSH`)
	if got := len(broker.Consume(t, out)); got != written {
		t.Errorf("got %d of %d rows", got, written)
	}
}
