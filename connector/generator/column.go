package generator

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// freeColumns returns how to make a column of any name, by its type and its options.
func (s *source) freeColumns(o *connector.Options) func(name string, t sql.Type) (column, error) {
	return func(name string, t sql.Type) (column, error) {
		c := freeColumn{Options: o, name: name, Type: t, dice: s.dice.named(name)}
		c.keys = int64(o.Int(name+".keys", o.Int("keys", 1000, 1, maxKeys), 1, maxKeys))
		c.skew = c.number(name+".skew", c.number("skew", 0, 0, 10), 0, 10)
		if list, given := o.Lookup(name + ".values"); given {
			return c.choices(strings.Split(list, ",")), nil
		}
		switch k := t.Kind; {
		case k.IsTimestamp() || k == sql.Date:
			return times(t, s.stampOf), nil
		case k.IsInteger():
			return c.integers(), nil
		case k.IsNumber():
			return c.amounts(), nil
		case k == sql.Boolean:
			return c.choices([]string{"false", "true"}), nil
		case k == sql.Text:
			return c.labels(), nil
		case k == sql.UUID:
			return c.uuids(), nil
		}
		return nil, sql.Errorf(sql.FeatureNotSupported, "a generator cannot make up column %q of type %s", name, t).
			WithHint("List its values in the option %s.values, or compute it from other columns.", sql.QuoteIdent(name))
	}
}

// freeColumn reads the options of one column.
type freeColumn struct {
	*connector.Options
	name string
	sql.Type
	dice dice
	keys int64
	skew float64
}

func (c freeColumn) number(option string, fallback, least, most float64) float64 {
	text, given := c.Lookup(option)
	if !given {
		return fallback
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !(x >= least && x <= most) {
		c.Refuse(option, fmt.Sprintf("Use a number from %g to %g.", least, most))
		return fallback
	}
	return x
}

// parse reads values of the column's type, and blames an option for those that are not.
func (c freeColumn) parse(option string, texts ...string) *vector.Vector {
	b := vector.NewBuilder(c.Type, len(texts))
	for _, text := range texts {
		if err := b.AppendText([]byte(strings.TrimSpace(text)), value.NewZone(nil)); err != nil {
			c.Refuse(c.name+"."+option, fmt.Sprintf("Column %q cannot hold %q: %v.", c.name, text, err))
		}
	}
	return b.Finish()
}

func (c freeColumn) choices(texts []string) column {
	values, rank := c.parse("values", texts...), c.dice.ranks(int64(len(texts)), c.skew)
	return func(first int64, rows int) *vector.Vector {
		chosen := make([]int32, rows)
		for i := range chosen {
			chosen[i] = int32(rank(first + int64(i)))
		}
		return values.Take(chosen)
	}
}

func (c freeColumn) integers() column {
	largest := map[sql.Kind]int{sql.SmallInt: math.MaxInt16, sql.Int: math.MaxInt32, sql.BigInt: math.MaxInt >> 2}[c.Kind]
	least := c.Int(c.name+".min", 1, -largest, largest)
	most := c.Int(c.name+".max", min(least+int(c.keys)-1, largest), least, largest)
	rank := c.dice.ranks(int64(most-least)+1, c.skew)
	return integers(c.Type, func(row int64) int64 { return int64(least) + rank(row) })
}

// amounts are spread evenly, and have up to two decimals.
func (c freeColumn) amounts() column {
	const largest = 1e15
	least := c.number(c.name+".min", 0, -largest, largest)
	most := c.number(c.name+".max", least+100, least, largest)
	c.parse("min", strconv.FormatFloat(least, 'f', 2, 64))
	c.parse("max", strconv.FormatFloat(most, 'f', 2, 64))
	cents := int64(math.Round((most-least)*100)) + 1
	return parsed(c.Type, func(text []byte, row int64) []byte {
		return strconv.AppendFloat(text, least+float64(c.dice.below(row, cents))/100, 'f', 2, 64)
	})
}

func (c freeColumn) labels() column {
	prefix, rank := c.name+"_", c.dice.ranks(c.keys, c.skew)
	c.parse("keys", prefix+strconv.FormatInt(c.keys, 10))
	return texts(c.Type, func(text []byte, row int64) []byte {
		return strconv.AppendInt(append(text, prefix...), rank(row)+1, 10)
	})
}

func (c freeColumn) uuids() column {
	rank, high, low := c.dice.ranks(c.keys, c.skew), c.dice.named("high"), c.dice.named("low")
	return texts(c.Type, func(id []byte, row int64) []byte {
		key := rank(row)
		// These are the bits of version 4.
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(id, high.roll(key)&^0xf000|0x4000), low.roll(key)>>2|1<<63)
	})
}

func integers(t sql.Type, of func(row int64) int64) column {
	return func(first int64, rows int) *vector.Vector {
		values := make([]int64, rows)
		for i := range values {
			values[i] = of(first + int64(i))
		}
		return vector.Of(t, values, nil)
	}
}

// times gives a TIMESTAMP or a DATE as it is in UTC.
func times(t sql.Type, of func(row int64) int64) column {
	return integers(t, func(row int64) int64 {
		if t.Kind == sql.Date {
			date, _ := value.SplitTimestamp(of(row))
			return date
		}
		return value.RoundToPrecision(of(row), t)
	})
}

// texts takes a function that appends the bytes of a value.
func texts(t sql.Type, of func(dst []byte, row int64) []byte) column {
	return func(first int64, rows int) *vector.Vector {
		values := vector.MakeBytes(rows, 0)
		for i := range int64(rows) {
			values.Data = of(values.Data, first+i)
			values.EndRow()
		}
		return vector.OfBytes(t, values, nil)
	}
}

// parsed is texts for a value's text form, which must be valid.
func parsed(t sql.Type, of func(dst []byte, row int64) []byte) column {
	return func(first int64, rows int) *vector.Vector {
		b, text := vector.NewBuilder(t, rows), []byte(nil)
		for i := range int64(rows) {
			if text = of(text[:0], first+i); b.AppendText(text, nil) != nil {
				b.AppendNull()
			}
		}
		return b.Finish()
	}
}
