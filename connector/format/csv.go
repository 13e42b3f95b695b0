package format

import (
	"bytes"
	"unicode"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

var (
	errOpenQuote  = sql.Errorf(sql.BadCopyFileFormat, "a quoted field is never closed, so it takes in the rest of the file")
	errAfterQuote = sql.Errorf(sql.BadCopyFileFormat, "text follows the closing quote of a field").
			WithHint("Write a quote inside a quoted field twice.")
)

// csvDialect is RFC 4180 with a choice of characters. A quote is special only at
// the start of a field, so that a stray one, as in 5" disk, cannot join lines.
type csvDialect struct {
	header      bool
	headerGiven bool
	delimiter   byte
	detect      bool // no delimiter was given, so a header may show another
	quote       byte
	quoting     bool
	null        string
	padded      bool // a space after a delimiter is no part of the field
	mayPad      bool // no option says whether it is, so a header may show it
	skipEmpty   bool // a line of nothing but delimiters is a blank one
}

// readCSVDialect reads the options that start with prefix.
func readCSVDialect(options *connector.Options, prefix string) *csvDialect {
	d := &csvDialect{null: options.String(prefix+"null", "")}
	usable := func(s string) bool { return len(s) == 1 && s[0] < 0x80 && s != "\n" && s != "\r" }
	switch delimiter, given := options.Lookup(prefix + "delimiter"); {
	case !given:
		d.delimiter, d.detect = ',', true
	case delimiter == `\t`:
		d.delimiter = '\t'
	case usable(delimiter):
		d.delimiter = delimiter[0]
	default:
		options.Refuse(prefix+"delimiter", `Use one ASCII character, or '\t' for a tab.`)
	}
	switch quote := options.String(prefix+"quote", `"`); {
	case quote == "":
	case usable(quote) && quote[0] != d.delimiter && (unicode.IsPunct(rune(quote[0])) || unicode.IsSymbol(rune(quote[0]))):
		d.quote, d.quoting = quote[0], true
	default:
		options.Refuse(prefix+"quote", "Use one ASCII punctuation mark other than the delimiter, or '' for no quoting.")
	}
	return d
}

// readFileDialect also reads the options that messages lack.
func readFileDialect(options *connector.Options) *csvDialect {
	d := readCSVDialect(options, "")
	d.header, d.skipEmpty = options.Bool("header", true), options.Bool("skip_empty_rows", false)
	_, d.headerGiven = options.Lookup("header")
	_, paddingGiven := options.Lookup("skip_initial_space")
	d.padded, d.mayPad = options.Bool("skip_initial_space", false), !paddingGiven
	return d
}

// cut hops from quote to quote, since it runs before the work is shared out.
func (d *csvDialect) cut(data []byte) int {
	end := 0
	for from, i := 0, 0; ; { // data[from:i] is outside quotes
		n := -1
		if d.quoting {
			n = bytes.IndexByte(data[i:], d.quote)
		}
		if n < 0 {
			i = len(data)
		} else if i += n; !d.startsField(data, i) {
			i++
			continue
		}
		if last := bytes.LastIndexByte(data[from:i], '\n'); last >= 0 {
			end = from + last + 1
		}
		if n < 0 {
			return end
		}
		if i, _ = d.closingQuote(data, i); i == len(data) {
			return end
		}
		i++
		from = i
	}
}

func (d *csvDialect) startsField(data []byte, i int) bool {
	return i == 0 || data[i-1] == d.delimiter || data[i-1] == '\n' || d.padded && i > 1 && data[i-1] == ' ' && data[i-2] == d.delimiter
}

// closingQuote returns the offset of the quote that closes the one at i, or
// len(data).
func (d *csvDialect) closingQuote(data []byte, i int) (int, cellKind) {
	for kind := fieldCell; ; kind = doubledCell {
		n := bytes.IndexByte(data[i+1:], d.quote)
		if n < 0 {
			return len(data), kind
		}
		if i += n + 2; i == len(data) || data[i] != d.quote {
			return i - 1, kind
		}
	}
}

// fieldEnds are the bytes that end a field outside quotes.
func (d *csvDialect) fieldEnds() markSet { return markSet{a: d.delimiter, b: '\n'} }

// record scans the record at i, and puts its nth field in row[slots[n]]. It returns
// the number of fields and the offset of the record's line feed, or len(data).
func (d *csvDialect) record(data []byte, ends marks, i int, slots []int, row []cell) (fields, end int, err error) {
	for ; ; i++ {
		if d.padded && fields > 0 && i < len(data) && data[i] == ' ' {
			i++
		}
		start, stop, kind := i, i, fieldCell
		quoted := d.quoting && i < len(data) && data[i] == d.quote
		if quoted {
			if stop, kind = d.closingQuote(data, i); stop == len(data) {
				return fields, stop, errOpenQuote
			}
			start, i = i+1, stop+1
		}
		bare := i
		i = ends.next(i)
		last := i == len(data) || data[i] == '\n'
		bareEnd := i
		for last && bareEnd > bare && data[bareEnd-1] == '\r' {
			bareEnd--
		}
		if !quoted {
			stop = bareEnd
		} else if bareEnd > bare {
			err = errAfterQuote
		}
		if fields < len(slots) && slots[fields] != none && (quoted || string(data[start:stop]) != d.null) {
			row[slots[fields]] = cell{start: int32(start), end: int32(stop), kind: kind}
		}
		if fields++; last {
			return fields, i, err
		}
	}
}

// skipBlankLines returns the start of the first line from i on that holds more than
// spaces, or len(data).
func (d *csvDialect) skipBlankLines(data []byte, i int) int {
	for j := i; j < len(data); j++ {
		switch c := data[j]; {
		case c == '\n':
			i = j + 1
		case c == d.delimiter && d.skipEmpty:
		case c == d.delimiter, c != ' ' && c != '\t' && c != '\r':
			return i
		}
	}
	return len(data)
}

// appendUndoubled appends the value of a doubledCell.
func appendUndoubled(dst, data []byte, c cell) []byte {
	quote, text := data[c.end], data[c.start:c.end]
	for {
		i := bytes.IndexByte(text, quote)
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i+1]...), text[i+2:]
	}
}

// csvSyntax is a dialect together with one file's order of fields.
type csvSyntax struct {
	*csvDialect
	columns []int // by field; none for a field that no column takes
	titles  int   // how many lines above the header are left out
	spaced  bool  // the header has a space after each delimiter, and such spaces are kept
}

func (s *csvSyntax) scan(t *table) {
	slots := t.slotsOf(s.columns)
	t.mark(s.fieldEnds())
	var list *markList
	if vectors != portable && len(slots) > 0 && !s.padded && !s.skipEmpty {
		list = markLists.Get().(*markList)
		defer markLists.Put(list)
		list.reset(t.marks)
	}
	for i := 0; i < len(t.data); i++ {
		if list != nil {
			if i = s.listedRecords(t, list, i, slots); i == len(t.data) {
				return
			}
		}
		// With one field, an empty line is how a NULL is written.
		if len(slots) != 1 || s.skipEmpty {
			if i = s.skipBlankLines(t.data, i); i == len(t.data) {
				return
			}
		}
		fields, end, err := s.record(t.data, t.marks, i, slots, t.addRow(i))
		if err == nil {
			err = checkFieldCount(fields, len(slots))
		}
		if err != nil {
			t.rejectRow(err)
		}
		i = end
	}
}

func checkFieldCount(found, expected int) error {
	if found != expected {
		return sql.Errorf(sql.BadCopyFileFormat, "expected %d fields, found %d", expected, found)
	}
	return nil
}
