package sql

import (
	"slices"
	"strings"
)

// CopyOptions is how the rows of a COPY are written, with the defaults filled in.
type CopyOptions struct {
	// Binary and CSV are both false for the text format.
	Binary, CSV bool
	// MatchHeader says that the header has to name the columns.
	Header, MatchHeader      bool
	Delimiter, Quote, Escape byte
	Null                     string
	// Encoding has no name for UTF-8.
	Encoding Ident

	ForceQuote, ForceNotNull, ForceNull CopyColumns
}

// CopyColumns is the columns to which an option applies.
type CopyColumns struct {
	All   bool
	Names []Ident
}

// copyOption is an option as it was written: with a text, columns, a star, or bare.
type copyOption struct {
	Ident
	text      string
	columns   []Ident
	all, bare bool
}

type copyOptionList []*copyOption

var copyOptionNames = strings.Fields("format header delimiter null quote escape force_quote force_not_null force_null encoding freeze")

func (l *copyOptionList) add(pos Pos, name string) *copyOption {
	if !slices.Contains(copyOptionNames, name) {
		fail(Errorf(SyntaxError, "option %q not recognized", name).At(pos).Suggest(name, copyOptionNames))
	}
	if l.find(name) != nil {
		fail(Errorf(SyntaxError, "conflicting or redundant options").At(pos))
	}
	o := &copyOption{Ident: Ident{Pos: pos, Name: name}}
	*l = append(*l, o)
	return o
}

func (l copyOptionList) find(name string) *copyOption {
	if i := slices.IndexFunc(l, func(o *copyOption) bool { return o.Name == name }); i >= 0 {
		return l[i]
	}
	return nil
}

// settle checks the options of a COPY FROM or a COPY TO, each and together.
func (l copyOptionList) settle(from bool) CopyOptions {
	options := CopyOptions{Delimiter: '\t', Null: `\N`}
	if o := l.find("format"); o != nil {
		switch o.string() {
		case "text":
		case "csv":
			options = CopyOptions{CSV: true, Delimiter: ',', Quote: '"'}
		case "binary":
			options = CopyOptions{Binary: true}
		default:
			fail(Errorf(InvalidParameterValue, "COPY format %q not recognized", o.text).At(o.Pos).WithHint("Use text, csv or binary."))
		}
	}
	for _, o := range l {
		options.set(o, from)
	}
	if l.find("escape") == nil {
		options.Escape = options.Quote
	}
	if !options.Binary {
		options.checkCharacters()
	}
	return options
}

func (c *CopyOptions) set(o *copyOption, from bool) {
	spoken := strings.ReplaceAll(o.Name, "_", " ")
	switch {
	case c.Binary && (o.Name == "delimiter" || o.Name == "null"):
		o.refuse(SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(o.Name))
	case !c.CSV && (o.Name == "quote" || o.Name == "escape" || strings.HasPrefix(o.Name, "force")):
		o.refuse(FeatureNotSupported, "COPY %s available only in CSV mode", spoken)
	case from && o.Name == "force_quote":
		o.refuse(FeatureNotSupported, "COPY force quote only available using COPY TO")
	case !from && strings.HasSuffix(o.Name, "_null"):
		o.refuse(FeatureNotSupported, "COPY %s only available using COPY FROM", spoken)
	}
	switch o.Name {
	case "header":
		c.setHeader(o, from)
	case "delimiter":
		c.Delimiter = o.character()
	case "quote":
		c.Quote = o.character()
	case "escape":
		c.Escape = o.character()
	case "null":
		c.Null = o.string()
	case "encoding":
		c.Encoding = Ident{Pos: o.Pos, Name: o.string()}
	case "force_quote":
		c.ForceQuote = o.columnList()
	case "force_not_null":
		c.ForceNotNull = o.columnList()
	case "force_null":
		c.ForceNull = o.columnList()
	case "freeze":
		o.boolean() // there is no vacuum for it to spare
	}
}

func (c *CopyOptions) setHeader(o *copyOption, from bool) {
	c.MatchHeader = strings.EqualFold(o.text, "match")
	if c.Header = c.MatchHeader || o.boolean(); c.Header && c.Binary {
		o.refuse(FeatureNotSupported, "cannot specify HEADER in BINARY mode")
	}
	if c.MatchHeader && !from {
		o.refuse(FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
	}
}

// checkCharacters refuses a choice that could not be read back.
func (c *CopyOptions) checkCharacters() {
	// In the text format these mean something after a backslash, or may come to.
	const escapes = `\.abcdefghijklmnopqrstuvwxyz0123456789`
	switch {
	case c.Delimiter == '\n' || c.Delimiter == '\r':
		fail(Errorf(InvalidParameterValue, "COPY delimiter cannot be newline or carriage return"))
	case c.Quote == '\n' || c.Quote == '\r':
		fail(Errorf(InvalidParameterValue, "COPY quote cannot be newline or carriage return"))
	case strings.ContainsAny(c.Null, "\r\n"):
		fail(Errorf(InvalidParameterValue, "COPY null representation cannot use newline or carriage return"))
	case !c.CSV && strings.IndexByte(escapes, c.Delimiter) >= 0:
		fail(Errorf(InvalidParameterValue, `COPY delimiter cannot be "%c"`, c.Delimiter))
	case c.CSV && c.Delimiter == c.Quote:
		fail(Errorf(InvalidParameterValue, "COPY delimiter and quote must be different"))
	case strings.IndexByte(c.Null, c.Delimiter) >= 0:
		fail(Errorf(FeatureNotSupported, "COPY delimiter must not appear in the NULL specification"))
	case c.CSV && strings.IndexByte(c.Null, c.Quote) >= 0:
		fail(Errorf(FeatureNotSupported, "CSV quote character must not appear in the NULL specification"))
	}
}

func (o *copyOption) refuse(code Code, format string, args ...any) {
	fail(Errorf(code, format, args...).At(o.Pos))
}

func (o *copyOption) string() string {
	if o.bare || o.all || o.columns != nil {
		o.refuse(SyntaxError, "%s requires a parameter", o.Name)
	}
	return o.text
}

func (o *copyOption) character() byte {
	if len(o.string()) != 1 {
		err := Errorf(FeatureNotSupported, "COPY %s must be a single one-byte character", o.Name).At(o.Pos)
		if o.text == `\t` {
			err = err.WithHint(`A tab is written E'\t'.`)
		}
		fail(err)
	}
	return o.text[0]
}

func (o *copyOption) boolean() bool {
	text := strings.ToLower(o.text)
	isTrue := o.bare || text == "true" || text == "on" || text == "1"
	if !isTrue && text != "false" && text != "off" && text != "0" {
		o.refuse(SyntaxError, "%s requires a Boolean value", o.Name)
	}
	return isTrue
}

func (o *copyOption) columnList() CopyColumns {
	if !o.all && o.columns == nil {
		o.refuse(InvalidParameterValue, "argument to option %q must be a list of column names", o.Name)
	}
	return CopyColumns{All: o.all, Names: o.columns}
}
