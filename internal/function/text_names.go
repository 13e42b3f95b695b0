package function

import (
	"bytes"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// bindTypeOf gives a regtype, or in a definition its text.
func bindTypeOf(b *binding) error {
	t, suffix := b.args[0].Type, ""
	oid := pgformat.Describe(t).OID
	if t.Kind == sql.Unknown {
		oid = pgtype.UnknownOID
	}
	for t.Kind == sql.ArrayKind && !t.IsVector() {
		t, suffix = t.Element(), "[]"
	}
	name := t.Kind.String()
	if t.Flavor != sql.Plain {
		name = t.Flavor.String()
	} else if t.Length > 0 {
		name = sql.Varchar.String()
	}
	if b.env.Catalog == nil {
		b.Result = sql.Text.Type()
	}
	result := vector.NewBuilder(b.Result, 1)
	if b.Result.Kind == sql.Reg {
		result.AppendReg(oid, name+suffix)
	} else {
		result.Bytes.Append([]byte(name + suffix))
	}
	row := result.Finish()
	b.Kernel = func(c *Call) *vector.Vector { return row.Repeat(c.Len) }
	return nil
}

// leadingName matches a name, with its quotes if it has any, and the spaces around it.
var leadingName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([A-Za-z_[:^ascii:]][\w$[:^ascii:]]*))\s*`)

func parseIdent(c *Call) *vector.Vector {
	texts := c.Args[0].Bytes()
	return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
		parts, ok := splitName(texts.At(i), len(c.Args) == 1 || c.Args[1].Bools()[i])
		if !ok {
			return nil, sql.Errorf(sql.InvalidParameterValue, `string is not a valid identifier: "%s"`, texts.At(i))
		}
		return append(dst, keysOf(vector.OfBytes(sql.Text.Type(), parts, nil)).Data...), nil
	})
}

// splitName takes a qualified name apart. Unless it is strict, anything may follow that.
func splitName(text []byte, strict bool) (parts vector.Bytes, ok bool) {
	parts = vector.MakeBytes(2, len(text))
	for more := true; more; {
		match := leadingName.FindSubmatch(text)
		if match == nil || match[1] != nil && bytes.HasPrefix(text[len(bytes.TrimRight(match[0], " \t\n\f\r")):], []byte(`"`)) {
			return parts, false
		}
		parts.Data = append(parts.Data, bytes.ReplaceAll(match[1], []byte(`""`), []byte(`"`))...)
		for _, char := range match[2] {
			if char >= 'A' && char <= 'Z' {
				char += 'a' - 'A'
			}
			parts.Data = append(parts.Data, char)
		}
		parts.EndRow()
		text, more = bytes.CutPrefix(text[len(match[0]):], []byte("."))
	}
	return parts, !strict || len(text) == 0
}

var sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}

// prettySize shows a size in the first unit of which it has less than 10 times 1024.
func prettySize(c *Call) *vector.Vector {
	const limit = 10 << 10
	return build(c, 8*c.Len, func(dst []byte, i int) ([]byte, error) {
		text := c.Args[0].AppendText(nil, i, nil)
		whole, _, _ := bytes.Cut(text, []byte("."))
		size, _ := new(big.Int).SetString(string(whole), 10)
		if size.CmpAbs(big.NewInt(limit)) < 0 {
			return append(append(dst, text...), " bytes"...), nil
		}
		if size.Sign() < 0 {
			dst = append(dst, '-')
		}
		// Halves of the unit are kept, for rounding.
		halves, unit := size.Rsh(size.Abs(size), 9), 1
		for ; unit < len(sizeUnits)-1 && halves.Cmp(big.NewInt(2*limit-1)) >= 0; unit++ {
			halves.Rsh(halves, 10)
		}
		return fmt.Appendf(dst, "%d %s", halves.Rsh(halves.Add(halves, big.NewInt(1)), 1), sizeUnits[unit]), nil
	})
}

var sizeText = regexp.MustCompile(`^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*([A-Za-z]*)\s*$`)

func sizeInBytes(c *Call) *vector.Vector {
	return fill(c, func(i int) (int64, error) {
		text := textAt(c.Args[0], i)
		match, unit := sizeText.FindStringSubmatch(text), 0
		if match != nil && match[2] != "" {
			unit = slices.IndexFunc(sizeUnits, func(name string) bool { return strings.EqualFold(name, match[2]) })
		}
		if match == nil || unit < 0 {
			return 0, sql.Errorf(sql.InvalidParameterValue, `invalid size: "%s"`, text).
				WithHint("Write a number, and one of the units %s.", strings.Join(sizeUnits, ", "))
		}
		size, _ := new(big.Rat).SetString(match[1])
		size.Mul(size, big.NewRat(1<<(10*unit), 1))
		return value.ParseInt([]byte(size.FloatString(0)), sql.BigInt)
	})
}
