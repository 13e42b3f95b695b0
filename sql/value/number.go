package value

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"
	"unsafe"

	"github.com/streamsql/streamsql/sql"
)

// ParseBool reads true, yes, on, 1 or their opposites, or an unambiguous prefix
// of one, in any case.
func ParseBool(text []byte) (bool, error) {
	s := trimBlanks(text)
	abbreviates := func(word string, least int) bool {
		return len(s) >= least && len(s) <= len(word) && equalFold(s, word[:len(s)])
	}
	switch {
	case abbreviates("true", 1), abbreviates("yes", 1), abbreviates("on", 2), abbreviates("1", 1):
		return true, nil
	case abbreviates("false", 1), abbreviates("no", 1), abbreviates("off", 2), abbreviates("0", 1):
		return false, nil
	}
	return false, invalidInput(sql.InvalidTextRepresentation, "boolean", text)
}

// AppendBool appends t or f.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 't')
	}
	return append(dst, 'f')
}

// IntRange returns the least and greatest values of an integer kind.
func IntRange(kind sql.Kind) (least, most int64) {
	switch kind {
	case sql.SmallInt:
		return math.MinInt16, math.MaxInt16
	case sql.Int:
		return math.MinInt32, math.MaxInt32
	default:
		return math.MinInt64, math.MaxInt64
	}
}

// ParseInt reads a SMALLINT, INT or BIGINT.
func ParseInt(text []byte, kind sql.Kind) (int64, error) {
	s := scanner{text: trimBlanks(text)}
	sign := s.sign()
	_, most := IntRange(kind)
	limit := uint64(most)
	if sign < 0 {
		limit++
	}
	var n uint64
	start := s.at
	for ; s.atDigit(); s.at++ {
		fits := n <= math.MaxInt64/10
		if n = n*10 + uint64(s.peek()-'0'); !fits || n > limit {
			return 0, sql.Errorf(sql.NumericValueOutOfRange, `value "%s" is out of range for type %s`, excerpt(text), kind)
		}
	}
	if s.at == start || !s.done() {
		return 0, invalidInput(sql.InvalidTextRepresentation, kind.String(), text)
	}
	return sign * int64(n), nil
}

// ParseFloat reads a REAL or a DOUBLE PRECISION.
func ParseFloat(text []byte, kind sql.Kind) (float64, error) {
	s := trimBlanks(text)
	// C's printf gives NaN a sign, which strconv refuses.
	if equalFold(s, "-nan") || equalFold(s, "+nan") {
		return math.NaN(), nil
	}
	// strconv copies the string into its errors, so nothing keeps s.
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(s), len(s)), floatBits(kind))
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange), bytes.IndexByte(s, '_') >= 0:
		return 0, invalidInput(sql.InvalidTextRepresentation, kind.String(), text)
	case err != nil, f == 0 && hasNonzeroMantissa(s):
		return 0, sql.Errorf(sql.NumericValueOutOfRange, `"%s" is out of range for type %s`, excerpt(s), kind)
	}
	return f, nil
}

func hasNonzeroMantissa(s []byte) bool {
	i := bytes.IndexAny(s, "123456789eEpP")
	return i >= 0 && s[i] <= '9'
}

func floatBits(kind sql.Kind) int {
	if kind == sql.Real {
		return 32
	}
	return 64
}

// AppendFloat appends the shortest text that reads back as the same REAL or
// DOUBLE PRECISION.
func AppendFloat(dst []byte, f float64, kind sql.Kind) []byte {
	least, limit := 1e-4, 1e15
	if kind == sql.Real {
		least, limit = float64(float32(1e-4)), 1e6
	}
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size >= 1<<53, kind == sql.Real && size >= 1<<24:
		return appendLargeFloat(dst, f, floatBits(kind))
	case size >= limit, size < least && size != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, floatBits(kind))
	}
	return strconv.AppendFloat(dst, f, 'f', -1, floatBits(kind))
}

// appendLargeFloat appends a float whose shortest text may lie halfway to its neighbour.
// That reads back as f only by the rule for ties, and PostgreSQL writes more digits.
func appendLargeFloat(dst []byte, f float64, bits int) []byte {
	start, halfwayBits := len(dst), uint(54)
	if bits == 32 {
		halfwayBits = 25
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	if math.Abs(f) > 1e41 { // the text is then a multiple of 5^24, which has too many bits
		return dst
	}
	for {
		text := dst[start:]
		written, _, _ := big.ParseFloat(string(text), 10, 256, big.ToNearestEven)
		if written.MinPrec() != halfwayBits {
			return dst
		}
		digits := bytes.IndexByte(text, 'e') - bytes.Count(text, []byte(".")) - bytes.Count(text, []byte("-"))
		dst = strconv.AppendFloat(dst[:start], f, 'e', digits, bits)
	}
}

// appendPadded appends n with zeros before it up to width digits.
func appendPadded(dst []byte, n int64, width int) []byte {
	if width == 2 && n >= 0 && n < 100 {
		return append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	size := uint64(n)
	if n < 0 {
		dst, size = append(dst, '-'), -size
	}
	var buf [20]byte
	digits := strconv.AppendUint(buf[:0], size, 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}
