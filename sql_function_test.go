package streamsql

import (
	"fmt"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestArgumentsOfAStatementAreNotThoseOfAFunction(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE FUNCTION minus(int, int) RETURNS int RETURN $1 - $2`)
	if got := mustQuery(t, db, `SELECT minus($2, $1)`, 1, 10); !slices.Equal(got, []string{"9"}) {
		t.Errorf("got %q", got)
	}
}

func TestFunctionsThatDoubleTheirCallsAreRefused(t *testing.T) {
	db := openTest(t, engine.Config{})
	_, err := db.Exec(t.Context(), `CREATE FUNCTION f0() RETURNS int RETURN 0`)
	for n := 1; n < 40 && err == nil; n++ {
		_, err = db.Exec(t.Context(), fmt.Sprintf(`CREATE FUNCTION f%d() RETURNS int RETURN f%d() + f%[2]d()`, n, n-1))
	}
	expectCode(t, err, "54001")
}
