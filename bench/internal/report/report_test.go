package report

import (
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTable(t *testing.T) {
	table := NewTable("Query", "Rows", "Seconds", "Target")
	table.Row("a|b", 1234567, 0.04567, AtLeast(8, 8))
	table.Row("c", int64(-5), math.NaN(), AtMost(1.2501, 1.25))
	table.Row("", "", "**2.0**")
	want := `| Query | Rows | Seconds | Target |
|---|---:|---:|---|
| a\|b | 1,234,567 | 0.0457 | met |
| c | -5 | not run | **missed** |
| | | **2.0** | |
`
	if got := table.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestNumber(t *testing.T) {
	for x, want := range map[float64]string{0: "0", 1: "1.00", 9.996: "10.0", 99.96: "100", -12.34: "-12.3", 0.1: "0.100", 12345.6: "12,346"} {
		if got := Number(x); got != want {
			t.Errorf("%v is shown as %s, not %s", x, got, want)
		}
	}
}

func TestStatistics(t *testing.T) {
	nan := math.NaN()
	if odd, even := Median([]float64{9, 1, 2}), Median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("the medians are %v and %v", odd, even)
	}
	if mean := GeometricMean([]float64{2, nan, 8}); math.Abs(mean-4) > 1e-12 {
		t.Errorf("the geometric mean is %v", mean)
	}
	if AtLeast(Median(nil), 0) || AtMost(GeometricMean([]float64{nan}), math.Inf(1)) {
		t.Error("a target is met without figures")
	}
}

func TestFigure(t *testing.T) {
	rates := []float64{1e3, 1e5, 1e6}
	figure := Figure{Title: "a < b", Columns: 2, Panels: []Panel{
		{
			Title: "lines", X: Axis{Label: "rate", Log: true}, Y: Axis{Label: "ms", Log: true}, Targets: []Target{{"limit", 100}},
			Series: []Series{{"first", rates, []float64{0.5, 20, 900}}, {"second", rates, []float64{0, 70, math.Inf(1)}}},
		},
		{
			Title: "bars", Categories: []string{"left", "right"}, Targets: []Target{{"goal", 1.25}},
			Series: []Series{{Name: "first", Y: []float64{1, 7}}, {Name: "third", Y: []float64{0.4, math.NaN()}}},
		},
		{Title: "empty", Y: Axis{Log: true}, Series: []Series{{Name: "first"}}},
	}}
	folder := filepath.Join(t.TempDir(), "plots")
	if err := figure.Save(folder, "figure.svg"); err != nil {
		t.Fatal(err)
	}
	svg, err := os.ReadFile(filepath.Join(folder, "figure.svg"))
	if err != nil {
		t.Fatal(err)
	}
	var picture struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(svg, &picture); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"a < b", "first", "third", "rate", "100k", "1M", "limit", "goal", "right", "6", "empty"} {
		if !slices.Contains(picture.Texts, want) {
			t.Errorf("%q is not among the texts %q", want, picture.Texts)
		}
	}

	figure.Panels[1].Categories = []string{"only"}
	if figure.Save(folder, "figure.svg") == nil {
		t.Error("a series may have more values than there are categories")
	}
}
