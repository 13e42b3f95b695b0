package streamsql

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

func TestRowsHaveTheNoticesOfAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sales.csv")
	if err := os.WriteFile(path, []byte("Sales\nn,s,t\n1,a,b\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	rows, err := openTest(t, engine.Config{}).Query(t.Context(), "SELECT * FROM "+sql.QuoteLiteral(path))
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	if got := strings.Join(rows.Notices(), "; "); got != path+": the line above the header is skipped" {
		t.Errorf("got %q", got)
	}
}
