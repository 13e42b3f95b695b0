package engine

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

// TestEveryStatementHasARole reads the source, since Go cannot list the types of an interface.
func TestEveryStatementHasARole(t *testing.T) {
	read := func(pattern string) (all string) {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			all += string(text)
		}
		return all
	}
	_, roleFor, _ := strings.Cut(read("user_privilege.go"), ") roleFor(")
	roleFor, _, _ = strings.Cut(roleFor, "\n}\n")
	statements := regexp.MustCompile(`(?m)^func \((?:\w+ )?\*?(\w+)\) statement\(\)\s+\{`).FindAllStringSubmatch(read("../../sql/*.go"), -1)
	if len(statements) < 30 {
		t.Fatalf("found only %d kinds of statement", len(statements))
	}
	for _, s := range statements {
		if !regexp.MustCompile(`\*sql\.` + s[1] + `[,:]`).MatchString(roleFor) {
			t.Errorf("roleFor in user_privilege.go does not say who may run a *sql.%s", s[1])
		}
	}
}

func asWriter() *statement {
	return &statement{Session: &Session{shared: &shared{identity: newIdentity(sql.WriteRole)}}}
}

func TestUnknownStatementTakesAnAdmin(t *testing.T) {
	type unknown struct{ sql.Statement }
	if err := asWriter().authorize(unknown{&sql.Query{}}); err == nil || sql.AsError(err, "").Code != sql.InsufficientPrivilege {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAuthorize(b *testing.B) {
	st, query := asWriter(), &sql.Query{}
	for b.Loop() {
		if st.authorize(query) != nil {
			b.Fatal("refused")
		}
	}
}
