package function

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// castFlavored completes a cast that a flavor makes different from that between the kinds,
// and reports whether it was one.
func castFlavored(s *Scalar, c Coercion, env Env) (_ bool, err error) {
	from, to := s.Params[0], s.Result
	switch {
	case to.Kind == sql.Reg:
		if env.Catalog == nil {
			return true, to.CheckStorable(0)
		}
		s.Kernel = castToReg(env.Catalog)
	case (from.Kind == sql.Reg || from.Flavor == sql.OID) && to.Kind == sql.Int:
		s.Kernel = mapOIDs(func(oid uint32) int64 { return int64(int32(oid)) })
	case from.Kind == sql.Reg && to.Kind == sql.BigInt:
		s.Kernel = mapOIDs(func(oid uint32) int64 { return int64(oid) })
	case from.Kind == sql.Reg && to.Kind != sql.Text:
		return true, cannotCast(from, to)
	case to.Kind == sql.BigInt && to.Flavor != sql.Plain && from.Kind.IsNumber():
		if !from.Kind.IsInteger() {
			return true, cannotCast(from, to)
		}
		s.Kernel = unary(func(n int64) (int64, error) {
			oid, err := toOID(n, from.Kind)
			return int64(oid), err
		})
	case from.Flavor == sql.InternalChar && to.Kind == sql.Int:
		s.Kernel = charToInt
	case from.Kind == sql.Int && to.Flavor == sql.InternalChar:
		s.Kernel = intToChar
	case to.Kind == sql.Text && (to.Flavor != sql.Plain || from.Flavor == sql.Bpchar):
		s.Kernel = castToFlavoredText(c == Explicit).in(env.Zone)
	default:
		return false, nil
	}
	return true, nil
}

func mapOIDs(f func(uint32) int64) Kernel {
	return func(c *Call) *vector.Vector {
		return fill(c, func(i int) (int64, error) { return f(c.Args[0].OID(i)), nil })
	}
}

// toOID takes a negative INT for the OID with the same bits.
func toOID(n int64, from sql.Kind) (uint32, error) {
	if from == sql.BigInt && (n < 0 || n > math.MaxUint32) {
		return 0, sql.Errorf(sql.NumericValueOutOfRange, "OID out of range")
	}
	return uint32(n), nil
}

func charToInt(c *Call) *vector.Vector {
	chars := c.Args[0].Bytes()
	return fill(c, func(i int) (int64, error) {
		if len(chars.At(i)) == 0 {
			return 0, nil
		}
		return int64(int8(chars.At(i)[0])), nil
	})
}

func intToChar(c *Call) *vector.Vector {
	return build(c, c.Len, func(dst []byte, i int) ([]byte, error) {
		switch code := c.Args[0].Ints()[i]; {
		case code < 0 || code > math.MaxInt8:
			return nil, sql.Errorf(sql.NumericValueOutOfRange, `"char" out of range`)
		case code > 0:
			dst = append(dst, byte(code))
		}
		return dst, nil
	})
}

func castToFlavoredText(explicit bool) zonedKernel {
	return func(c *Call, zone *value.Zone) *vector.Vector {
		v := asText(c.Args[0], zone)
		fit := func(t sql.Type) {
			texts := v.Bytes()
			v = build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) { return vector.FitText(dst, texts.At(i), t), nil })
		}
		if v.Type.Flavor == sql.Bpchar {
			fit(sql.Bpchar.Type())
		}
		fit(c.Result)
		return c.with(func(c *Call) *vector.Vector { return castToText(c.Result.Length, explicit)(c, zone) }, v)
	}
}

// castToReg casts a text or an integer to a type of kind Reg, or one such type to another.
func castToReg(catalog Catalog) Kernel {
	return func(c *Call) *vector.Vector {
		v := c.Args[0]
		if k := v.Type.Kind; k == sql.Text || k == sql.Unknown {
			return c.with(identify(catalog), castFromText(c, nil))
		}
		return Regs(c, catalog, func(i int) (uint32, error) {
			if v.Type.Kind == sql.Reg {
				return v.OID(i), nil
			}
			return toOID(v.Ints()[i], v.Type.Kind)
		})
	}
}

// identify completes values of kind Reg that have only a name, or only an OID.
func identify(catalog Catalog) Kernel {
	return func(c *Call) *vector.Vector {
		v := c.Args[0]
		return Regs(c, catalog, func(i int) (uint32, error) {
			if v.IsNull(i) {
				return 0, errNull
			}
			oid, name := v.Reg(i)
			if oid == 0 && len(name) > 0 {
				return catalog.OIDOf(c.Result.Flavor.String(), string(name))
			}
			return oid, nil
		})
	}
}

// Regs computes a result of kind Reg from the OID of each valid row.
func Regs(c *Call, catalog Catalog, oidOf func(row int) (uint32, error)) *vector.Vector {
	out, nulls := vector.NewBuilder(c.Result, c.Len), omitted{call: c}
	for i := range c.Len {
		var (
			oid  uint32
			name string
			err  error
		)
		if c.Valid.Get(i) {
			if oid, err = oidOf(i); err != nil {
				nulls.add(i, err)
			}
		}
		if oid != 0 {
			if found, ok := catalog.NameOf(c.Result.Flavor.String(), oid); ok {
				name = found
			}
		}
		out.AppendReg(oid, name)
	}
	return out.Finish().With(c.Result, nulls.validity())
}

func isReg(k sql.Kind) bool { return k == sql.Reg }

// Identify returns the function that completes the values of kind Reg, at any depth, that
// were read from text or from the wire. It is nil if the type has none.
func Identify(t sql.Type, env Env) (*Scalar, error) {
	if !t.Contains(isReg) {
		return nil, nil
	}
	if env.Catalog == nil {
		return nil, t.CheckStorable(0)
	}
	return &Scalar{Name: "cast", Params: []sql.Type{t}, Result: t, Kernel: identifyParts(t, env.Catalog)}, nil
}

func identifyParts(t sql.Type, catalog Catalog) Kernel {
	part := func(t sql.Type) *Scalar { return &Scalar{Result: t, Kernel: identifyParts(t, catalog)} }
	switch {
	case !t.Contains(isReg):
		return relabel
	case t.Kind == sql.ArrayKind:
		return mapElements(part(t.Element()))
	case t.Kind == sql.StructKind:
		var (
			sources   []int
			functions []*Scalar
		)
		for i, f := range t.Fields() {
			sources, functions = append(sources, i), append(functions, part(f.Type))
		}
		return mapFields(sources, functions)
	}
	return identify(catalog)
}

// commonFlavor returns the CommonType of arguments if that has a flavor.
func commonFlavor(args []Arg) (common sql.Type, ok bool) {
	isOID := func(t sql.Type) bool { return t.Flavor == sql.OID || t.Kind == sql.Reg }
	for _, a := range args {
		switch t := a.Type; {
		case t.Kind == sql.Unknown:
		case common.Kind == sql.Unknown:
			common = t
		case t.Flavor == common.Flavor && t.Kind == common.Kind:
			if t.Length != common.Length {
				common.Length = 0
			}
		case isOID(t) && (isOID(common) || common.Kind.IsInteger()), isOID(common) && t.Kind.IsInteger():
			common = sql.OID.Type()
		case !t.Kind.IsInteger() || !common.Kind.IsInteger():
			return common, false
		}
	}
	if slices.ContainsFunc(args, func(a Arg) bool { return a.Type.Kind == sql.Unknown && !a.isNull() }) {
		common.Length = 0
	}
	return common, common.Flavor != sql.Plain
}
