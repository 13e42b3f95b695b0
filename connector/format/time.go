package format

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// timeFormat is the option timestamp_format. Text that is not in the format is
// still read in PostgreSQL's input forms, so that columns may differ.
type timeFormat struct {
	epoch   bool
	scale   int // how many digits after an epoch number's point are microseconds
	pattern *value.Pattern
}

var epochScales = map[string]int{"epoch_seconds": 6, "epoch_millis": 3, "epoch_micros": 0, "epoch_nanos": -3}

func readTimeFormat(options *connector.Options) timeFormat {
	const option = "timestamp_format"
	text, ok := options.Lookup(option)
	if !ok {
		return timeFormat{}
	}
	if scale, ok := epochScales[strings.ToLower(text)]; ok {
		return timeFormat{epoch: true, scale: scale}
	}
	pattern, err := value.CompilePattern(text)
	if err != nil {
		options.Refuse(option, "Use 'epoch_seconds', 'epoch_millis', 'epoch_micros', 'epoch_nanos' or a pattern "+
			"such as 'DD/MM/YYYY HH24:MI:SS'; "+err.Error()+".")
	}
	return timeFormat{pattern: pattern}
}

// appendTime adds a DATE or TIMESTAMP[TZ].
func (f timeFormat) appendTime(b *vector.Builder, text []byte, zone *value.Zone) error {
	if f.pattern != nil {
		if b.Type.Kind != sql.TimestampTZ {
			zone = nil
		}
		if micros, matched, err := f.pattern.Parse(text, zone); matched {
			if err == nil {
				appendMicros(b, micros)
			}
			return err
		}
	}
	switch number := isNumber(text); {
	case number && f.epoch:
		micros, err := f.epochMicros(text)
		if err == nil {
			appendMicros(b, micros)
		}
		return err
	case number && (b.Type.Kind != sql.Date || len(text) != len("YYYYMMDD")):
		return sql.Errorf(sql.InvalidDatetimeFormat, "the number %.40s needs the option timestamp_format to be read as %s", text, b.Type.Kind).
			WithHint("Set timestamp_format to 'epoch_seconds', 'epoch_millis', 'epoch_micros' or a pattern.")
	}
	return appendSpeltTime(b, text, zone)
}

var errDateOrder = errors.New("the order of day and month is unknown")

// appendSpeltTime reads PostgreSQL's forms and the other usual spellings.
func appendSpeltTime(b *vector.Builder, text []byte, zone *value.Zone) error {
	if hasNamedOffset(text) {
		text = respellTime(text)
	}
	err := b.AppendText(text, zone)
	if err == nil {
		return nil
	}
	if other := respellTime(text); !bytes.Equal(other, text) && b.AppendText(other, zone) == nil {
		return nil
	}
	if strings.HasPrefix(err.Error(), "ambiguous date") {
		return sql.Errorf(sql.InvalidDatetimeFormat, "ambiguous date %.40q: say in the option timestamp_format which comes first", text).WithCause(errDateOrder).
			WithHint("Use a pattern such as 'DD/MM/YYYY' or 'MM/DD/YYYY HH24:MI:SS'.")
	}
	return err
}

// hasNamedOffset reports whether text has an offset such as GMT+0100, which PostgreSQL would read
// with the opposite sign.
func hasNamedOffset(text []byte) bool {
	if len(text) < len("20250131T09:15UTC+1") {
		return false
	}
	i := bytes.LastIndexAny(text, "+-")
	return i > 0 && (bytes.HasSuffix(text[:i], []byte("GMT")) || bytes.HasSuffix(text[:i], []byte("UTC")))
}

func (f timeFormat) epochMicros(text []byte) (int64, error) {
	number, err := value.ParseDecimal(text, sql.NumericType(sql.MaxPrecision, max(f.scale, 0)))
	if f.scale < 0 {
		number = number.Truncate(-f.scale)
	}
	if micros, ok := number.Int64(); err == nil && ok && micros >= value.MinTimestamp && micros <= maxEpochMicros {
		return micros, nil
	}
	return 0, sql.Errorf(sql.DatetimeFieldOverflow, "timestamp out of range: %.40s", text).
		WithHint("Check the unit in timestamp_format.")
}

// print appends a DATE or TIMESTAMP[TZ] to empty text. What the format cannot say is in ISO 8601,
// as is a DATE in place of an epoch.
func (f timeFormat) print(text []byte, x int64, kind sql.Kind, zone *value.Zone) []byte {
	if kind != sql.TimestampTZ {
		zone = nil
	}
	if f.pattern != nil {
		micros := x
		if kind == sql.Date {
			micros *= value.Day
		}
		if out, ok := f.pattern.Append(text, micros, zone); ok {
			return out
		}
	}
	switch {
	case kind == sql.Date:
		return value.AppendDate(text, x)
	case f.epoch && x <= maxEpochMicros:
		return f.printEpoch(text, x)
	case zone == nil:
		return vector.ISOTimestamp(value.AppendTimestamp(text, x), false)
	}
	return vector.ISOTimestamp(value.AppendTimestampTZ(text, x, zone), true)
}

// printEpoch rounds down to a whole number, since that is what readers of epochs expect.
func (f timeFormat) printEpoch(text []byte, micros int64) []byte {
	if f.scale < 0 && micros != 0 {
		return append(strconv.AppendInt(text, micros, 10), "000"...)
	}
	unit := int64(math.Pow10(max(f.scale, 0)))
	if micros < 0 {
		micros -= unit - 1
	}
	return strconv.AppendInt(text, micros/unit, 10)
}

// maxEpochMicros ends the year 9999. Today's milliseconds, taken for seconds, lie
// beyond it.
var maxEpochMicros = value.FromCivil(10000, 1, 1)*value.Day - 1

func appendMicros(b *vector.Builder, micros int64) {
	if b.Type.Kind == sql.Date {
		micros, _ = value.SplitTimestamp(micros)
	}
	b.Ints = append(b.Ints, value.RoundToPrecision(micros, b.Type))
}

// isNumber reports whether text is a number as JSON writes them, or one padded
// with zeros.
func isNumber(text []byte) bool {
	s := jsonScanner{data: bytes.TrimSpace(text)}
	for s.peek(0) == '0' && s.peek(1)-'0' <= 9 {
		s.data = s.data[1:]
	}
	return s.number(0) == len(s.data)
}
