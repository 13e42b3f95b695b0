package value

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// FuzzText reads any text as each type, as a time zone, and by a pattern.
func FuzzText(f *testing.F) {
	// Lord Howe Island's clocks move by half an hour, and Samoa has skipped a day.
	zones := []*Zone{zoneNamed(f, "UTC"), zoneNamed(f, "America/New_York"), zoneNamed(f, "Australia/Lord_Howe"), zoneNamed(f, "Pacific/Apia")}
	for i, c := range recordedCases(f) {
		f.Add(c[2], "", uint8(i))
	}
	f.Add("31/Jan/2025:09:15:00 -0530", "DD/Mon/YYYY:HH24:MI:SS OF", uint8(0))
	f.Add("Friday, January 31 25 at 9:05:01.25 pm", `Day, Month DD YY "at" HH12:MI:SS.US AM`, uint8(1))
	f.Add("2025-03-09T02:30:00.123456-05:00", "YYYY-MM-DDTHH24:MI:SS.FF6OF", uint8(1))
	f.Add("<+0530>-05:30", "", uint8(0))
	f.Add("4714-11-24 00:00Z BC", "", uint8(1))
	f.Add("99999-12-31 23:59:59.999999Z", "", uint8(2))
	f.Add("1h30m", "", uint8(0))
	f.Fuzz(func(t *testing.T, text, pattern string, choice uint8) {
		zone := zones[int(choice)%len(zones)]
		checkReprinting(t, text, zone)
		checkNumbers(t, text)
		checkTimestamps(t, text, zone)
		checkZoneName(t, text)
		checkPattern(t, text, pattern, zone)
		ParseDuration(text)
	})
}

// checkReprinting wants an error that blames the text, or a value that prints as text that means the same.
func checkReprinting(t *testing.T, text string, zone *Zone) {
	for _, typeName := range []string{
		"boolean", "smallint", "bigint", "real", "double precision", "numeric(7,2)", "numeric(38,19)",
		"date", "time", "timestamp", "timestamptz", "interval", "bytea", "uuid",
	} {
		printed, err := reprint(typeName, []byte(text), zone)
		if err != nil {
			if code := sql.AsError(err, "").Code; !strings.HasPrefix(string(code), "22") && code != sql.FeatureNotSupported {
				t.Errorf("%q as %s: the error has the code %q: %v", text, typeName, code, err)
			}
		} else if again := answer(reprint(typeName, printed, zone)); again != string(printed) {
			t.Errorf("%q as %s prints as %s, and that as %s", text, typeName, printed, again)
		}
	}
}

var plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

// checkNumbers compares with the standard library, where that has the same syntax.
func checkNumbers(t *testing.T, text string) {
	if !plainNumber.MatchString(text) {
		return
	}
	wantInt, wantErr := strconv.ParseInt(text, 10, 64)
	if got, err := ParseInt([]byte(text), sql.BigInt); (err == nil) != (wantErr == nil) || err == nil && got != wantInt {
		t.Errorf("%q as an integer: got %d, %v", text, got, err)
	}
	exact, _ := new(big.Rat).SetString(text)
	wantFloat, _ := exact.Float64()
	fits := !math.IsInf(wantFloat, 0) && (wantFloat != 0 || exact.Sign() == 0)
	if got, err := ParseFloat([]byte(text), sql.Double); (err == nil) != fits || fits && got != wantFloat {
		t.Errorf("%q as a float: got %g, %v", text, got, err)
	}
	want, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(9), ".", "", 1), 10)
	fits = len(new(big.Int).Abs(want).String()) <= sql.MaxPrecision
	if got, err := ParseDecimal([]byte(text), sql.NumericType(sql.MaxPrecision, 9)); (err == nil) != fits || fits && got.Big().Cmp(want) != 0 {
		t.Errorf("%q as a decimal: got %s, %v, want %s", text, got.Big(), err, want)
	}
}

func checkTimestamps(t *testing.T, text string, zone *Zone) {
	if fast, ok := NewISOParser(zone).Parse([]byte(text)); ok {
		if m, err := scanMoment([]byte(text), sql.TimestampTZ); err != nil || m.utc(zone) != fast {
			t.Errorf("%q: the fast path gives %d, the general one %d, %v", text, fast, m.utc(zone), err)
		}
	}
	// PostgreSQL has no year 0 and no offset of 16 hours, and rounds where package time cuts off.
	want, err := time.Parse(time.RFC3339Nano, text)
	if _, offset := want.Zone(); err != nil || want.Format(time.RFC3339Nano) != text || want.Year() == 0 || max(offset, -offset) >= 16*3600 {
		return
	}
	if got, err := ParseTimestampTZ([]byte(text), zone); err != nil && want.UTC().Year() > 0 || err == nil && time.UnixMicro(got).Sub(want).Abs() > time.Microsecond/2 {
		t.Errorf("%q: got %s, %v", text, time.UnixMicro(got).UTC(), err)
	}
}

func checkZoneName(t *testing.T, name string) {
	location, err := LoadZone(name)
	if err != nil {
		return
	}
	if again, err := LoadZone(location.String()); err != nil || NewZone(again).Offset(0) != NewZone(location).Offset(0) {
		t.Errorf("the zone %q is named %q, and that is %v, %v", name, location, again, err)
	}
}

func checkPattern(t *testing.T, text, pattern string, zone *Zone) {
	p, err := CompilePattern(pattern)
	if err != nil {
		return
	}
	micros, matched, err := p.Parse([]byte(text), zone)
	if !matched || err != nil {
		return
	}
	if micros < MinTimestamp || micros > MaxTimestamp {
		t.Errorf("%q by %q is out of range: %d", text, pattern, micros)
	}
	p.Append(nil, micros, zone)
}
