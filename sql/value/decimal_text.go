package value

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/streamsql/streamsql/sql"
)

// numeral is a number as it was written: whole.fraction times 10^exponent.
type numeral struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func scanNumeral(text []byte) (n numeral, ok bool) {
	text, n.negative = cutNumeralSign(bytes.TrimSpace(text))
	n.whole, text = cutNumeralDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutNumeralDigits(text[1:])
	}
	ok = len(n.whole)+len(n.fraction) > 0
	if len(text) == 0 || text[0]|0x20 != 'e' {
		return n, ok && len(text) == 0
	}
	text, negative := cutNumeralSign(text[1:])
	digits, text := cutNumeralDigits(text)
	for _, c := range digits {
		n.exponent = min(n.exponent*10+int(c-'0'), 1e8)
	}
	if negative {
		n.exponent = -n.exponent
	}
	return n, ok && len(digits) > 0 && len(text) == 0
}

func cutNumeralSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func cutNumeralDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func (n *numeral) digit(i int) uint64 {
	if i < len(n.whole) {
		return uint64(n.whole[i] - '0')
	}
	return uint64(n.fraction[i-len(n.whole)] - '0')
}

// decimal rounds n to a scale, and reports whether it has at most 38 digits.
func (n *numeral) decimal(scale int) (Decimal, bool) {
	written, wanted := len(n.whole)+len(n.fraction), len(n.whole)+n.exponent+scale
	kept := min(written, wanted)
	var m magnitude
	for i := range min(kept, wordDigits) {
		m.lo = m.lo*10 + n.digit(i)
	}
	for i := wordDigits; i < kept; i++ {
		if !m.less(powersOfTen[sql.MaxPrecision-1]) {
			return Decimal{}, false
		}
		m, _ = m.mulWord(10)
		m = m.addWord(n.digit(i))
	}
	ok := true
	if wanted > written {
		m, ok = m.shifted(wanted - written)
	} else if wanted >= 0 && wanted < written && n.digit(wanted) >= 5 {
		m = m.addWord(1)
	}
	d, fits := m.signed(n.negative)
	return d, ok && fits
}

// ParseDecimal reads a number in PostgreSQL's syntax and rounds it to t's scale.
func ParseDecimal(text []byte, t sql.Type) (Decimal, error) {
	n, ok := scanNumeral(text)
	if !ok {
		return Decimal{}, invalidNumeral(string(text))
	}
	d, ok := n.decimal(t.Scale)
	if !ok || !d.Fits(t.Digits()) {
		return Decimal{}, DecimalOverflow(t)
	}
	return d, nil
}

// ParseDecimalLiteral reads a number into the narrowest NUMERIC that holds it as
// it was written. It fails with 22003 if that takes more than 38 digits.
func ParseDecimalLiteral(text string) (Decimal, sql.Type, error) {
	n, ok := scanNumeral([]byte(text))
	if !ok {
		return Decimal{}, sql.Type{}, invalidNumeral(text)
	}
	scale := max(len(n.fraction)-n.exponent, 0)
	d, ok := n.decimal(scale)
	if !ok || scale > sql.MaxPrecision {
		return Decimal{}, sql.Type{}, sql.Errorf(sql.NumericValueOutOfRange, "value overflows numeric format").
			WithDetail("A numeric holds at most %d digits.", sql.MaxPrecision)
	}
	precision := max(scale, 1)
	for !d.Fits(precision) {
		precision++
	}
	return d, sql.NumericType(precision, scale), nil
}

func invalidNumeral(text string) error {
	err := sql.Errorf(sql.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, text)
	if f, parseErr := strconv.ParseFloat(text, 64); parseErr == nil && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return err.WithHint("Use double precision for NaN and infinities.")
	}
	return err
}

// DecimalOverflow returns the error for a number that is too large for t.
func DecimalOverflow(t sql.Type) error {
	limit := "1"
	if whole := t.Digits() - t.Scale; whole != 0 {
		limit = "10^" + strconv.Itoa(whole)
	}
	return sql.Errorf(sql.NumericValueOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d must round to an absolute value less than %s.", t.Digits(), t.Scale, limit)
}

// AppendDecimal appends d with exactly scale digits after the point.
func AppendDecimal(dst []byte, d Decimal, scale int) []byte {
	if d.Hi < 0 {
		dst = append(dst, '-')
	}
	start := len(dst)
	if m := d.magnitude(); m.hi == 0 {
		dst = strconv.AppendUint(dst, m.lo, 10)
	} else {
		high, low := m.quoRem(powersOfTen[wordDigits])
		dst = strconv.AppendUint(dst, high.lo, 10)
		lowStart := len(dst)
		dst = padDigits(strconv.AppendUint(dst, low.lo, 10), lowStart, wordDigits)
	}
	if scale <= 0 {
		return dst
	}
	dst = padDigits(dst, start, scale+1)
	return slices.Insert(dst, len(dst)-scale, '.')
}

// padDigits puts zeros before dst[start:] until that is width long.
func padDigits(dst []byte, start, width int) []byte {
	for len(dst)-start < width {
		dst = slices.Insert(dst, start, '0')
	}
	return dst
}

// Float64 returns the float nearest to d.
func (d Decimal) Float64(scale int) float64 {
	// One division of two exact floats rounds correctly.
	if i, ok := d.Int64(); ok && -1<<53 <= i && i <= 1<<53 && scale <= 22 {
		return float64(i) / math.Pow10(scale)
	}
	var buffer [48]byte
	text := AppendDecimal(buffer[:0], d, scale)
	f, _ := strconv.ParseFloat(unsafe.String(&text[0], len(text)), 64) // always a number in range
	return f
}
