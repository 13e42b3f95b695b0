package format

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// checkValue reads a JSON value twice, since the end of a chunk takes the slow path.
func checkValue(t *testing.T, f *Format, text, want string) {
	t.Helper()
	record := `{"v":` + text + "}"
	if got := show(t, f, record+strings.Repeat("\n", 64)+record); got != want+"; "+want {
		t.Errorf("%s as %s: got %q, want %q twice", text, f.schema.columns[0].typ, got, want)
	}
}

func TestTypes(t *testing.T) {
	for _, c := range []struct {
		typ   sql.Type
		cases map[string]string
	}{
		{sql.Boolean.Type(), options{`true`: "t", `"no"`: "f", `1`: "t", `2`: "!22P02", `null`: "NULL"}},
		{sql.SmallInt.Type(), options{`-32768`: "-32768", `32768`: "!22003", `"7"`: "7", `"-"`: "!22P02", `""`: "!22P02"}},
		{sql.Int.Type(), options{`3.00`: "3", `3.5`: "!22P02", `-0`: "0", `true`: "!22P02", `[1]`: "!42804"}},
		{sql.BigInt.Type(), options{`-9223372036854775808`: "-9223372036854775808", `9223372036854775808`: "!22003"}},
		{sql.Double.Type(), options{`1e-7`: "1e-07", `"NaN"`: "NaN", `1e999`: "!22003"}},
		{sql.NumericType(5, 2), options{`1.005`: "1.01", `"2"`: "2.00", `1e2`: "100.00", `1000`: "!22003"}},
		{sql.Type{Kind: sql.Text, Length: 2}, options{`"éé"`: "éé", `"abc"`: "!22001"}},
		{sql.Bytea.Type(), options{`"\\x00ff"`: `\x00ff`, `12`: "!42804"}},
		{sql.UUID.Type(), options{`"A0EEBC999C0B4EF8BB6D6BB9BD380A11"`: "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
		{sql.Date.Type(), options{`"2024-02-29"`: "2024-02-29", `20240229`: "2024-02-29", `"01/02/2024"`: "!22007", `19782`: "!22007"}},
		{sql.Time.Type(), options{`"9:15 pm"`: "21:15:00"}},
		{sql.Timestamp.Type(), options{`"2025-01-31T09:15:00.250+02:00"`: "2025-01-31 09:15:00.25", `1738314900`: "!22007"}},
		{sql.TimestampTZ.Type(), options{`"2025-01-31T09:15:00+02:00"`: "2025-01-31 07:15:00+00", `"2025-02-30 00:00:00"`: "!22008"}},
		{sql.Type{Kind: sql.Timestamp, DroppedDigits: 6}, options{`"2025-01-31 09:15:00.5"`: "2025-01-31 09:15:01"}},
		{sql.Interval.Type(), options{`"PT1H30M"`: "01:30:00"}},
	} {
		for text, want := range c.cases {
			checkValue(t, newFormat(t, JSON, nil, vector.ArrowField("v", c.typ)), text, want)
		}
	}
}

func TestIntegersOfEveryLength(t *testing.T) {
	r, f := rand.New(rand.NewPCG(5, 6)), newFormat(t, JSON, nil, field("v", sql.BigInt))
	for range 2000 {
		text := strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10)
		checkValue(t, f, text, text)
		i := r.IntN(len(text))
		checkValue(t, f, fmt.Sprintf(`"%s%c%s"`, text[:i], "/:a"[r.IntN(3)], text[i+1:]), "!22P02")
	}
}

func TestTimestampFormat(t *testing.T) {
	for _, c := range []struct {
		format     string
		kind       sql.Kind
		text, want string
	}{
		{"epoch_seconds", sql.Timestamp, `1738314900`, "2025-01-31 09:15:00"},
		{"epoch_seconds", sql.Timestamp, `1738314900.25`, "2025-01-31 09:15:00.25"},
		{"epoch_seconds", sql.Timestamp, `-1`, "1969-12-31 23:59:59"},
		{"epoch_seconds", sql.Timestamp, `1738314900000`, "!22008"},
		{"epoch_seconds", sql.Date, `1738314900`, "2025-01-31"},
		{"epoch_millis", sql.TimestampTZ, `"1738314900001"`, "2025-01-31 09:15:00.001+00"},
		{"epoch_millis", sql.Timestamp, `"001000"`, "1970-01-01 00:00:01"},
		{"epoch_millis", sql.Timestamp, `"2025-01-31 09:15:00"`, "2025-01-31 09:15:00"},
		{"epoch_millis", sql.TimestampTZ, `null`, "NULL"},
		{"epoch_micros", sql.Timestamp, `1738314900000001`, "2025-01-31 09:15:00.000001"},
		{"epoch_nanos", sql.Timestamp, `1738314900000001999`, "2025-01-31 09:15:00.000001"},
		{"DD/MM/YYYY HH24:MI", sql.Timestamp, `"01/02/2025 09:15"`, "2025-02-01 09:15:00"},
		{"DD/MM/YYYY HH24:MI", sql.TimestampTZ, `"01/02/2025 09:15"`, "2025-02-01 08:15:00+00"},
		{"DD/MM/YYYY HH24:MI", sql.Date, `"01/02/2025"`, "2025-02-01"},
		{"DD/MM/YYYY HH24:MI", sql.Date, `"02/13/2025"`, "!22008"},
		{"DD/MM/YYYY HH24:MI", sql.TimestampTZ, `"2025-07-01 09:15:00"`, "2025-07-01 07:15:00+00"},
	} {
		config := configOf(options{"timestamp_format": c.format}, field("v", c.kind))
		config.TimeZone = "Europe/Berlin"
		f, err := New(JSON, config)
		if err != nil {
			t.Fatal(err)
		}
		checkValue(t, f, c.text, c.want)
	}
}

func TestBareNumberNamesTheOption(t *testing.T) {
	d, data := begin(t, newFormat(t, JSON, nil, field("v", sql.TimestampTZ)), `{"v":1738314900}`)
	checkError(t, d.Decode(data, []int{0}).Faults[0].Err, "needs the option timestamp_format")
}
