// Package render writes results and errors as text, for the commands of streamsql.
// It is not a supported API.
package render

import (
	"errors"
	"io"
)

// Format is a way to print results. It is also the value of a flag.
type Format string

// The formats.
const (
	Table Format = "table"
	CSV   Format = "csv"
	JSON  Format = "json"
)

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "FORMAT" }

// Set implements pflag.Value.
func (f *Format) Set(name string) error {
	switch format := Format(name); format {
	case Table, CSV, JSON:
		*f = format
		return nil
	}
	return errors.New("it must be table, csv or json")
}

// Column is what printing needs to know of a column.
type Column struct {
	Name   string
	Number bool
}

// Layout says how to print one result.
type Layout struct {
	Format  Format
	Columns []Column

	// The rest applies to tables only.

	// Null is shown for NULL.
	Null string
	// Multiline gives each line of a value a line of the table, rather than spelling out \n.
	Multiline bool
	// Expanded gives each value a line of its own. ExpandBeyond, unless it is 0, does that
	// to a table that would be wider.
	Expanded     bool
	ExpandBeyond int
}

// encoder turns one result into whole lines of text.
type encoder interface {
	// row appends what can be printed after another row.
	row(dst []byte, cells [][]byte) []byte
	// flush appends what was held back.
	flush(dst []byte) []byte
	end(dst []byte) []byte
}

// Printer prints one result of any length in bounded memory.
type Printer struct {
	out     io.Writer
	encoder encoder
	text    []byte
}

// NewPrinter returns a printer that writes whole lines to out.
func NewPrinter(out io.Writer, l Layout) *Printer {
	switch l.Format {
	case CSV:
		return &Printer{out: out, encoder: csvEncoder{}, text: csvHeader(l.Columns)}
	case JSON:
		return &Printer{out: out, encoder: newJSONEncoder(l.Columns)}
	}
	return &Printer{out: out, encoder: newTableEncoder(l)}
}

// Row adds a row, whose cells it does not keep. A nil cell is NULL. The others are
// PostgreSQL's text for a value, or JSON if that is the format.
func (p *Printer) Row(cells [][]byte) error {
	const bufferSize = 64 << 10
	if p.text = p.encoder.row(p.text, cells); len(p.text) < bufferSize {
		return nil
	}
	return p.write()
}

// Flush prints the rows so far, for a result whose next row may be long in coming.
func (p *Printer) Flush() error {
	p.text = p.encoder.flush(p.text)
	return p.write()
}

// End prints the rest of a complete result.
func (p *Printer) End() error {
	p.text = p.encoder.end(p.encoder.flush(p.text))
	return p.write()
}

func (p *Printer) write() error {
	if len(p.text) == 0 {
		return nil
	}
	_, err := p.out.Write(p.text)
	p.text = p.text[:0]
	return err
}

// immediate is part of the encoders that hold nothing back.
type immediate struct{}

func (immediate) flush(dst []byte) []byte { return dst }

func (immediate) end(dst []byte) []byte { return dst }
