package report

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A line with more points than this has no marks, and more categories than this have no labels
// but for some.
const mostMarks, mostLabels = 20, 32

// plot lays the panel out. The names are those of all series in its figure.
func (panel Panel) plot(names []string) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = panel.Title, textStyle(textSize+1).Font, textSize/2
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: color.NRGBA{A: 40}, Width: 0.5}})

	var xs, ys []float64
	for i, series := range panel.Series {
		if len(series.Y) != cmp.Or(len(panel.Categories), len(series.X)) {
			return nil, fmt.Errorf("series %q has not one value for each category or X", series.Name)
		}
		xs, ys = append(xs, series.X...), append(ys, series.Y...)
		look := lookOf(slices.Index(names, series.Name))
		if panel.Categories != nil {
			p.Add(panel.bars(i, look.Color))
		} else {
			p.Add(panel.line(series, look)...)
		}
	}
	for _, target := range panel.Targets {
		ys = append(ys, target.Y)
		p.Add(target.line())
	}

	panel.X.fit(&p.X, xs)
	panel.Y.fit(&p.Y, ys)
	if panel.Categories != nil {
		panel.labelCategories(&p.X)
	}
	return p, nil
}

func (panel Panel) labelCategories(axis *plot.Axis) {
	var ticks plot.ConstantTicks
	for i := 0; i < len(panel.Categories); i += 1 + (len(panel.Categories)-1)/mostLabels {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: panel.Categories[i]})
	}
	axis.Min, axis.Max = -0.5, float64(len(panel.Categories))-0.5
	axis.Scale, axis.Tick.Marker = plot.LinearScale{}, ticks
}

func (panel Panel) line(series Series, look draw.GlyphStyle) []plot.Plotter {
	var points plotter.XYs
	for i, x := range series.X {
		if panel.X.shows(x) && panel.Y.shows(series.Y[i]) {
			points = append(points, plotter.XY{X: x, Y: series.Y[i]})
		}
	}
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: look.Color, Width: 1.4}}
	if len(points) > mostMarks {
		return []plot.Plotter{line}
	}
	return []plot.Plotter{line, &plotter.Scatter{XYs: points, GlyphStyle: look}}
}

// drawing is a plot.Plotter.
type drawing func(draw.Canvas, *plot.Plot)

func (d drawing) Plot(c draw.Canvas, p *plot.Plot) { d(c, p) }

// bars draws those of the nth series. The library's own start at 0, which a logarithmic axis lacks.
func (panel Panel) bars(n int, colour color.Color) drawing {
	const filled = 0.8
	width := filled / float64(len(panel.Series))
	return func(c draw.Canvas, p *plot.Plot) {
		toX, toY := p.Transforms(&c)
		var bars vg.Path
		for i, y := range panel.Series[n].Y {
			if left := float64(i) - filled/2 + float64(n)*width; panel.Y.shows(y) {
				bar := vg.Rectangle{Min: vg.Point{X: toX(left), Y: c.Min.Y}, Max: vg.Point{X: toX(left + width), Y: toY(y)}}
				bars = append(bars, bar.Path()...)
			}
		}
		c.SetColor(colour)
		c.Fill(bars)
	}
}

func (t Target) line() drawing {
	return func(c draw.Canvas, p *plot.Plot) {
		y, style := c.Y(p.Y.Norm(t.Y)), textStyle(textSize-1)
		c.StrokeLine2(draw.LineStyle{Color: color.Black, Width: 0.7, Dashes: []vg.Length{4, 3}}, c.Min.X, y, c.Max.X, y)
		style.XAlign = text.XRight
		corner := vg.Point{X: c.Max.X, Y: y + 1}
		c.SetColor(color.NRGBA{R: 255, G: 255, B: 255, A: 210}) // the label may lie on bars
		c.Fill(vg.Rectangle{Min: corner.Sub(vg.Point{X: style.Width(t.Label)}), Max: corner.Add(vg.Point{Y: textSize})}.Path())
		c.FillText(style, corner, t.Label)
	}
}

func (a Axis) shows(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0) && (value > 0 || !a.Log)
}

// fit styles an axis, and makes it cover the values with a little room.
func (a Axis) fit(axis *plot.Axis, values []float64) {
	axis.Label.Text, axis.Label.TextStyle.Font, axis.Tick.Label.Font = a.Label, textStyle(textSize).Font, textStyle(textSize-1).Font
	axis.Label.Padding, axis.Padding, axis.Tick.Length = textSize/3, 0, textSize/3
	if values = slices.DeleteFunc(values, func(value float64) bool { return !a.shows(value) }); len(values) == 0 {
		values = []float64{1}
	}
	least, most := slices.Min(values), slices.Max(values)
	if a.Log {
		room := max(1.2, math.Pow(most/least, 0.06))
		axis.Min, axis.Max, axis.Scale, axis.Tick.Marker = least/room, most*room, plot.LogScale{}, plot.TickerFunc(logTicks)
	} else {
		axis.Min, axis.Max, axis.Tick.Marker = min(0, least), cmp.Or(max(0, 1.08*most), 1), plot.TickerFunc(linearTicks)
	}
}

// linearTicks are three to seven, at multiples of 1, 2 or 5 times a power of ten.
func linearTicks(least, most float64) (ticks []plot.Tick) {
	power := math.Pow(10, math.Floor(math.Log10((most-least)/7)))
	step := power
	for _, factor := range []float64{2, 5, 10} {
		if (most-least)/step > 7 {
			step = factor * power
		}
	}
	for n := math.Ceil(least / step); n*step <= most; n++ {
		ticks = append(ticks, tickAt(n*step))
	}
	return ticks
}

// logTicks are at the powers of ten, and on a short axis also at twice and five times those.
func logTicks(least, most float64) (ticks []plot.Tick) {
	factors := []float64{1}
	if most/least < 300 {
		factors = []float64{1, 2, 5}
	}
	for exponent := math.Floor(math.Log10(least)); exponent <= math.Log10(most); exponent++ {
		for _, factor := range factors {
			if value := factor * math.Pow(10, exponent); least <= value && value <= most {
				ticks = append(ticks, tickAt(value))
			}
		}
	}
	return ticks
}

func tickAt(value float64) plot.Tick {
	if math.Abs(value) >= 1000 {
		return plot.Tick{Value: value, Label: strings.ReplaceAll(humanize.SI(value, ""), " ", "")}
	}
	return plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'g', 4, 64)}
}
