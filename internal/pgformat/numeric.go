package pgformat

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// A NUMERIC in the binary format is a run of 16-bit numbers: how many groups of four digits
// it has, the power of 10,000 that the first is worth, its sign, its scale, and the groups.
const (
	numericHeaderSize = 8
	groupDigits       = 4
	groupLimit        = 10_000

	positiveSign  = 0x0000
	negativeSign  = 0x4000
	nanSign       = 0xc000
	infinitySign  = 0xd000
	minusInfinity = 0xf000
	greatestScale = 0x3fff
)

func appendNumeric(dst []byte, d value.Decimal, scale int) []byte {
	sign := positiveSign
	if d.Sign() < 0 {
		sign, d = negativeSign, d.Neg()
	}
	// With zeros after them, the digits end where a group does.
	var buffer [sql.MaxPrecision + groupDigits]byte
	padding := (groupDigits - scale%groupDigits) % groupDigits
	digits := append(value.AppendDecimal(buffer[:0], d, 0), "000"[:padding]...)
	var groups [len(buffer)/groupDigits + 1]uint16
	n := (len(digits) + groupDigits - 1) / groupDigits
	for i, c := range digits {
		group := &groups[n-1-(len(digits)-1-i)/groupDigits]
		*group = *group*10 + uint16(c-'0')
	}
	weight := n - 1 - (scale+padding)/groupDigits
	for n > 0 && groups[n-1] == 0 {
		n--
	}
	if n == 0 {
		weight = 0
	}
	for _, word := range [...]int{n, weight, sign, scale} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	for _, group := range groups[:n] {
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

// appendNumericText spells a NUMERIC in the binary format as digits and an exponent, so that
// it is rounded and refused just as text is.
func appendNumericText(dst, data []byte) ([]byte, error) {
	word := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	if len(data) < numericHeaderSize || len(data) != numericHeaderSize+2*word(0) {
		return dst, malformed("numeric", "Its length does not match its number of digits.")
	}
	groups, weight, scale := word(0), int(int16(word(1))), word(3)
	switch word(2) {
	case positiveSign:
	case negativeSign:
		dst = append(dst, '-')
	case nanSign:
		return append(dst, "NaN"...), nil
	case infinitySign:
		return append(dst, "Infinity"...), nil
	case minusInfinity:
		return append(dst, "-Infinity"...), nil
	default:
		return dst, malformed("numeric", "Its sign is invalid.")
	}
	if scale > greatestScale {
		return dst, malformed("numeric", "Its scale is invalid.")
	}
	dst = append(dst, '0')
	start := len(dst)
	for i := range groups {
		g := word(numericHeaderSize/2 + i)
		if g >= groupLimit {
			return dst, malformed("numeric", "One of its digits is invalid.")
		}
		dst = append(dst, byte('0'+g/1000), byte('0'+g/100%10), byte('0'+g/10%10), byte('0'+g%10))
	}
	exponent := (weight + 1 - groups) * groupDigits
	if hidden := -exponent - scale; hidden > 0 {
		dst, exponent = dst[:max(start, len(dst)-hidden)], -scale
	} else if len(bytes.TrimLeft(dst[start:], "0")) == 0 {
		exponent = -scale
	}
	for ; exponent > -min(scale, sql.MaxPrecision) && exponent <= sql.MaxPrecision; exponent-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(append(dst, 'e'), int64(exponent), 10), nil
}
