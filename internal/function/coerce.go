package function

import (
	"bytes"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// categoryOf names a family of kinds by the member that PostgreSQL prefers.
func categoryOf(k sql.Kind) sql.Kind {
	switch {
	case k.IsNumber() || k == sql.Reg:
		return sql.Double
	case k == sql.Date || k == sql.Time || k == sql.Timestamp:
		return sql.TimestampTZ
	}
	return k
}

func isPreferred(k sql.Kind) bool { return categoryOf(k) == k }

func castsImplicitly(from, to sql.Kind) bool {
	switch {
	case from == to || from == sql.Unknown:
		return true
	case from == sql.Reg:
		return to == sql.BigInt
	case to == sql.Reg:
		return from.IsInteger() || from == sql.Text
	case from.IsNumber():
		return to.IsNumber() && from < to
	case from == sql.Date || from == sql.Timestamp:
		return to.IsTimestamp()
	}
	return from == sql.Time && to == sql.Interval
}

// CommonType returns the type to which the branches of a CASE, or the like, can
// all be cast implicitly. Literals alone are text.
func CommonType(args []Arg) (sql.Type, error) {
	if flavored, ok := commonFlavor(args); ok {
		return flavored, nil
	}
	var common sql.Type
	uniform := true
	for _, a := range args {
		switch k := a.Type.Kind; {
		case k == sql.Unknown:
			uniform = uniform && a.isNull()
		case common.Kind == sql.Unknown:
			common = a.Type
		case categoryOf(k) != categoryOf(common.Kind):
			return sql.Type{}, sql.Errorf(sql.DatatypeMismatch, "types %s and %s cannot be matched", typeName(common), typeName(a.Type))
		case castsImplicitly(k, common.Kind):
			uniform = uniform && a.Type == common
		case castsImplicitly(common.Kind, k):
			common, uniform = a.Type, false
		default:
			return sql.Type{}, sql.Errorf(sql.CannotCoerce, "could not convert type %s to %s", k, common.Kind)
		}
	}
	switch {
	case common.Kind == sql.Unknown:
		return sql.Text.Type(), nil
	case uniform && !common.Contains(isUnknown):
		return common, nil
	case common.Kind == sql.ArrayKind:
		return commonArray(args)
	case common.Kind == sql.StructKind:
		return commonStruct(common, args)
	case common.Kind == sql.Numeric:
		return commonDecimal(args), nil
	}
	return common.Kind.Type(), nil
}

func (a Arg) isNull() bool { return a.Const != nil && a.Const.IsNull(0) }

// commonDecimal returns the NUMERIC that loses no argument's fraction.
func commonDecimal(args []Arg) sql.Type {
	whole, scale := 0, 0
	for _, a := range args {
		t := a.decimalType()
		whole, scale = max(whole, wholeDigits(t)), max(scale, t.Scale)
	}
	return decimalOf(whole, scale)
}

// decimalType returns the narrowest NUMERIC that is sure to hold the argument, or
// if there is none the widest with the default scale.
func (a Arg) decimalType() sql.Type {
	k := a.Type.Kind
	switch {
	case k == sql.Numeric:
		return a.Type
	case a.isNull():
		return decimalOf(1, 0)
	case a.Const != nil:
		text := a.Const.AppendText(nil, 0, value.NewZone(nil))
		if k.IsFloat() {
			text = appendSignificant(nil, a.Const.Floats()[0], k)
		}
		if _, t, err := value.ParseDecimalLiteral(string(bytes.TrimSpace(text))); err == nil {
			return t
		}
	case k.IsInteger():
		return decimalOf(a.Type.Digits(), 0)
	}
	return decimalOf(sql.MaxPrecision, sql.DefaultScale)
}

// wholeDigits returns how many digits a NUMERIC has before the point.
func wholeDigits(t sql.Type) int { return t.Digits() - t.Scale }

// decimalOf returns the NUMERIC of a scale with as many of the whole digits as fit.
func decimalOf(whole, scale int) sql.Type {
	return sql.NumericType(min(max(max(whole, 0)+scale, 1), sql.MaxPrecision), scale)
}
