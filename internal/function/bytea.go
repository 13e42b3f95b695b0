package function

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var binaryFunctions = []definition{
	define("encode", "As text in the format `hex`, `base64` or `escape`.", bound("bytea, text -> text", bindEncode)),
	define("decode", "From text in one of those formats.", bound("text, text -> bytea", bindDecode)),
	define("convert_to", "The bytes of a text. The encoding must be `UTF8`.", bound("text, text -> bytea", inUTF8(relabel))),
	define("convert_from", "The text of such bytes.", bound("bytea, text -> text", inUTF8(checkText))),
	define("get_byte", "The byte at an offset from 0.", on("bytea, int -> int", getBits(8))),
	define("get_bit", "The bit at an offset from 0, counting from the lowest of each byte.", on("bytea, bigint -> int", getBits(1))),
	define("set_byte", "With another byte at an offset.", on("bytea, int, int -> bytea", setBits(8))),
	define("set_bit", "With another bit at an offset.", on("bytea, bigint, int -> bytea", setBits(1))),
	define("bit_count", "The number of bits that are 1.", on("bytea -> bigint", countBits)),
	define("md5", "The MD5 hash in hexadecimal.", on("text -> text", rewriting(appendMD5)), on("bytea -> text", rewriting(appendMD5))),
	define("sha224", "The SHA-224 hash.", digest(sha256.New224)),
	define("sha256", "The SHA-256 hash.", digest(sha256.New)),
	define("sha384", "The SHA-384 hash.", digest(sha512.New384)),
	define("sha512", "The SHA-512 hash.", digest(sha512.New)),
}

type encoding struct {
	encode func(dst, s []byte) []byte
	decode func(dst, s []byte) ([]byte, error)
}

func encodingNamed(name string) (encoding, error) {
	switch strings.ToLower(name) {
	case "hex":
		return encoding{hex.AppendEncode, decodeHex}, nil
	case "base64":
		return encoding{encodeBase64, decodeBase64}, nil
	case "escape":
		return encoding{encodeEscape, decodeEscape}, nil
	}
	return encoding{}, sql.Errorf(sql.InvalidParameterValue, "unrecognized encoding: %.64q", name).
		WithHint("The encodings are hex, base64 and escape.")
}

func bindEncode(b *binding) error {
	return b.specialize(func(texts []string) (Kernel, error) {
		e, err := encodingNamed(texts[0])
		return rewriting(e.encode), err
	}, 1)
}

func bindDecode(b *binding) error {
	return b.specialize(func(texts []string) (Kernel, error) {
		e, err := encodingNamed(texts[0])
		return func(c *Call) *vector.Vector {
			encoded := c.Args[0].Bytes()
			return build(c, encoded.Total(), func(dst []byte, i int) ([]byte, error) { return e.decode(dst, encoded.At(i)) })
		}, err
	}, 1)
}

func decodeHex(dst, s []byte) (_ []byte, err error) {
	for pairs := range bytes.FieldsSeq(s) {
		if dst, err = hex.AppendDecode(dst, pairs); err != nil {
			return nil, sql.Errorf(sql.InvalidParameterValue, "invalid hexadecimal data")
		}
	}
	return dst, nil
}

// encodeBase64 ends each full line of 76 characters, as MIME does.
func encodeBase64(dst, s []byte) []byte {
	const bytesPerLine = 57
	for ; len(s) >= bytesPerLine; s = s[bytesPerLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, s[:bytesPerLine]), '\n')
	}
	return base64.StdEncoding.AppendEncode(dst, s)
}

func decodeBase64(dst, s []byte) ([]byte, error) {
	if bytes.ContainsAny(s, " \t") { // the decoder skips only line ends
		s = bytes.Join(bytes.Fields(s), nil)
	}
	dst, err := base64.StdEncoding.AppendDecode(dst, s)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid base64 data")
	}
	return dst, nil
}

func encodeEscape(dst, s []byte) []byte {
	for _, b := range s {
		switch {
		case b == 0 || b >= utf8.RuneSelf:
			dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		case b == '\\':
			dst = append(dst, b, b)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

func decodeEscape(dst, s []byte) ([]byte, error) {
	if bytes.HasPrefix(s, []byte(`\x`)) {
		return nil, sql.Errorf(sql.InvalidTextRepresentation, "invalid input syntax for type bytea")
	}
	return value.ParseBytea(dst, s)
}

// inUTF8 binds a kernel whose second argument must name that encoding.
func inUTF8(k Kernel) binder {
	return func(b *binding) error {
		return b.specialize(func(texts []string) (Kernel, error) {
			if !strings.EqualFold(texts[0], "utf8") && !strings.EqualFold(texts[0], "utf-8") {
				return nil, sql.Errorf(sql.FeatureNotSupported, "encoding %.64q is not supported", texts[0]).WithHint("Text is always UTF8.")
			}
			return k, nil
		}, 1)
	}
}

func checkText(c *Call) *vector.Vector { return castFromText(c, nil) }

// locateBits finds a field of 1 or 8 bits in s.
func locateBits(s []byte, offset, width int64) (at, shift int64, err error) {
	if fields := int64(len(s)) * 8 / width; offset < 0 || offset >= fields {
		return 0, 0, sql.Errorf(sql.ArraySubscriptError, "index %d out of valid range, 0..%d", offset, fields-1)
	}
	return offset * width / 8, offset * width % 8, nil
}

func getBits(width int64) Kernel {
	return func(c *Call) *vector.Vector {
		rows, offsets := c.Args[0].Bytes(), c.Args[1].Ints()
		return fill(c, func(i int) (int64, error) {
			at, shift, err := locateBits(rows.At(i), offsets[i], width)
			if err != nil {
				return 0, err
			}
			return int64(rows.At(i)[at]) >> shift & (1<<width - 1), nil
		})
	}
}

func setBits(width int64) Kernel {
	mask := byte(int64(1)<<width - 1)
	return func(c *Call) *vector.Vector {
		rows, offsets, values := c.Args[0].Bytes(), c.Args[1].Ints(), c.Args[2].Ints()
		return build(c, rows.Total(), func(dst []byte, i int) ([]byte, error) {
			at, shift, err := locateBits(rows.At(i), offsets[i], width)
			switch {
			case err != nil:
				return nil, err
			case width == 1 && values[i]&^1 != 0:
				return nil, sql.Errorf(sql.InvalidParameterValue, "new bit must be 0 or 1")
			}
			at += int64(len(dst))
			dst = append(dst, rows.At(i)...)
			dst[at] = dst[at]&^(mask<<shift) | byte(values[i])<<shift
			return dst, nil
		})
	}
}

func countBits(c *Call) *vector.Vector {
	rows := c.Args[0].Bytes()
	return fill(c, func(i int) (n int64, _ error) {
		for _, b := range rows.At(i) {
			n += int64(bits.OnesCount8(b))
		}
		return n, nil
	})
}

func trimBytes(left, right bool) Kernel {
	return func(c *Call) *vector.Vector {
		rows, sets := c.Args[0].Bytes(), c.Args[1].Bytes()
		return build(c, rows.Total(), func(dst []byte, i int) ([]byte, error) {
			s, set := rows.At(i), sets.At(i)
			for left && len(s) > 0 && bytes.IndexByte(set, s[0]) >= 0 {
				s = s[1:]
			}
			for right && len(s) > 0 && bytes.IndexByte(set, s[len(s)-1]) >= 0 {
				s = s[:len(s)-1]
			}
			return append(dst, s...), nil
		})
	}
}

func appendMD5(dst, s []byte) []byte {
	sum := md5.Sum(s)
	return hex.AppendEncode(dst, sum[:])
}

func digest(newHash func() hash.Hash) overload {
	return on("bytea -> bytea", func(c *Call) *vector.Vector {
		h := newHash()
		return rewriting(func(dst, s []byte) []byte {
			h.Reset()
			h.Write(s)
			return h.Sum(dst)
		})(c)
	})
}
