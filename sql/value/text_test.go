package value

import (
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/sql"
)

func zoneNamed(t testing.TB, name string) *Zone {
	t.Helper()
	location, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return NewZone(location)
}

// reprint parses text as the named type and prints the value.
func reprint(typeName string, text []byte, zone *Zone) ([]byte, error) {
	name, modifiers, _ := strings.Cut(typeName, "(")
	precision, scale := 6, 0
	_, _ = fmt.Sscanf(modifiers, "%d,%d", &precision, &scale)
	round := func(micros int64, kind sql.Kind) int64 {
		return RoundToPrecision(micros, sql.Type{Kind: kind, DroppedDigits: 6 - precision})
	}
	kinds := map[string]sql.Kind{
		"smallint": sql.SmallInt, "integer": sql.Int, "bigint": sql.BigInt, "real": sql.Real, "double precision": sql.Double,
	}
	switch name {
	case "boolean":
		x, err := ParseBool(text)
		return AppendBool(nil, x), err
	case "smallint", "integer", "bigint":
		x, err := ParseInt(text, kinds[name])
		return strconv.AppendInt(nil, x, 10), err
	case "real", "double precision":
		x, err := ParseFloat(text, kinds[name])
		return AppendFloat(nil, x, kinds[name]), err
	case "numeric":
		x, err := ParseDecimal(text, sql.NumericType(precision, scale))
		return AppendDecimal(nil, x, scale), err
	case "date":
		x, err := ParseDate(text)
		return AppendDate(nil, x), err
	case "time":
		x, err := ParseTime(text)
		return AppendTime(nil, round(x, sql.Time)), err
	case "timestamp":
		x, err := ParseTimestamp(text)
		return AppendTimestamp(nil, round(x, sql.Timestamp)), err
	case "timestamptz":
		x, err := ParseTimestampTZ(text, zone)
		return AppendTimestampTZ(nil, x, zone), err
	case "interval":
		x, err := ParseInterval(text)
		return AppendInterval(nil, x), err
	case "bytea":
		x, err := ParseBytea(nil, text)
		return AppendBytea(nil, x), err
	case "uuid":
		x, err := ParseUUID(text)
		return AppendUUID(nil, x[:]), err
	}
	panic("unknown type " + typeName)
}

func answer(text []byte, err error) string {
	if err != nil {
		return "ERROR " + string(sql.AsError(err, "").Code)
	}
	return string(text)
}

// recordedCases returns zones, types and inputs with the answers of PostgreSQL 15.
// testdata/record.sql records them.
func recordedCases(t testing.TB) [][]string {
	file, err := os.Open("testdata/text.tsv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	cases, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestTextAgreesWithPostgreSQL(t *testing.T) {
	for _, c := range recordedCases(t) {
		zone, typeName, input, want := c[0], c[1], c[2], c[3]
		if got := answer(reprint(typeName, []byte(input), zoneNamed(t, zone))); got != want {
			t.Errorf("%q as %s in %s: got %s, want %s", input, typeName, zone, got, want)
		}
	}
}

func TestExtremeInstantsAreReadInAnyZone(t *testing.T) {
	for text, want := range map[string]string{
		"4714-11-23 19:03:58-04:56:02 BC": "4714-11-24 00:00:00+00 BC",
		"4714-11-23 19:03:57-04:56:02 BC": "ERROR 22008",
		"100000-01-01 08:59:59+09":        "99999-12-31 23:59:59+00",
		"100000-01-01 09:00:00+09":        "ERROR 22008",
	} {
		if got := answer(reprint("timestamptz", []byte(text), NewZone(nil))); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestRoundingStaysInRange(t *testing.T) {
	if got := answer(reprint("timestamp(0)", []byte("99999-12-31 23:59:59.5"), nil)); got != "99999-12-31 23:59:59" {
		t.Errorf("got %s", got)
	}
}

// PostgreSQL accepts all of these.
func TestTextThatIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"date", "01/02/2024", "22007"},
		{"date", "8 Jan 99", "22007"},
		{"date", "100000-01-01", "22008"},
		{"date", "today", "0A000"},
		{"timestamp", "now", "0A000"},
		{"timestamp", "-infinity", "0A000"},
	} {
		if got := answer(reprint(c[0], []byte(c[1]), nil)); got != "ERROR "+c[2] {
			t.Errorf("%q as %s: got %s, want ERROR %s", c[1], c[0], got, c[2])
		}
	}
}
