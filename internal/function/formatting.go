package function

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/internal/function/template"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

var formatting = []definition{
	define("to_char", "As text in a layout such as `YYYY-MM-DD HH24:MI` or `FM9,990.00`.",
		bound("timestamp, text -> text", bindLayout(timestampToChar)),
		bound("timestamptz, text -> text", bindLayout(timestampToChar)),
		bound("interval, text -> text", bindLayout(intervalToChar)),
		bound("int, text -> text", bindLayout(numberToChar)),
		bound("bigint, text -> text", bindLayout(numberToChar)),
		bound("numeric, text -> text", bindLayout(numberToChar)),
		bound("real, text -> text", bindLayout(numberToChar)),
		bound("double, text -> text", bindLayout(numberToChar))),
	define("to_timestamp", "From text in such a layout.", bound("text, text -> timestamptz", bindLayout(parseTime))),
	define("to_date", "The same, for the date alone.", bound("text, text -> date", bindLayout(parseTime))),
	define("to_number", "The same for a number. Its scale is that of a constant layout.", bound("text, text -> numeric", bindToNumber)),
}

func bindLayout(compile func(layout string) (zonedKernel, error)) binder {
	return func(b *binding) error {
		return b.specialize(func(texts []string) (Kernel, error) {
			k, err := compile(texts[0])
			return k.in(b.env.Zone), err
		}, 1)
	}
}

func timestampToChar(layout string) (zonedKernel, error) {
	t, err := template.CompileTime(layout)
	if err != nil {
		return nil, err
	}
	return func(c *Call, zone *value.Zone) *vector.Vector {
		if c.Args[0].Type.Kind != sql.TimestampTZ {
			zone = nil
		}
		times, w := c.Args[0].Ints(), t.Writer(zone)
		if layout == "" {
			return vector.Nulls(c.Result, c.Len)
		}
		var (
			texts  = make([]byte, 0, len(layout)*c.Len+c.Len)
			latest vector.Span
			spans  = make([]vector.Span, c.Len)
			size   int
		)
		for i, t := range times {
			if !c.Valid.Get(i) {
				continue
			}
			if !w.Repeats(t) {
				texts = w.Append(texts, t)
				latest = vector.Span{From: latest.To, To: int64(len(texts))}
			}
			spans[i], size = latest, size+int(latest.To-latest.From)
			c.claim(size)
		}
		// With some bytes after it, the last text is copied as quickly as the others.
		return vector.OfBytes(c.Result, vector.CopySpans(append(texts, make([]byte, 16)...), spans), c.Valid)
	}, nil
}

func intervalToChar(layout string) (zonedKernel, error) {
	t, err := template.CompileTime(layout)
	if err != nil {
		return nil, err
	}
	return func(c *Call, _ *value.Zone) *vector.Vector {
		intervals := c.Args[0].Intervals()
		return build(c, len(layout)*c.Len, func(dst []byte, i int) ([]byte, error) {
			if layout == "" {
				return nil, errNull
			}
			return t.AppendInterval(dst, intervals[i]), nil
		})
	}, t.CheckInterval()
}

func numberToChar(layout string) (zonedKernel, error) {
	n, err := template.CompileNumber(layout)
	return func(c *Call, _ *value.Zone) *vector.Vector {
		var number []byte
		return build(c, (len(layout)+1)*c.Len, func(dst []byte, i int) ([]byte, error) {
			if n.Scientific() {
				number = appendScientific(number[:0], c.Args[0], i, n.Places())
				return n.AppendScientific(dst, number), nil
			}
			layout := n
			if kind := c.Args[0].Type.Kind; kind.IsFloat() {
				number = strconv.AppendFloat(number[:0], math.Abs(c.Args[0].Floats()[i]), 'f', 0, 64)
				layout = n.AtMost(sureDigits(kind) - len(number))
			}
			number = appendRounded(number[:0], c.Args[0], i, layout.Places())
			return layout.Append(dst, number), nil
		})
	}, err
}

// appendRounded spells a number with no exponent and at most the given places.
func appendRounded(dst []byte, v *vector.Vector, row, places int) []byte {
	switch {
	case v.Type.Kind.IsInteger():
		return strconv.AppendInt(dst, v.Ints()[row], 10)
	case v.Type.Kind.IsFloat():
		return strconv.AppendFloat(dst, v.Floats()[row], 'f', places, 64)
	}
	places = min(places, v.Type.Scale)
	return value.AppendDecimal(dst, roundHalfAway(v.Decimals()[row], v.Type.Scale-places), places)
}

// appendScientific spells a number with the given places and an exponent.
func appendScientific(dst []byte, v *vector.Vector, row, places int) []byte {
	var d value.Decimal
	switch {
	case v.Type.Kind.IsFloat():
		return strconv.AppendFloat(dst, v.Floats()[row], 'e', places, 64)
	case v.Type.Kind == sql.Int: // whose halves PostgreSQL rounds as a float's
		return strconv.AppendFloat(dst, float64(v.Ints()[row]), 'e', places, 64)
	case v.Type.Kind.IsInteger():
		d = value.DecimalFromInt(v.Ints()[row])
	default:
		d = v.Decimals()[row]
	}
	after, exponent := len(value.AppendDecimal(nil, absDecimal(d), 0))-1, 0
	if d.Sign() != 0 {
		exponent = after - v.Type.Scale
	}
	kept := min(after, places)
	if dst = value.AppendDecimal(dst, roundHalfAway(d, after-kept), kept); kept == 0 && places > 0 {
		dst = append(dst, '.')
	}
	return fmt.Appendf(dst, "%se%+03d", strings.Repeat("0", places-kept), exponent)
}

func parseTime(layout string) (zonedKernel, error) {
	t, err := template.CompileTime(layout)
	if err != nil {
		return nil, err
	}
	return func(c *Call, zone *value.Zone) *vector.Vector {
		texts := c.Args[0].Bytes()
		return fill(c, func(i int) (int64, error) {
			if c.Result.Kind == sql.Date {
				local, err := t.Parse(texts.At(i), nil)
				return window.FloorDiv(local, value.Day), err
			}
			utc, err := t.Parse(texts.At(i), zone)
			if err != nil {
				return 0, err
			}
			return checkTimestamp(utc)
		})
	}, t.CheckParse()
}

func bindToNumber(b *binding) error {
	if layout := b.constant(1); layout != nil {
		n, err := template.CompileNumber(textAt(layout, 0))
		if err != nil {
			return err
		}
		b.Result = fittedDecimal(sql.MaxPrecision, n.Places(), 0)
	}
	return b.specialize(func(layouts []string) (Kernel, error) {
		n, err := template.CompileNumber(layouts[0])
		if err != nil {
			return nil, err
		}
		return func(c *Call) *vector.Vector {
			texts := c.Args[0].Bytes()
			var number []byte
			return fill(c, func(i int) (value.Decimal, error) {
				var err error
				if layouts[0] == "" {
					return value.Decimal{}, errNull
				}
				if number, err = n.Scan(number[:0], texts.At(i)); err != nil {
					return value.Decimal{}, err
				}
				return value.ParseDecimal(number, c.Result)
			})
		}, n.CheckScan()
	}, 1)
}
