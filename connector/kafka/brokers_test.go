package kafka_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/kafka"
	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/sql"
)

// access is some options for reaching a topic, and what is to come of them.
type access struct {
	name, options string
	// code is empty if they work. Otherwise the error's message, detail and hint have all of says.
	code string
	says []string
}

func works(name, options string) access { return access{name: name, options: options} }

func refused(name, options, code string, says ...string) access {
	return access{name, options, code, says}
}

func openForAccess(t *testing.T) *streamsql.DB {
	t.Helper()
	db, err := streamsql.Open(t.Context(), streamsql.Options{Parallelism: 1, Connectors: []connector.Connector{kafka.Connector()}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// checkAccess tries each as a sink and as a stream. Where they work, a row has to go round.
func checkAccess(t *testing.T, all ...access) {
	t.Helper()
	for _, a := range all {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			db, mark := openForAccess(t), kafkatest.Name("row")
			with := "WITH (connector = 'kafka', format = 'json', " + a.options + ")"
			a.expect(t, db, `CREATE STREAM local (mark TEXT); CREATE SINK writing FROM local `+with)
			if a.expect(t, db, `CREATE STREAM reading (mark TEXT) `+with); a.code != "" {
				return
			}
			a.expect(t, db, `INSERT INTO local VALUES ('`+mark+`'); FLUSH`)
			// Another case's open transaction may hold it back.
			kafkatest.Eventually(t, "the row", func(context.Context) error {
				if n := lastText(t, db, `SELECT count(*)::text FROM reading WHERE mark = '`+mark+`'`); n != "1" {
					return fmt.Errorf("it is there %s times", n)
				}
				return nil
			})
		})
	}
}

func (a access) expect(t *testing.T, db *streamsql.DB, statement string) {
	t.Helper()
	_, err := db.Exec(t.Context(), statement)
	e, failed := errors.AsType[*streamsql.Error](err)
	if a.code == "" && err == nil {
		return
	} else if !failed {
		t.Fatalf("%.60s: got %v, want %s", statement, err, a.code)
	}
	said := e.Message + "\n" + e.Detail + "\n" + e.Hint
	lacks := func(text string) bool { return !strings.Contains(said, text) }
	if e.Code != a.code || slices.ContainsFunc(a.says, lacks) || !lacks("hunter") || !lacks("-----BEGIN") {
		t.Fatalf("%.60s: got %s %s\nwant %s %q", statement, e.Code, said, a.code, a.says)
	}
}

// lastText returns the last column of a query's first row.
func lastText(t *testing.T, db *streamsql.DB, query string) (text string) {
	t.Helper()
	rows, err := db.Query(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	if !rows.Next() || rows.Scan(slices.Repeat([]any{&text}, len(rows.Columns()))...) != nil {
		t.Fatalf("%s gives no text: %v", query, rows.Err())
	}
	return text
}

func at(brokers string) string { return "brokers = '" + brokers + "', topic = 'clicks'" }

func loginAs(mechanism, user, password string) string {
	return fmt.Sprintf(", sasl_mechanism = '%s', username = '%s', password = '%s'", mechanism, user, password)
}

func trusting(authority kafkatest.Certificate) string { return ", tls_ca = '" + authority.PEM + "'" }

func showing(c kafkatest.Certificate) string {
	return ", tls_cert = '" + c.PEM + "', tls_key = '" + c.KeyPEM + "'"
}

func TestConnectionOptionsAreChecked(t *testing.T) {
	authority := kafkatest.NewAuthority(t, "ca")
	one, other, here := authority.Issue(t, "one"), authority.Issue(t, "other"), at(kafkatest.FreeAddress(t))
	oauth := here + ", sasl_mechanism = 'oauthbearer'"
	client := oauth + ", oauth_client_id = 'a', oauth_client_secret = 'hunter2'"
	checkAccess(t,
		refused("no brokers", "topic = 'a'", "22023", `"brokers" is required`),
		refused("empty brokers", at(" , "), "22023", "host:port"),
		refused("a URL", at("http://127.0.0.1:1/"), "22023", "host:port"),
		refused("a bad port", at("127.0.0.1:70000"), "22023", "1 to 65535"),
		refused("two topics", strings.Replace(here, "clicks", "a,b", 1), "22023", "one topic"),
		refused("tls off", here+", tls = false"+trusting(authority), "22023", `"tls"`),
		refused("no certificate", here+", tls_ca = '-----BEGIN CERTIFICATE-----'", "22023", "no certificate"),
		refused("an authority for nothing", here+", tls_skip_verify = true"+trusting(authority), "22023", "no effect"),
		refused("no such file", here+", tls_key = 'hunter2'", "58P01", "neither PEM text nor a file"),
		refused("no key", here+", tls_cert = '"+one.PEM+"'", "22023", "needs tls_key"),
		refused("another's key", here+", tls_cert = '"+one.PEM+"', tls_key = '"+other.KeyPEM+"'", "22023", "does not match"),
		refused("a key that would show", here+", tls_cert = '"+one.PEM+one.KeyPEM+"'", "22023", "has a private key"),
		refused("an encrypted key", here+strings.ReplaceAll(showing(one), "PRIVATE", "ENCRYPTED PRIVATE"), "0A000", "encrypted key"),
		refused("Kerberos", here+", sasl_mechanism = 'gssapi'", "0A000", "GSSAPI"),
		refused("a misspelt mechanism", here+loginAs("scram-sha256", "a", "hunter2"), "22023", `Did you mean "scram-sha-256"`),
		refused("no mechanism", here+", username = 'a', password = 'hunter2'", "22023", "needs sasl_mechanism"),
		refused("no password", here+", sasl_mechanism = 'PLAIN', username = 'a'", "22023", `"password" is required`),
		refused("no token", oauth, "22023", "either oauth_token or oauth_token_url"),
		refused("a token with its scheme", oauth+", oauth_token = 'Bearer hunter2'", "22023", "the token alone"),
		refused("a token alone", here+", oauth_token = 'hunter2'", "22023", "OAUTHBEARER"),
		refused("a bad extension", oauth+", oauth_token = 'hunter2', oauth_extensions = 'a'", "22023", "name=value"),
		refused("a bad token URL", client+", oauth_token_url = 'a:hunter2@b'", "22023", "https://"),
	)
}

func TestWrongBrokersAndTopics(t *testing.T) {
	_, brokers := kafkatest.Fake(t, kfake.SeedTopics(2, "clicks", "orders"))
	// It answers at once, where others would wait for the end of a line.
	web := httptest.NewUnstartedServer(nil)
	web.Config.ConnState = func(conn net.Conn, _ http.ConnState) { fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\n") }
	web.Start()
	t.Cleanup(web.Close)
	silent := httptest.NewUnstartedServer(nil)
	t.Cleanup(silent.Close)
	away := kafkatest.FreeAddress(t)
	checkAccess(t,
		works("the others are silent", at(brokers+strings.Repeat(","+silent.Listener.Addr().String(), 9))),
		works("one of several is there", at(away+" , PLAINTEXT://"+brokers+",")),
		refused("nobody there", at(away), "08006", "cannot reach the Kafka broker at "+away, "connection refused"),
		refused("a web server", at(web.Listener.Addr().String()), "08006", "does not answer as a Kafka broker"),
		refused("a misspelt topic", strings.Replace(at(brokers), "clicks", "clikcs", 1), "42704", `topic "clikcs" does not exist`, `Did you mean "clicks"`),
	)
}

func TestLogins(t *testing.T) {
	onClicks := func(operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: "clicks", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	_, brokers := kafkatest.Fake(t, kfake.SeedTopics(1, "clicks"), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.Superuser("PLAIN", "ann", "hunter2"), kfake.Superuser("SCRAM-SHA-256", "bob", "hunter3"), kfake.Superuser("SCRAM-SHA-512", "cy", "hunter4"),
		kfake.User("PLAIN", "nobody", "hunter5"), kfake.User("PLAIN", "onlooker", "hunter6", onClicks(kmsg.ACLOperationDescribe)))
	here := at(brokers)
	checkAccess(t,
		works("PLAIN", here+loginAs("PLAIN", "ann", "hunter2")),
		works("SCRAM-SHA-256", here+loginAs("scram-sha-256", "bob", "hunter3")),
		works("SCRAM-SHA-512", here+loginAs("SCRAM-SHA-512", "cy", "hunter4")),
		refused("a wrong password", here+loginAs("PLAIN", "ann", "hunter9"), "28P01", "wrong username or password"),
		refused("a wrong password for SCRAM", here+loginAs("SCRAM-SHA-512", "cy", "hunter9"), "28P01", "wrong username or password"),
		refused("no login", here, "28000", "requires SASL", "SCRAM-SHA-512"),
		refused("another mechanism", here+", sasl_mechanism = 'OAUTHBEARER', oauth_token = 'hunter2'", "28000", "does not offer", "It offers PLAIN"),
		refused("no ACL", here+loginAs("PLAIN", "nobody", "hunter5"), "42501", `topic "clicks"`, "ACL"),
		refused("only to describe", here+loginAs("PLAIN", "onlooker", "hunter6"), "42501", "permission denied to", `topic "clicks"`),
	)
}

func TestTLS(t *testing.T) {
	authority, stranger := kafkatest.NewAuthority(t, "ca"), kafkatest.NewAuthority(t, "stranger")
	server, client := authority.Issue(t, "broker.test"), authority.Issue(t, "client")
	trusted := x509.NewCertPool()
	trusted.AddCert(authority.Leaf)
	serve := func(check tls.ClientAuthType) string {
		_, brokers := kafkatest.Fake(t, kfake.SeedTopics(1, "clicks"),
			kfake.TLS(&tls.Config{Certificates: []tls.Certificate{server.Certificate}, ClientAuth: check, ClientCAs: trusted}))
		return at(brokers)
	}
	oneWay, mutual := serve(tls.NoClientCert), serve(tls.RequireAndVerifyClientCert)
	file := filepath.Join(t.TempDir(), "all.pem")
	if err := os.WriteFile(file, []byte(client.PEM+client.KeyPEM+authority.PEM), 0o600); err != nil {
		t.Fatal(err)
	}
	checkAccess(t,
		works("an authority", oneWay+trusting(authority)),
		works("a name", oneWay+trusting(authority)+", tls_server_name = 'broker.test'"),
		works("unverified", oneWay+", tls_skip_verify = true"),
		works("mutual", mutual+trusting(authority)+showing(client)),
		works("files", mutual+fmt.Sprintf(", tls_ca = '%[1]s', tls_cert = '%[1]s', tls_key = '%[1]s'", file)),
		refused("plaintext", oneWay, "08006", "requires TLS", "tls = true"),
		refused("the system's authorities", oneWay+", tls = true", "08006", "unknown authority", "tls_ca"),
		refused("another authority", oneWay+trusting(stranger), "08006", "unknown authority", "tls_ca"),
		refused("another name", oneWay+trusting(authority)+", tls_server_name = 'other.test'", "08006", "broker.test", "tls_server_name"),
		refused("no client certificate", mutual+trusting(authority), "28000", "tls_cert"),
		refused("a stranger's certificate", mutual+trusting(authority)+showing(stranger.Issue(t, "client")), "28000", "tls_cert"),
	)
}

func TestResumeReadsACertificateThatWasMissingAtTheStart(t *testing.T) {
	authority, file := kafkatest.NewAuthority(t, "ca"), filepath.Join(t.TempDir(), "ca.pem")
	_, brokers := kafkatest.Fake(t, kfake.SeedTopics(1, "clicks"),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{authority.Issue(t, "broker").Certificate}}))
	r := newTableRig(t)
	r.must(os.WriteFile(file, []byte(authority.PEM), 0o600))
	r.run(fmt.Sprintf(`CREATE STREAM local (n INT); CREATE SINK out FROM local %[1]s;
		CREATE STREAM s (n INT) %[1]s; CREATE VIEW v AS SELECT n FROM s; CREATE TABLE t (n INT) %[1]s`,
		"WITH (connector = 'kafka', "+at(brokers)+", tls_ca = '"+file+"')"))
	r.must(os.Rename(file, file+".away"))
	r.restart()
	r.run(`INSERT INTO local VALUES (1)`)
	r.refuses(`SELECT * FROM s`, "tls_ca")
	kafkatest.Eventually(t, "the failures", func(context.Context) error {
		const failed = `SELECT count(DISTINCT name)::text FROM (
			SELECT name, status FROM streamsql.sources UNION ALL SELECT name, status FROM streamsql.sinks) o WHERE status = 'failed'`
		if n := lastText(t, r.db, failed); n != "3" {
			return fmt.Errorf("there are %s", n)
		}
		return nil
	})

	r.must(os.Rename(file+".away", file))
	for _, statement := range []string{`RESUME out`, `RESUME s`, `RESUME t`, `FLUSH`, `FLUSH`} { // the first writes, the second reads
		r.run(statement)
	}
	r.has(`SELECT * FROM s UNION ALL SELECT * FROM v UNION ALL SELECT * FROM t`, "(1)", "(1)", "(1)")
}

func TestCredentialsAreMasked(t *testing.T) {
	authority := kafkatest.NewAuthority(t, "ca")
	client := authority.Issue(t, "client")
	_, brokers := kafkatest.Fake(t, kfake.SeedTopics(1, "clicks"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "hunter2"),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{authority.Issue(t, "broker").Certificate}}))
	db, with := openForAccess(t), "WITH (connector = 'kafka', format = 'json', "+at(brokers)
	access{}.expect(t, db, "CREATE STREAM s (n INT) "+with+trusting(authority)+showing(client)+loginAs("PLAIN", "ann", "hunter2")+")")
	if shown := lastText(t, db, "SHOW CREATE STREAM s"); strings.Contains(shown, "hunter") || strings.Contains(shown, "PRIVATE") || !strings.Contains(shown, "'ann'") {
		t.Errorf("got %s", shown)
	}
	for _, option := range []string{"oauth_token", "oauth_client_secret", "oauth_tls_key", "schema_registry_tls_key"} {
		if shown := sql.MaskSecrets("CREATE SINK s FROM v WITH (" + option + " = 'hunter2')"); strings.Contains(shown, "hunter") {
			t.Errorf("got %s", shown)
		}
	}

	access{}.expect(t, db, fmt.Sprintf(`CREATE SECRET ca AS '%s'; CREATE SECRET pw AS 'hunter2';
		CREATE STREAM hidden (n INT) %s, tls_ca = SECRET ca, sasl_mechanism = 'PLAIN', username = 'ann', password = SECRET pw)`, authority.PEM, with))
	access{code: "28P01"}.expect(t, db, `ALTER SECRET pw AS 'hunter9'`)
}
