package template

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql/value"
)

// The answers of these layouts are checked in testdata/functions/formatting.slt.

func TestWriterForgetsInTime(t *testing.T) {
	location, err := value.LoadZone("America/St_Johns")
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{"YYYY-MM-DD", "Dy AM", "HH24:MI", "DD TZ", "SSSS", "DD MS HH24:MI:SS"} {
		layout, err := CompileTime(text)
		if err != nil {
			t.Fatal(err)
		}
		zone := value.NewZone(location)
		w, at := layout.Writer(zone), value.FromCivil(2025, 11, 1)*value.Day // clocks go back the next day
		for range 5000 {
			at += r.Int64N(value.Hour>>r.IntN(24)) - value.Millisecond
			if got, want := w.Append(nil, at), layout.Writer(zone).Append(nil, at); !bytes.Equal(got, want) {
				t.Fatalf("%s gives %s, want %s", text, got, want)
			}
		}
	}
}

func FuzzLayouts(f *testing.F) {
	f.Add(`FMDDth Mon YYYY "at" HH12:MI:SS.US am TZH:TZM`, "1st Jan 2025 at 1:02:03.5 pm -03:30", int64(1e15))
	f.Add("S9,990.09thPR", "-1,234.5", int64(-12))
	f.Fuzz(func(t *testing.T, layout, text string, n int64) {
		if !utf8.ValidString(layout) {
			return
		}
		var out []byte
		if l, err := CompileTime(layout); err == nil {
			out = l.Writer(nil).Append(out, n)
			if l.CheckInterval() == nil {
				out = l.AppendInterval(out, value.Interval{Months: int32(n >> 32), Days: int32(n), Micros: n})
			}
			if l.CheckParse() == nil {
				_, _ = l.Parse([]byte(text), value.NewZone(nil))
			}
		}
		if l, err := CompileNumber(layout); err == nil {
			out = l.Append(out, value.AppendDecimal(nil, value.DecimalFromInt(n), min(l.Places(), 2)))
			number, _ := l.Scan(nil, []byte(text))
			out = append(out, number...)
		}
		if !utf8.Valid(out) {
			t.Errorf("%q gives %q", layout, out)
		}
	})
}
