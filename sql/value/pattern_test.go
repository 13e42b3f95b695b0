package value

import (
	"strings"
	"testing"
)

func TestPattern(t *testing.T) {
	const mismatch = "mismatch"
	berlin, utc := zoneNamed(t, "Europe/Berlin"), NewZone(nil)
	for _, c := range [][3]string{
		{"DD/MM/YYYY HH24:MI", "31/01/2025 09:15", "2025-01-31 08:15:00+00"},
		{"DD/MM/YYYY HH24:MI", " 1/7/2025  9:05 ", "2025-07-01 07:05:00+00"},
		{"DD/MM/YYYY HH24:MI", "31/01/2025", "2025-01-30 23:00:00+00"},
		{"DD/MM/YYYY HH24:MI", "31/01/2025 09", mismatch},
		{"DD/MM/YYYY HH24:MI", "31/01/2025 09:15:00", mismatch},
		{"DD/MM/YYYY HH24:MI", "31-01-2025 09:15", mismatch},
		{"DD/MM/YYYY HH24:MI", "31/01/25 09:15", mismatch},
		{"DD/MM/YYYY HH24:MI", "01/31/2025 09:15", "ERROR 22008"},
		{"DD/MM/YYYY HH24:MI", "31/01/2025 24:00", "ERROR 22008"},
		{"MM/DD/YY HH12:MI AM", "1/31/69 12:15 am", "2069-01-30 23:15:00+00"},
		{"MM/DD/YY HH12:MI AM", "1/31/70 12:15 PM", "1970-01-31 11:15:00+00"},
		{"MM/DD/YY HH12:MI AM", "1/31/70 13:15 PM", "ERROR 22008"},
		{"YYYYMMDDHH24MISS", "20250131091500", "2025-01-31 08:15:00+00"},
		{"DD/Mon/YYYY:HH24:MI:SS OF", "31/Jan/2025:09:15:00 -0530", "2025-01-31 14:45:00+00"},
		{"YYYY-MM-DDTHH24:MI:SS,MSOF", "2025-01-31T09:15:00,25Z", "2025-01-31 09:15:00.25+00"},
		{`Day, Month DD YYYY "at" HH24`, "Friday, January 31 2025 at 9", "2025-01-31 08:00:00+00"},
	} {
		p, err := CompilePattern(c[0])
		if err != nil {
			t.Fatal(err)
		}
		got := mismatch
		if micros, matched, err := p.Parse([]byte(c[1]), berlin); matched {
			got = answer(AppendTimestampTZ(nil, micros, utc), err)
		}
		if got != c[2] {
			t.Errorf("%q by %q: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestCompilePatternRefuses(t *testing.T) {
	for pattern, want := range map[string]string{
		"HH24:MI":             "needs a year",
		"yyyy-MM-dd HH:mm:ss": "repeats a field",
		"YYYY-MM-DD HH:MI":    "either HH24",
		"YYYY-MM-DD Q":        "not a keyword",
		`YYYY-MM-DD "at`:      "not closed",
	} {
		if _, err := CompilePattern(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pattern, err, want)
		}
	}
}
