package function

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var textFunctions = []definition{
	define("||", "Concatenation. One side may be of any type but an array.",
		bound("text, text -> text", zoned(concatenate)), bound("text, nonarray -> text", zoned(concatenate)),
		bound("nonarray, text -> text", zoned(concatenate)), bound("bytea, bytea -> bytea", zoned(concatenate))),
	define("concat", "Joins the text of the arguments that are not NULL.", bound("any... -> text", zoned(concat)).lenient()),
	define("concat_ws", "The same, with the first argument between the others; NULL if that is.",
		bound("text, any... -> text", zoned(concatSeparated)).lenient()),
	define("format", "Puts arguments in place of `%s`, `%I` (as a name) and `%L` (as a literal), each with an optional `position$` and a width or `*`.",
		bound("text, any?... -> text", zoned(format)).lenient()),
	define("length", "The number of characters or bytes.", on("text -> int", charLength), on("bytea -> int", byteLength(1))),
	define("char_length, character_length", "The number of characters.", on("text -> int", charLength)),
	define("octet_length", "The number of bytes.", on("text -> int", byteLength(1)).cheap(), on("bytea -> int", byteLength(1)).cheap()),
	define("bit_length", "The number of bits.", on("text -> int", byteLength(8)), on("bytea -> int", byteLength(8))),
	define("lower", "In lower case.", on("text -> text", lower)),
	define("upper", "In upper case.", on("text -> text", upper)),
	define("initcap", "Each word in lower case after a capital.", on("text -> text", rewriting(appendInitcap))),
	define("substring, substr", "`substring(s FROM start FOR count)`, counting from 1.",
		on("text, int, int? -> text", substring), on("bytea, int, int? -> bytea", substring)),
	define("left", "The first n characters, or all but the last -n.", on("text, int -> text", cutEnd(true))),
	define("right", "The last n characters, or all but the first -n.", on("text, int -> text", cutEnd(false))),
	define("overlay", "`overlay(s PLACING new FROM start FOR count)` replaces a range, by default as long as what replaces it.",
		on("text, text, int, int? -> text", overlay), on("bytea, bytea, int, int? -> bytea", overlay)),
	define("btrim", "`trim(BOTH set FROM s)` removes the characters of a set, by default spaces, from both ends.",
		on("text, text? -> text", trim(bytes.Trim)), on("bytea, bytea -> bytea", trimBytes(true, true))),
	define("ltrim", "The same from the start.",
		on("text, text? -> text", trim(bytes.TrimLeft)), on("bytea, bytea -> bytea", trimBytes(true, false))),
	define("rtrim", "The same from the end.",
		on("text, text? -> text", trim(bytes.TrimRight)), on("bytea, bytea -> bytea", trimBytes(false, true))),
	define("lpad", "Cuts to a length, or fills up to it on the left, by default with spaces.", on("text, int, text? -> text", pad(true))),
	define("rpad", "The same, filling on the right.", on("text, int, text? -> text", pad(false))),
	define("repeat", "The text n times.", on("text, int -> text", repeat)),
	define("reverse", "The characters in reverse order.", on("text -> text", rewriting(appendReversed))),
	define("position, strpos", "`position(part IN s)` or `strpos(s, part)`: where the part first starts, or 0.",
		on("text, text -> int", position), on("bytea, bytea -> int", position)),
	define("starts_with, ^@", "Whether the first starts with the second.", on("text, text -> boolean", startsWith)),
	define("replace", "`replace(s, old, new)` replaces every occurrence.", on("text, text, text -> text", replace)),
	define("translate", "`translate(s, from, to)` replaces each character of from with the one in its place in to, or with nothing.",
		on("text, text, text -> text", translate)),
	define("split_part", "`split_part(s, delimiter, n)` is the nth field, counting from the end if n is negative.",
		on("text, text, int -> text", splitPart)),
	define("ascii", "The code point of the first character, or 0.", on("text -> int", firstCodePoint)),
	define("chr", "The character of a code point.", on("int -> text", character)),
	define("unistr", "Replaces `\\XXXX`, `\\+XXXXXX`, `\\uXXXX` and `\\UXXXXXXXX` with the characters of those code points.",
		on("text -> text", unescapeUnicode)),
	define("normalize", "`normalize(s, form)`: in the Unicode normal form `NFC`, which is the default, `NFD`, `NFKC` or `NFKD`.",
		bound("text, text? -> text", bindNormalForm(normalize))),
	define("is_normalized", "`s IS form NORMALIZED`: whether it is in that form already.",
		bound("text, text? -> boolean", bindNormalForm(isNormalized))),
	define("to_hex", "In hexadecimal, as two's complement.", on("int -> text", toHex), on("bigint -> text", toHex)),
	define("pg_typeof", "A value's type. A definition gets its name as text.", bound("any -> regtype", bindTypeOf).lenient()),
	define("pg_size_pretty", "A number of bytes in a unit that suits it, such as `12 MB`.", on("bigint -> text", prettySize), on("numeric -> text", prettySize)),
	define("pg_size_bytes", "The number of bytes in such a text.", on("text -> bigint", sizeInBytes)),
	define("parse_ident", "`parse_ident(s, strict)`: the parts of a qualified name. If strict is false, anything may follow it.",
		on("text, boolean? -> text[]", parseIdent)),
	define("quote_ident", "As a name in SQL, in double quotes if it needs them.", on("text -> text", rewriting(appendIdentifier))),
	define("quote_literal", "As a string literal in SQL.", bound("any -> text", zoned(quoteLiteral))),
	define("quote_nullable", "The same, or `NULL` for NULL.", bound("any -> text", zoned(quoteLiteral)).lenient()),
}

// rewriting makes a kernel of a function that appends what becomes of a string.
func rewriting(f func(dst, s []byte) []byte) Kernel {
	return func(c *Call) *vector.Vector {
		texts := c.Args[0].Bytes()
		return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) { return f(dst, texts.At(i)), nil })
	}
}

// optionalText returns the rows of an argument, or a default if it was left out.
func optionalText(c *Call, arg int, otherwise string) func(row int) []byte {
	if arg >= len(c.Args) {
		text := []byte(otherwise)
		return func(int) []byte { return text }
	}
	texts := c.Args[arg].Bytes()
	return texts.At
}

// optionalInt returns a row of an argument, or a default if it was left out.
func optionalInt(c *Call, arg, row int, otherwise int64) int64 {
	if arg >= len(c.Args) {
		return otherwise
	}
	return c.Args[arg].Ints()[row]
}

func byteLength(factor int64) Kernel {
	return func(c *Call) *vector.Vector {
		out, offsets := make([]int64, c.Len), c.Args[0].Bytes().Offsets
		for i := range out {
			out[i] = factor * (offsets[i+1] - offsets[i])
		}
		return vector.Of(c.Result, out, c.Valid)
	}
}

func charLength(c *Call) *vector.Vector {
	texts := c.Args[0].Bytes()
	if isASCII(contents(texts)) {
		return byteLength(1)(c)
	}
	return fill(c, func(i int) (int64, error) { return int64(countChars(texts.At(i))), nil })
}

var lower, upper = changeCase('A', unicode.ToLower), changeCase('a', unicode.ToUpper)

// changeCase maps each character. ASCII needs no regard for rows: it flips the case
// of the 26 letters from first on, eight bytes at a time.
func changeCase(first byte, mapping func(rune) rune) Kernel {
	general := rewriting(func(dst, s []byte) []byte {
		for _, r := range string(s) {
			dst = utf8.AppendRune(dst, mapping(r))
		}
		return dst
	})
	const ones = highBits >> 7
	fromFirst, pastLast := ones*uint64(0x80-first), ones*uint64(0x80-first-26)
	return func(c *Call) *vector.Vector {
		texts := c.Args[0].Bytes()
		if !isASCII(contents(texts)) {
			return general(c)
		}
		data, offsets := make([]byte, texts.Total()+7), make([]int64, c.Len+1)
		copy(data, contents(texts))
		for rest := data; len(rest) >= 8; rest = rest[8:] {
			w := binary.LittleEndian.Uint64(rest)
			letters := (w + fromFirst) &^ (w + pastLast) & highBits
			binary.LittleEndian.PutUint64(rest, w^letters>>2)
		}
		for i, at := range texts.Offsets {
			offsets[i] = at - texts.Offsets[0]
		}
		return vector.OfBytes(c.Result, vector.Bytes{Offsets: offsets, Data: data[:texts.Total()]}, c.Valid)
	}
}

func appendInitcap(dst, s []byte) []byte {
	inWord := false
	for _, r := range string(s) {
		if inWord {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		} else {
			dst = utf8.AppendRune(dst, unicode.ToUpper(r))
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return dst
}

func appendReversed(dst, s []byte) []byte {
	for len(s) > 0 {
		_, size := utf8.DecodeLastRune(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func repeat(c *Call) *vector.Vector {
	texts, counts := c.Args[0].Bytes(), c.Args[1].Ints()
	return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
		return appendRepeated(dst, texts.At(i), counts[i])
	})
}

func appendRepeated(dst, s []byte, n int64) ([]byte, error) {
	if len(s) == 0 || n <= 0 {
		return dst, nil
	}
	if n > int64(maxValueSize/len(s)) {
		return nil, errTooLong
	}
	start, size := len(dst), int(n)*len(s)
	dst = append(slices.Grow(dst, size), s...)
	for done := len(s); done < size; done = len(dst) - start {
		dst = append(dst, dst[start:start+min(done, size-done)]...)
	}
	return dst, nil
}

func pad(left bool) Kernel {
	return func(c *Call) *vector.Vector {
		texts, lengths, fillers := c.Args[0].Bytes(), c.Args[1].Ints(), optionalText(c, 2, " ")
		return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
			s, filler := texts.At(i), fillers(i)
			missing, fillerChars := lengths[i]-int64(countChars(s)), int64(countChars(filler))
			if missing <= 0 || fillerChars == 0 {
				return append(dst, s[:skipChars(s, lengths[i])]...), nil
			}
			if !left {
				dst, s = append(dst, s...), nil
			}
			dst, err := appendRepeated(dst, filler, missing/fillerChars)
			return append(append(dst, filler[:skipChars(filler, missing%fillerChars)]...), s...), err
		})
	}
}

func firstCodePoint(c *Call) *vector.Vector {
	texts := c.Args[0].Bytes()
	return fill(c, func(i int) (int64, error) {
		if r, size := utf8.DecodeRune(texts.At(i)); size > 0 {
			return int64(r), nil
		}
		return 0, nil
	})
}

func character(c *Call) *vector.Vector {
	codes := c.Args[0].Ints()
	return build(c, c.Len, func(dst []byte, i int) ([]byte, error) {
		switch r := rune(codes[i]); {
		case r < 0:
			return nil, sql.Errorf(sql.InvalidParameterValue, "character number must be positive")
		case r == 0:
			return nil, sql.Errorf(sql.ProgramLimitExceeded, "null character not permitted")
		case !utf8.ValidRune(r):
			return nil, sql.Errorf(sql.ProgramLimitExceeded, "requested character not valid for encoding: %d", r)
		default:
			return utf8.AppendRune(dst, r), nil
		}
	})
}

func toHex(c *Call) *vector.Vector {
	x, mask := c.Args[0].Ints(), uint64(math.MaxUint64)
	if c.Args[0].Type.Kind == sql.Int {
		mask = math.MaxUint32
	}
	return build(c, 8*c.Len, func(dst []byte, i int) ([]byte, error) { return strconv.AppendUint(dst, uint64(x[i])&mask, 16), nil })
}
