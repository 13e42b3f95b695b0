package report

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Figure is one picture: a grid of panels below a title and a legend. Series of one name have
// one colour in all panels.
type Figure struct {
	Title  string
	Panels []Panel
	// Columns is how many panels stand side by side. By default all do.
	Columns int
}

// Panel has groups of bars if it has Categories, and otherwise lines.
type Panel struct {
	Title string
	X, Y  Axis
	// Categories name the groups of bars. Each group has a bar for each series.
	Categories []string
	Series     []Series
	Targets    []Target
}

// Axis covers all values and targets, and starts at 0 unless it is logarithmic.
type Axis struct {
	Label string
	Log   bool
}

// Series is a line, or one bar in each group. A value that is NaN or infinite is left out, as
// is one that a logarithmic axis cannot show.
type Series struct {
	Name string
	// X is for lines only.
	X, Y []float64
}

// Target is a dashed line across a panel.
type Target struct {
	Label string
	Y     float64
}

// The sizes, in points. The width is about that of a page on GitHub.
const (
	figureWidth = 640
	panelHeight = 200
	lineHeight  = 18
	margin      = 10
	textSize    = 9
)

// Save writes the figure into a folder, as SVG or PNG by the name's extension. Without a folder
// it does nothing.
func (f Figure) Save(folder, name string) error {
	if folder == "" {
		return nil
	}
	picture, err := f.render(filepath.Ext(name))
	if err != nil {
		return fmt.Errorf("drawing %s: %w", name, err)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name), picture, 0o644)
}

// verboseFont is how the library names the font of each text. Few readers have that one, but
// Helvetica and Arial have its widths.
var verboseFont = regexp.MustCompile(`font-family:[^"]*font-style:normal;`)

func (f Figure) render(extension string) ([]byte, error) {
	if len(f.Panels) == 0 || extension == "" {
		return nil, fmt.Errorf("it has %d panels and the extension %q", len(f.Panels), extension)
	}
	tiles := draw.Tiles{Cols: cmp.Or(f.Columns, len(f.Panels)), PadX: margin, PadY: margin}
	tiles.Rows = (len(f.Panels) + tiles.Cols - 1) / tiles.Cols
	canvas, err := draw.NewFormattedCanvas(figureWidth, vg.Length(2*margin+2*lineHeight+tiles.Rows*panelHeight), extension[1:])
	if err != nil {
		return nil, err
	}
	page := draw.New(canvas)
	page.SetColor(color.White) // also on a dark page
	page.Fill(page.Path())
	page = draw.Crop(page, margin, -margin, margin, -margin)

	names := f.seriesNames()
	f.drawHead(page, names)
	page.Max.Y -= 2 * lineHeight
	for i, panel := range f.Panels {
		p, err := panel.plot(names)
		if err != nil {
			return nil, err
		}
		p.Draw(tiles.At(page, i%tiles.Cols, i/tiles.Cols))
	}

	var picture bytes.Buffer
	if _, err := canvas.WriteTo(&picture); err != nil || extension != ".svg" {
		return picture.Bytes(), err
	}
	svg := verboseFont.ReplaceAll(picture.Bytes(), nil)
	return bytes.Replace(svg, []byte("<svg "), []byte(`<svg font-family="Helvetica, Arial, Liberation Sans, sans-serif" `), 1), nil
}

func (f Figure) seriesNames() (names []string) {
	for _, panel := range f.Panels {
		for _, series := range panel.Series {
			if !slices.Contains(names, series.Name) {
				names = append(names, series.Name)
			}
		}
	}
	return names
}

// drawHead draws the title, and the legend in a line below it.
func (f Figure) drawHead(page draw.Canvas, names []string) {
	at, style := vg.Point{X: page.Min.X, Y: page.Max.Y - textSize}, textStyle(textSize)
	page.FillText(textStyle(textSize+3), at, f.Title)
	at.Y -= lineHeight
	for i, name := range names {
		if name == "" {
			continue
		}
		mark := lookOf(i)
		if f.Panels[0].Categories != nil {
			mark.Shape, mark.Radius = draw.BoxGlyph{}, textSize/2
		}
		page.DrawGlyph(mark, at.Add(vg.Point{X: textSize / 2, Y: textSize / 2}))
		page.FillText(style, at.Add(vg.Point{X: 1.4 * textSize}), name)
		at.X += style.Width(name) + 3*textSize
	}
}

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: color.Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// Okabe and Ito's colours, which most colour-blind readers can tell apart.
var colours = []color.RGBA{
	{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {213, 94, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255},
}

var shapes = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.CrossGlyph{}}

// lookOf returns the colour and the mark of a figure's nth series.
func lookOf(n int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: colours[n%len(colours)], Shape: shapes[n%len(shapes)], Radius: 2.5}
}
