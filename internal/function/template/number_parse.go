package template

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// CheckScan returns an error if the layout cannot be read.
func (n *Number) CheckScan() error {
	if n.notation != "" {
		return sql.Errorf(sql.FeatureNotSupported, "%q not supported for input", n.notation)
	}
	return nil
}

// Scan appends the number in text, without what the layout puts around its digits. Each
// place of the layout takes one character, whether or not that is a digit.
func (n *Number) Scan(dst, text []byte) ([]byte, error) {
	s := numberScanner{Number: n, text: text, out: append(dst, '+'), start: len(dst)}
	for _, m := range n.marks {
		if len(s.text) > 0 {
			s.scan(m)
		}
	}
	number := s.out[s.start+1:]
	if integer, _, _ := bytes.Cut(number, []byte(".")); len(bytes.TrimLeft(integer, "0")) > n.whole {
		return nil, sql.Errorf(sql.NumericValueOutOfRange, "numeric field overflow").
			WithDetail("The format has %d digits before the point.", n.whole)
	}
	if n.shift > 0 {
		return strconv.AppendInt(append(s.out, 'e'), int64(-n.shift), 10), nil
	}
	return s.out, nil
}

// numberScanner is the state of one Scan.
type numberScanner struct {
	*Number
	text, out          []byte
	start              int // where the sign is in out
	digits, decimals   int
	signed, afterPoint bool
}

func (s *numberScanner) scan(m mark) {
	switch m.symbol {
	case digit, zeroDigit, point:
		s.scanPlace(m.symbol != point)
	case group:
		s.text = bytes.TrimPrefix(s.text, []byte(","))
	case currency:
		s.skipOther(1)
	case suffix:
		if !s.point {
			s.skipOther(2)
		}
	case minus, plus, plusOrMinus:
		if !s.acceptSign(map[symbol]string{minus: "-", plus: "+", plusOrMinus: "+-"}[m.symbol]) {
			s.skipOther(1)
		}
	case "":
		for range m.text {
			s.skip()
		}
	}
}

func (s *numberScanner) scanPlace(forDigit bool) {
	s.text = bytes.TrimPrefix(s.text, []byte(" "))
	if forDigit && !s.signed && s.digits == 0 && !s.acceptSign("+-") && s.sign == brackets {
		s.acceptSign("<")
	}
	switch {
	case len(s.text) == 0:
	case isDigit(s.text[0]) && s.afterPoint && s.decimals == s.places:
		s.skip()
	case isDigit(s.text[0]) || s.text[0] == '.' && s.point && !s.afterPoint:
		if s.text[0] == '.' {
			s.afterPoint = true
		} else if s.digits++; s.afterPoint {
			s.decimals++
		}
		if s.out, s.text = append(s.out, s.text[0]), s.text[1:]; s.sign == anchored && !s.signed && s.digits > 0 {
			s.acceptSign("+-")
		}
	case s.signed || s.digits == 0 || !slices.ContainsFunc(s.marks, mark.isLooseSign) || !s.acceptSign("+-"):
		s.text = s.text[1:]
	}
}

// isLooseSign reports whether a mark lets a sign follow the digits.
func (m mark) isLooseSign() bool {
	return m.symbol == minus || m.symbol == plus || m.symbol == plusOrMinus
}

func (s *numberScanner) acceptSign(signs string) bool {
	if len(s.text) == 0 || strings.IndexByte(signs, s.text[0]) < 0 {
		return false
	}
	if s.out[s.start] = '-'; s.text[0] == '+' {
		s.out[s.start] = '+'
	}
	s.text, s.signed = s.text[1:], true
	return true
}

func (s *numberScanner) skip() {
	_, size := utf8.DecodeRune(s.text)
	s.text = s.text[size:]
}

// skipOther skips up to n characters that cannot be part of a number.
func (s *numberScanner) skipOther(n int) {
	for ; n > 0 && len(s.text) > 0 && strings.IndexByte("0123456789.,+-", s.text[0]) < 0; n-- {
		s.skip()
	}
}
