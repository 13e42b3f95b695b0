package shell

import (
	"fmt"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for _, name := range []string{"PGPORT", "PGDATABASE", "PGSSLMODE", "PGSERVICE"} {
		t.Setenv(name, "")
	}
	t.Setenv("PGUSER", "me")
	t.Setenv("PGPASSWORD", "set")
	for address, want := range map[string]string{
		"db:6000":       "me:set@db:6000/streamsql true",
		":6000":         "me:set@localhost:6000/streamsql true",
		"[::1]:6000":    "me:set@::1:6000/streamsql true",
		"postgres://db": "me:set@db:5433/streamsql true",
		"postgresql://a:b%2F@db/x?sslmode=disable":  "a:b/@db:5433/x false",
		"postgres://db/x?port=6000&sslmode=require": "me:set@db:6000/x true",
	} {
		c, err := Remote(address)
		if err != nil || !IsAddress(address) {
			t.Fatalf("%s: %v", address, err)
		}
		if got := fmt.Sprintf("%s:%s@%s:%d/%s %v", c.User, c.Password, c.Host, c.Port, c.Database, c.TLSConfig != nil); got != want {
			t.Errorf("%s gave %s", address, got)
		}
	}
	t.Setenv("PGUSER", "")
	for address, want := range map[string]string{
		"db:6000": "streamsql", "postgres://:b@db?": "streamsql", "postgres://a@db": "a", "postgres://db?user=a": "a",
	} {
		if c, err := Remote(address); err != nil || c.User != want {
			t.Errorf("%s gave %+v, %v", address, c, err)
		}
	}
	for _, text := range []string{"serv", "localhost", "db:port", "db:70000", "a:b@db:1", "mysql://db:1", "a/b:1", ""} {
		if IsAddress(text) {
			t.Errorf("%q is taken for an address", text)
		}
	}
	for _, address := range []string{"postgres://a:hidden/x@db", "postgres://a:hidden@db?sslmode=maybe"} {
		if _, err := Remote(address); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
