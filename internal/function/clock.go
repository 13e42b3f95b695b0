package function

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var clocks = []definition{
	define("now, proctime, transaction_timestamp, statement_timestamp, clock_timestamp",
		"The time at which the row is processed. All rows of a step see the same.",
		bound("-> timestamptz", zoned(readClock)).volatile()),
	define("current_timestamp", "The same, rounded to a number of digits of a second if one is given.",
		bound("int? -> timestamptz", zoned(readClock)).volatile()),
	define("localtimestamp", "The same, as the time zone's clocks show it.", bound("int? -> timestamp", zoned(readClock)).volatile()),
	define("current_date", "Its date.", bound("-> date", zoned(readClock)).volatile()),
	define("current_time, localtime", "Its time of day, without a zone.", bound("int? -> time", zoned(readClock)).volatile()),
	define("random", "A number from 0 up to but excluding 1.", bound("-> double", byChance(random)).volatile()),
	define("gen_random_uuid", "A version 4 UUID.", bound("-> uuid", byChance(randomUUID)).volatile()),
}

func readClock(c *Call, zone *value.Zone) *vector.Vector {
	now := c.Now
	switch local := zone.ToLocal(now); c.Result.Kind {
	case sql.Timestamp:
		now = local
	case sql.Date:
		now, _ = value.SplitTimestamp(local)
	case sql.Time:
		_, now = value.SplitTimestamp(local)
	}
	if len(c.Args) == 0 {
		return vector.Of(c.Result, vector.Filled(c.Len, now), nil)
	}
	return unary(func(digits int64) (int64, error) {
		return value.RoundToPrecision(now, sql.Type{Kind: c.Result.Kind, DroppedDigits: int(6 - min(max(digits, 0), 6))}), nil
	})(c)
}

func byChance(draw func(bits [][2]uint64) *vector.Vector) binder {
	return func(b *binding) error {
		b.Draw, b.Kernel = draw, func(c *Call) *vector.Vector {
			bits := make([][2]uint64, c.Len)
			for i := range bits {
				bits[i] = [2]uint64{rand.Uint64(), rand.Uint64()}
			}
			return draw(bits)
		}
		return nil
	}
}

func random(bits [][2]uint64) *vector.Vector {
	out := make([]float64, len(bits))
	for i := range out {
		out[i] = float64(bits[i][0]>>11) / (1 << 53)
	}
	return vector.Of(sql.Double.Type(), out, nil)
}

func randomUUID(bits [][2]uint64) *vector.Vector {
	const version, variant = 4 << 12, 2 << 62
	out := vector.MakeBytes(len(bits), 16*len(bits))
	for _, halves := range bits {
		out.Data = binary.BigEndian.AppendUint64(out.Data, halves[0]&^(15<<12)|version)
		out.Data = binary.BigEndian.AppendUint64(out.Data, halves[1]>>2|variant)
		out.EndRow()
	}
	return vector.OfBytes(sql.UUID.Type(), out, nil)
}
