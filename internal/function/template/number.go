package template

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// Number is a compiled layout for numbers. It is immutable.
type Number struct {
	marks []mark
	// whole and places count the digits before and after the point. Of those,
	// zeroWhole and zeroPlaces are shown even if they are leading or trailing zeros.
	whole, places         int
	zeroWhole, zeroPlaces int
	point, compact        bool
	// shifted says that there is a V, and shift how many of the whole digits follow it.
	shifted bool
	shift   int
	// notation is roman or exponent if the layout has one of those.
	notation symbol
	// sign is the symbol that shows the sign, if the layout has one, and
	// signLast says that it follows the digits.
	sign     symbol
	signLast bool
}

// symbol is a keyword of a number layout, or "" for text to copy.
type symbol string

const (
	digit       symbol = "9"
	zeroDigit   symbol = "0"
	point       symbol = "."
	group       symbol = ","
	anchored    symbol = "S" // + or -, beside the digits
	brackets    symbol = "PR"
	minus       symbol = "MI"
	plus        symbol = "PL"
	plusOrMinus symbol = "SG"
	suffix      symbol = "TH"
	currency    symbol = "L"
	roman       symbol = "RN"
	exponent    symbol = "EEEE"
)

type mark struct {
	symbol symbol
	text   string
}

// CompileNumber reads a layout. Whatever is not a keyword stands for itself.
func CompileNumber(layout string) (*Number, error) {
	if len(layout) > maxLayout {
		return nil, errLongLayout
	}
	n := new(Number)
	for layout != "" {
		var word string
		word, layout = cutAny(layout, "9", "0", ".", ",", "D", "d", "G", "g", "L", "l", "FM", "fm", "SG", "sg", "S", "s",
			"PR", "pr", "MI", "mi", "PL", "pl", "TH", "th", "EEEE", "eeee", "RN", "rn", "V", "v")
		m := mark{symbol(strings.ToUpper(word)), word}
		switch m.symbol {
		case "":
			m.text, layout = cutLiteral(layout)
		case "D":
			m.symbol = point
		case "G":
			m.symbol = group
		case "FM":
			m, n.compact = mark{}, true
		case "V":
			m, n.shifted = mark{}, true
		case roman, exponent:
			n.notation = m.symbol
		}
		if err := n.add(m); err != nil {
			return nil, err
		}
	}
	switch {
	case n.shifted && n.point:
		return nil, sql.Errorf(sql.SyntaxError, `cannot use "V" and decimal point together`)
	case n.notation == exponent && (n.compact || n.shifted || n.sign != ""):
		return nil, sql.Errorf(sql.SyntaxError, `"EEEE" is incompatible with other formats`)
	}
	return n, nil
}

func (n *Number) add(m mark) error {
	switch m.symbol {
	case digit, zeroDigit:
		if n.shifted {
			n.shift++
		}
		if n.point {
			if n.places++; m.symbol == zeroDigit {
				n.zeroPlaces = n.places
			}
		} else if n.whole++; m.symbol == zeroDigit || n.zeroWhole > 0 {
			n.zeroWhole++
		}
	case point:
		if n.point {
			return sql.Errorf(sql.SyntaxError, "multiple decimal points")
		}
		n.point = true
	case anchored, brackets, minus, plusOrMinus:
		if n.sign != "" {
			return sql.Errorf(sql.SyntaxError, "cannot use %q and %q together", m.symbol, n.sign)
		}
		n.sign, n.signLast = m.symbol, n.whole+n.places > 0
	}
	n.marks = append(n.marks, m)
	return nil
}

// Places returns how many digits after a number's point the layout has room for.
func (n *Number) Places() int { return n.places + n.shift }

// AtMost returns the layout without the digits after the point beyond some number.
func (n *Number) AtMost(places int) *Number {
	if places = max(places, 0); places >= n.places {
		return n
	}
	short := *n
	short.places, short.zeroPlaces = places, min(n.zeroPlaces, places)
	return &short
}

// Scientific reports whether numbers are for AppendScientific instead of Append.
func (n *Number) Scientific() bool { return n.notation == exponent }

// AppendScientific appends a number that is spelled with Places digits after the point and
// an exponent, or is not finite.
func (n *Number) AppendScientific(dst, number []byte) []byte {
	switch {
	case !isDigit(number[len(number)-1]):
		return append(dst, " "+strings.Repeat("#", n.whole)+"."+strings.Repeat("#", n.places+len("e+00"))...)
	case number[0] != '-':
		dst = append(dst, ' ')
	}
	return append(dst, number...)
}

// Append appends a number that is spelled in decimal with at most Places digits
// after the point. If it is too large, or not finite, each digit is shown as #.
func (n *Number) Append(dst, number []byte) []byte {
	w := numberWriter{Number: n}
	number, w.negative = bytes.CutPrefix(number, []byte("-"))
	w.integer, w.fraction, _ = bytes.Cut(number, []byte("."))
	if n.shift > 0 && isDigit(number[0]) {
		w.integer, w.fraction = slices.Concat(w.integer, w.fraction, bytes.Repeat([]byte("0"), n.shift-len(w.fraction))), nil
	}
	w.integer, w.fraction = bytes.TrimLeft(w.integer, "0"), bytes.TrimRight(w.fraction, "0")
	// Even a fraction needs a place for its zero, as in PostgreSQL.
	w.overflow = max(len(w.integer), 1) > n.whole || len(w.integer) > 0 && !isDigit(w.integer[len(w.integer)-1])
	w.shownWhole, w.shownPlaces = min(max(len(w.integer), n.zeroWhole), n.whole), n.places
	if n.compact && !w.overflow {
		w.shownPlaces = max(len(w.fraction), n.zeroPlaces)
	}
	if w.overflow {
		w.shownWhole = n.whole
	} else if w.shownWhole+w.shownPlaces == 0 {
		w.shownWhole = min(1, n.whole)
	}
	for _, m := range n.marks {
		dst = w.append(dst, m)
	}
	return dst
}

// numberWriter is the state of one Append.
type numberWriter struct {
	*Number
	integer, fraction       []byte // without the zeros at either end
	negative, overflow      bool
	shownWhole, shownPlaces int
	digits                  int  // how many of the layout's have gone by
	started                 bool // whether one was shown
}

func (w *numberWriter) append(dst []byte, m mark) []byte {
	switch m.symbol {
	case digit, zeroDigit:
		if w.digits == w.whole+w.places {
			return dst
		}
		dst = w.appendDigit(dst)
		if w.digits++; w.digits == w.whole+w.places {
			dst = w.finish(dst)
		}
		return dst
	case point:
		if w.places == 0 && !w.overflow {
			return dst
		}
		return append(w.start(dst), '.')
	case group:
		return w.appendIf(dst, w.started, ',')
	case minus:
		return w.appendIf(dst, w.negative, '-')
	case plus:
		return w.appendIf(dst, !w.negative, '+')
	case plusOrMinus:
		return w.appendSign(dst)
	case suffix:
		if w.negative || w.point || w.overflow {
			return dst
		}
		var last int64
		for _, b := range w.integer {
			last = last%10*10 + int64(b-'0')
		}
		return appendOrdinal(dst, last, m.text)
	case roman:
		return w.appendRoman(dst, m.text == "rn")
	case currency:
		return append(dst, ' ') // that of the C locale
	case anchored, brackets:
		return dst
	}
	return append(dst, m.text...)
}

func (w *numberWriter) appendRoman(dst []byte, lower bool) []byte {
	const width = 15
	n, err := strconv.Atoi(string(w.integer))
	if err != nil || w.negative || n > 3999 {
		return append(dst, strings.Repeat("#", width)...)
	}
	var numeral string
	for letters := "IVXLCDM"; n > 0; n, letters = n/10, letters[min(2, len(letters)):] {
		// Each digit is spelled as the units are, in the letters of its place.
		units := []string{"", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"}[n%10]
		numeral = strings.Map(func(r rune) rune { return rune(letters[strings.IndexRune("IVX", r)]) }, units) + numeral
	}
	if lower {
		numeral = strings.ToLower(numeral)
	}
	for range width - len(numeral) {
		dst = w.appendIf(dst, false, 0)
	}
	return append(dst, numeral...)
}

// appendIf appends b, or else a space unless the layout is compact.
func (w *numberWriter) appendIf(dst []byte, condition bool, b byte) []byte {
	switch {
	case condition:
		return append(dst, b)
	case w.compact:
		return dst
	}
	return append(dst, ' ')
}

func (w *numberWriter) appendSign(dst []byte) []byte {
	if w.negative {
		return append(dst, '-')
	}
	return append(dst, '+')
}

func (w *numberWriter) appendDigit(dst []byte) []byte {
	place := w.digits - w.whole // negative before the point
	if place < -w.shownWhole || place >= w.shownPlaces {
		return w.appendIf(dst, false, 0)
	}
	switch dst = w.start(dst); {
	case w.overflow:
		return append(dst, '#')
	case place < 0 && -place <= len(w.integer):
		return append(dst, w.integer[len(w.integer)+place])
	case place >= 0 && place < len(w.fraction):
		return append(dst, w.fraction[place])
	}
	return append(dst, '0')
}

// start appends the sign that goes right before the first digit.
func (w *numberWriter) start(dst []byte) []byte {
	if w.started {
		return dst
	}
	switch w.started = true; {
	case w.sign == "":
		return w.appendIf(dst, w.negative, '-')
	case w.sign == brackets:
		return w.appendIf(dst, w.negative, '<')
	case w.sign == anchored && !w.signLast:
		return w.appendSign(dst)
	}
	return dst
}

// finish appends the sign that goes right after the last digit.
func (w *numberWriter) finish(dst []byte) []byte {
	switch {
	case w.sign == brackets:
		return w.appendIf(dst, w.negative, '>')
	case w.sign == anchored && w.signLast:
		return w.appendSign(dst)
	}
	return dst
}
