package jsonb

import (
	"bytes"
	"encoding/binary"
)

// A number is 0.digits × 10^exponent. After its tag come the exponent in two bytes,
// the digits with no zero at either end, and a zero byte, all inverted if it is
// negative. Two more bytes hold its scale: how many digits to show after the point.
const (
	exponentBias = 1 << 15
	digitsStart  = 3
	scaleSize    = 2

	// maxDigits bounds the digits on either side of the point.
	maxDigits = 16383
)

// mask returns what a number's exponent, digits and terminator are inverted with.
func (v Value) mask() byte {
	if v[0] == negativeTag {
		return 0xFF
	}
	return 0
}

func (v Value) numberSize() int {
	return digitsStart + bytes.IndexByte(v[digitsStart:], v.mask()) + 1 + scaleSize
}

func (v Value) exponent() int { return int(v[1]^v.mask())<<8 + int(v[2]^v.mask()) - exponentBias }

func (v Value) digits() []byte { return v[digitsStart : len(v)-1-scaleSize] }

func (v Value) trimScale() {
	binary.BigEndian.PutUint16(v[len(v)-scaleSize:], uint16(max(len(v.digits())-v.exponent(), 0)))
}

// appendNumber appends whole.fraction × 10^shift, unless it has too many digits.
func appendNumber(dst []byte, negative bool, whole, fraction []byte, shift int) (_ []byte, ok bool) {
	scale, exponent := max(len(fraction)-shift, 0), len(whole)+shift
	if whole[0] == '0' {
		significant := bytes.TrimLeft(fraction, "0")
		whole, fraction, exponent = nil, significant, shift-(len(fraction)-len(significant))
	}
	if fraction = bytes.TrimRight(fraction, "0"); len(fraction) == 0 {
		whole = bytes.TrimRight(whole, "0")
	}
	start, tag := len(dst), byte(positiveTag)
	switch {
	case len(whole)+len(fraction) == 0:
		tag, exponent = zeroTag, 0
	case negative:
		tag = negativeTag
	}
	dst = binary.BigEndian.AppendUint16(append(dst, tag), uint16(exponent+exponentBias))
	dst = append(append(append(dst, whole...), fraction...), 0)
	if tag == negativeTag {
		for i := start + 1; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return binary.BigEndian.AppendUint16(dst, uint16(scale)), scale <= maxDigits && exponent <= maxDigits
}

// appendNumeral appends a number's text, which has no exponent.
func (v Value) appendNumeral(dst []byte) []byte {
	digits, exponent, mask := v.digits(), v.exponent(), v.mask()
	if v[0] == negativeTag {
		dst = append(dst, '-')
	}
	end := exponent + int(binary.BigEndian.Uint16(v[len(v)-scaleSize:]))
	for i := min(0, exponent-1); i < end; i++ {
		if i == exponent {
			dst = append(dst, '.')
		}
		if i >= 0 && i < len(digits) {
			dst = append(dst, digits[i]^mask)
		} else {
			dst = append(dst, '0')
		}
	}
	return dst
}
