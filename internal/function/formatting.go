package function

import (
	"strconv"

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
		return build(c, len(layout)*c.Len+c.Len, func(dst []byte, i int) ([]byte, error) {
			if layout == "" {
				return nil, errNull
			}
			return w.Append(dst, times[i]), nil
		})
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
			number = appendRounded(number[:0], c.Args[0], i, n.Places())
			return n.Append(dst, number), nil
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
		return func(c *Call) *vector.Vector {
			texts := c.Args[0].Bytes()
			var number []byte
			return fill(c, func(i int) (value.Decimal, error) {
				number = n.Scan(number[:0], texts.At(i))
				return value.ParseDecimal(number, c.Result)
			})
		}, err
	}, 1)
}
