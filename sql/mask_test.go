package sql

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMaskSecrets(t *testing.T) {
	// Each # is a secret.
	for _, want := range []string{
		"CREATE USER bob PASSWORD # ROLE admin",
		"create role bob with login encrypted password # read only; SELECT 'a'",
		"ALTER USER bob WITH (password = #, role = 'write')",
		"ALTER USER bob PASSWORD NULL",
		"CREATE USER bob IDENTIFIED BY #",
		"CREAT USER bob PASSWORD #",
		"CREATE USER bob PASWORD #",
		"EXPLAIN CREATE SECRET s AS #",
		"CREATE SECRET password WITH (value = #)",
		"SELECT 1; ALTER SECRET s AS # ; SELECT 2",
		"CREATE STREAM s (password TEXT DEFAULT 'a') WITH (path = 'b', sasl.password = #, 'api-key' = #, key = 'c')",
		"CREATE SINK s FROM v WITH (password = SECRET p, token = #, password_file = 'f')",
		"ALTER SINK s SET (aws_secret_access_key = #)",
		"ALTER SINK s SET (topic = 'a' password = #)",
		"SELECT secret, 'a' FROM t WHERE password = 'b'",
		"UPDATE t SET password = 'a'",
	} {
		for _, secret := range []string{"'hunter2'", "$x$hunter2;$x$", `E'hunter\'2'`, "'hun'\n'ter2'"} {
			script := strings.ReplaceAll(want, "#", secret)
			if got := MaskSecrets(script); got != strings.ReplaceAll(want, "#", maskLiteral) {
				t.Errorf("%s: got %s", script, got)
			}
		}
	}
}

func TestMaskSecretsWithinValues(t *testing.T) {
	for value, want := range map[string]string{
		"postgres://bob:hunter2@db/x":        "postgres://#@db/x",
		"postgres://bob:hun/ter2@db/x":       "postgres://#@db/x",
		"postgres://bob:hun@ter2@db/x":       "postgres://#@db/x",
		"https://host/a@b?token=hunter2&n=1": "https://host/a@b?token=#&n=1",
		"host=db password=hunter2 user=bob":  "host=db password=# user=bob",
	} {
		script := func(url string) string { return "ALTER SINK s SET (url = '" + url + "')" }
		if got := MaskSecrets(script(value)); got != script(strings.ReplaceAll(want, "#", Mask)) {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func TestMaskSecretsInComments(t *testing.T) {
	for options, want := range map[string]string{
		"a = 1, -- password = 'hunter2',\n b = 2":        "a = 1, /* # */\n b = 2",
		"token = 'a', /* token=hunter2*/ token = 'b'":    "token = '#', /* # */ token = '#'",
		"url = /* 'pg://bob:hunter2@db' */ SECRET u":     "url = /* # */ SECRET u",
		"token = 'a' /* token=hunter2 */ b, c = 1":       "token = '#', c = 1",
		"a = 1 -- ask Bob for the password\n /* b = 2*/": "a = 1 -- ask Bob for the password\n /* b = 2*/",
	} {
		if got := MaskSecrets("ALTER SINK s SET (" + options + ")"); got != "ALTER SINK s SET ("+strings.ReplaceAll(want, "#", Mask)+")" {
			t.Errorf("%s: got %s", options, got)
		}
	}
}

func TestSyntaxErrorsKeepSecrets(t *testing.T) {
	for _, script := range []string{
		"CREATE USER bob PASSWORD hunter2",
		`CREATE USER bob PASSWORD "hunter2"`,
		"CREATE USER bob PASSWORD 2hunter2",
		"CREATE USER bob 'hunter2'",
		"CREATE USER bob PASSWORD 'hunter2",
		"CREATE USER bob PASSWORD 'it's hunter2'",
		"CREATE USER bob PASSWORD 'a' hunter2",
		"CREATE USER bob PASSWORD 'hunter2' ROLE nobody",
		`CREATE USER "bob PASSWORD 'hunter2'`,
		"CREATE OR REPLACE SECRET s AS 'hunter2'",
		"DO $$ BEGIN CREATE USER bob PASSWORD 'hunter2'; END $$",
		"CREATE SECRET 'hunter2'",
		"CREATE SECRET s 'hunter2'",
		"CREATE SECRET s AS hunter2",
		"CREATE SECRET s WITH (valu = 'hunter2')",
		"CREATE SINK s FROM v WITH (password 'hunter2')",
		"CREATE SINK s FROM v WITH (a = SECRET 'hunter2')",
		"CREATE SINK s FROM v WITH (name = 'a, password = 'hunter2')",
		"CREATE SINK s FROM v WITH (url 'a://bob:hunter2@host')",
		"CREATE SINK s FROM v WITH (url = 'a://bob:hunter2@host)",
		"SELECT 1 2; CREATE SECRET s AS 'hunter2'",
		"SELECT 1 CREATE SECRET s AS 'hunter2'",
		"DELETE FROM t WHERE a ALTER USER bob PASSWORD 'hunter2'",
		"SELECT 'a; CREATE SECRET s AS 'hunter2'",
	} {
		var failure *Error
		for _, err := range Statements(script) {
			if err != nil {
				failure = AsError(err, InternalError)
			}
		}
		if failure == nil {
			t.Errorf("%s: no error", script)
		} else if shown := failure.Message + failure.Hint + failure.Excerpt(script) + MaskSecrets(script); strings.Contains(shown, "hunter") {
			t.Errorf("%s: shows %s", script, shown)
		}
	}
}

func TestExcerptPointsPastAMask(t *testing.T) {
	script := "CREATE USER b PASSWORD 'a' ROLE x"
	got := Errorf(SyntaxError, "").At(Pos(len(script))).Excerpt(script)
	if want := "LINE 1: CREATE USER b PASSWORD '********' ROLE x\n" + strings.Repeat(" ", 47) + "^"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMaskSecretsTakesAnyText(t *testing.T) {
	words := strings.Fields("create user secret with set password role ( ) , = . ; ' 'a' 'a://b@c' 5s x")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var script string
		for range random.IntN(12) {
			script += words[random.IntN(len(words))] + " "
		}
		if masked, at := maskAround(script, random.IntN(len(script)+1)); at < 0 || at > len(masked) {
			t.Fatalf("%s: offset %d is outside %s", script, at, masked)
		}
	}
}
