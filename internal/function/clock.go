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
	define("random", "A number from 0 up to but excluding 1.", on("-> double", random).volatile()),
	define("gen_random_uuid", "A version 4 UUID.", on("-> uuid", randomUUID).volatile()),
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

func random(c *Call) *vector.Vector {
	return fill(c, func(int) (float64, error) { return rand.Float64(), nil })
}

func randomUUID(c *Call) *vector.Vector {
	const version, variant = 4 << 12, 2 << 62
	return build(c, 16*c.Len, func(dst []byte, _ int) ([]byte, error) {
		dst = binary.BigEndian.AppendUint64(dst, rand.Uint64()&^(15<<12)|version)
		return binary.BigEndian.AppendUint64(dst, rand.Uint64()>>2|variant), nil
	})
}
