package function

import (
	"bytes"
	"strconv"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Cast returns the conversion of an argument to a type, if the coercion allows it.
// Its Result is that type, except that an explicit cast to a bare NUMERIC keeps
// the scale of a value that has one, and one to an array its dimensions.
func Cast(from Arg, to sql.Type, c Coercion, env Env) (*Scalar, error) {
	switch {
	case c != Explicit:
	case to == sql.Numeric.Type() && !from.isNull():
		to = from.decimalType()
	case to.Kind == sql.ArrayKind:
		to = explicitArray(from, to)
	}
	return exactCast(from.Type, to, c, env)
}

// exactCast is Cast to the very type that is given.
func exactCast(from, to sql.Type, c Coercion, env Env) (*Scalar, error) {
	if needed, ok := coercionFor(from.Kind, to.Kind); !ok || c < needed {
		return nil, cannotCast(from, to)
	}
	s := &Scalar{Name: "cast", Params: []sql.Type{from}, Result: to}
	if from != to {
		if done, err := castFlavored(s, c, env); err != nil {
			return nil, err
		} else if done {
			return s, nil
		}
	}
	switch k := from.Kind; {
	case from == to:
		s.Kernel, s.Cheap = relabel, true
	case to.Kind == sql.Text:
		s.Kernel = castToText(to.Length, c == Explicit).in(env.Zone)
		s.Cheap = (k == sql.Text || k == sql.Unknown) && to.Length == 0
	case k == sql.Text || k == sql.Unknown:
		s.Kernel = zonedKernel(castFromText).in(env.Zone)
		if complete, err := Identify(to, env); err != nil {
			return nil, err
		} else if read := s.Kernel; complete != nil {
			s.Kernel = func(c *Call) *vector.Vector { return c.with(complete.Kernel, read(c)) }
		}
	case k.IsNested():
		if err := castNested(s, c, env); err != nil {
			return nil, err
		}
	case k.IsJSON():
		s.Kernel = zonedKernel(castJSON).in(env.Zone)
	case k == sql.Boolean:
		s.Kernel, s.Cheap = total(boolToInt), true
	case to.Kind == sql.Boolean:
		s.Kernel, s.Cheap = total(func(x int64) bool { return x != 0 }), true
	case k.IsNumber():
		s.Kernel, s.Cheap = castNumber(from, to)
	case k == to.Kind && to.DroppedDigits <= from.DroppedDigits:
		s.Kernel, s.Cheap = relabel, true
	default:
		s.Kernel = zonedKernel(castTime).in(env.Zone)
	}
	return s, nil
}

// coercionFor returns the least coercion that allows a cast.
func coercionFor(from, to sql.Kind) (_ Coercion, ok bool) {
	switch {
	case castsImplicitly(from, to):
		return Implicit, true
	case to == sql.Text,
		from.IsNumber() && to.IsNumber(),
		from == sql.Reg && to.IsInteger(),
		from.IsJSON() && to.IsJSON(),
		from.IsTimestamp() && categoryOf(to) == sql.TimestampTZ,
		from == sql.Interval && to == sql.Time:
		return Assignment, true
	}
	return Explicit, from == sql.Text && to != sql.Unknown || from == sql.JSONB && (to.IsNumber() || to == sql.Boolean || to == sql.StructKind) ||
		from == sql.Int && to == sql.Boolean || from == sql.Boolean && to == sql.Int
}

func boolToInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// asText returns a vector as a cast to TEXT spells it.
func asText(v *vector.Vector, zone *value.Zone) *vector.Vector {
	if k := v.Type.Kind; k == sql.Text || k == sql.Unknown {
		return v
	} else if k.IsNested() {
		return v.ToText(zone)
	}
	out := vector.MakeBytes(v.Len(), 16*v.Len())
	for i := range v.Len() {
		if v.Type.Kind == sql.Boolean {
			out.Data = strconv.AppendBool(out.Data, v.Bools()[i])
		} else {
			out.Data = v.AppendText(out.Data, i, zone)
		}
		out.EndRow()
	}
	return vector.OfBytes(sql.Text.Type(), out, v.Valid)
}

// castToText casts to TEXT, or with a length to VARCHAR. Only an explicit cast may
// cut off more than spaces.
func castToText(length int, explicit bool) zonedKernel {
	return func(c *Call, zone *value.Zone) *vector.Vector {
		v := asText(c.Args[0], zone)
		if length == 0 {
			return v.With(c.Result, c.Valid)
		}
		texts := v.Bytes()
		return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
			s := texts.At(i)
			end := skipChars(s, int64(length))
			if !explicit && len(bytes.TrimLeft(s[end:], " ")) > 0 {
				return nil, sql.Errorf(sql.StringDataRightTruncation, "value too long for type %s", c.Result)
			}
			return append(dst, s[:end]...), nil
		})
	}
}

func castFromText(c *Call, zone *value.Zone) *vector.Vector {
	texts, out := c.Args[0].Bytes(), vector.NewBuilder(c.Result, c.Len)
	for i := range c.Len {
		if !c.Valid.Get(i) {
			out.AppendNull()
		} else if err := out.AppendText(texts.At(i), zone); err != nil {
			c.Fail(i, err)
			out.AppendNull()
		}
	}
	return out.Finish()
}

// castTime casts among dates, times, timestamps and intervals.
func castTime(c *Call, zone *value.Zone) *vector.Vector {
	from, to := c.Args[0].Type.Kind, c.Result
	switch {
	case to.Kind == sql.Interval:
		return total(func(t int64) value.Interval { return value.Interval{Micros: t} })(c)
	case from == sql.Interval:
		return total(func(iv value.Interval) int64 {
			_, clock := value.SplitTimestamp(iv.Micros)
			return value.RoundToPrecision(clock, to)
		})(c)
	case from == sql.Time:
		return total(func(t int64) int64 { return value.RoundToPrecision(t, to) })(c)
	}
	return unary(func(t int64) (int64, error) {
		if from == sql.Date {
			t *= value.Day
		}
		switch {
		case from == to.Kind:
		case from == sql.TimestampTZ:
			t = zone.ToLocal(t)
		case to.Kind == sql.TimestampTZ:
			t = zone.ToUTC(t)
		}
		switch date, clock := value.SplitTimestamp(t); to.Kind {
		case sql.Date:
			return checkDate(date)
		case sql.Time:
			return value.RoundToPrecision(clock, to), nil
		}
		return checkTimestamp(value.RoundToPrecision(t, to))
	})(c)
}
