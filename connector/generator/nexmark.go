package generator

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Nexmark is an auction site. Of every 50 events, one is a new person, three are new auctions
// and the rest are bids. Streams with the same start, rate and seed tell of the same site.
var (
	persons  = share{first: 0, rows: 1, of: 50}
	auctions = share{first: 1, rows: 3, of: 50}
	bids     = share{first: 4, rows: 46, of: 50}
)

const (
	firstID = 1000
	// A new person or auction becomes the hot one after so many others.
	hotEvery = 100
	// These are how many of the latest take part.
	activePersons, activeAuctions = 1000, 100
)

// field is a column of Nexmark. It has one of the three functions.
type field struct {
	number, time func(row int64) int64
	text         func(dst []byte, row int64) []byte
}

// otherNames has the names that other engines' Nexmark schemas use, without case or underscores.
var otherNames = map[string]string{
	"emailaddress": "email", "creditcard": "card", "itemname": "item", "initialbid": "initial_bid", "datetime": "date_time",
}

func (s *source) nexmarkColumns(stream string) (share, func(name string, t sql.Type) (column, error)) {
	own, fields := s.nexmarkFields(stream)
	return own, func(name string, t sql.Type) (column, error) {
		plain := strings.ReplaceAll(strings.ToLower(name), "_", "")
		f, known := fields[cmp.Or(otherNames[plain], plain)]
		switch {
		case !known:
			names := slices.Sorted(maps.Keys(fields))
			return nil, sql.Errorf(sql.UndefinedColumn, "a Nexmark %s has no column %q", stream, name).
				WithDetail("Its columns are %s.", strings.Join(names, ", ")).Suggest(name, names)
		case f.number != nil && t.Kind == sql.BigInt:
			return integers(t, f.number), nil
		case f.time != nil && t.Kind.IsTimestamp():
			return times(t, f.time), nil
		case f.text != nil && t.Kind == sql.Text && t.Length == 0:
			return texts(t, f.text), nil
		}
		return nil, sql.Errorf(sql.DatatypeMismatch, "column %q of a Nexmark %s cannot be of type %s", name, stream, t).
			WithDetail("Numbers are BIGINT, times are TIMESTAMP or TIMESTAMPTZ, and the rest is TEXT.")
	}
}

func (s *source) nexmarkFields(stream string) (share, map[string]field) {
	d := func(name string) dice { return s.dice.named(stream + "." + name) }
	id := field{number: func(row int64) int64 { return firstID + row }}
	switch stream {
	case "person":
		return persons, map[string]field{
			"id": id, "name": letters(d("name"), 6, 14, ""), "email": letters(d("email"), 5, 10, "@example.com"),
			"card":  {text: func(dst []byte, row int64) []byte { return strconv.AppendInt(dst, 1e15+d("card").below(row, 9e15), 10) }},
			"city":  oneOf(d("city"), "Bend", "Boise", "Cheyenne", "Kent", "Oakland", "Phoenix", "Portland", "Seattle"),
			"state": oneOf(d("state"), "AZ", "CA", "ID", "OR", "WA", "WY"), "extra": letters(d("extra"), 110, 150, ""),
			"date_time": {time: func(row int64) int64 { return s.timeOf(persons.eventOf(row)) }},
		}
	case "auction":
		opening, margin, category, length := price(d("opening")), price(d("margin")), d("category"), d("length")
		// An auction is open for about as long as bids come for it.
		longest := 2*activeAuctions*auctions.of*value.Second/auctions.rows/s.rate + 1
		return auctions, map[string]field{
			"id": id, "item": letters(d("item"), 3, 20, ""), "description": letters(d("description"), 3, 100, ""),
			"initial_bid": {number: opening}, "reserve": {number: func(row int64) int64 { return opening(row) + margin(row) }},
			"date_time": {time: func(row int64) int64 { return s.timeOf(auctions.eventOf(row)) }},
			"expires":   {time: func(row int64) int64 { return s.timeOf(auctions.eventOf(row)) + 1 + length.below(row, longest) }},
			"seller":    reference(d("seller"), auctions, persons, activePersons, 0.75),
			"category":  {number: func(row int64) int64 { return 10 + category.below(row, 5) }}, "extra": letters(d("extra"), 320, 460, ""),
		}
	}
	page := d("url")
	return bids, map[string]field{
		"auction": reference(d("auction"), bids, auctions, activeAuctions, 0.5), "bidder": reference(d("bidder"), bids, persons, activePersons, 0.75),
		"price": {number: price(d("price"))}, "channel": oneOf(d("channel"), "Apple", "Baidu", "Facebook", "Google"),
		"url": {text: func(dst []byte, row int64) []byte {
			return strconv.AppendInt(append(dst, "https://auctions.example/site/lots/open/item.htm?query=1&channel_id="...), page.below(row, 10_000), 10)
		}},
		"date_time": {time: func(row int64) int64 { return s.stampOf(bids.eventOf(row)) }}, "extra": letters(d("extra"), 55, 80, ""),
	}
}

// reference names a row of another stream that has been made: the hot one, or one of the latest.
func reference(d dice, from, to share, active int64, hot float64) field {
	which := d.named("which")
	return field{number: func(row int64) int64 {
		made := to.rowsAmong(from.eventOf(row))
		if d.fraction(row) < hot {
			return firstID + (made-1)/hotEvery*hotEvery
		}
		return firstID + made - 1 - which.below(row, min(made, active))
	}}
}

// price is in cents. Each power of ten from a dollar to a million is as likely as any other.
func price(d dice) func(row int64) int64 {
	return func(row int64) int64 { return int64(math.Pow(10, 2+float64(6*d.fraction(row)))) }
}

func oneOf(d dice, words ...string) field {
	return field{text: func(dst []byte, row int64) []byte { return append(dst, words[d.below(row, int64(len(words)))]...) }}
}

// letters cuts its words out of one long run of them.
func letters(d dice, shortest, longest int64, suffix string) field {
	const starts = 1 << 14
	run, place := make([]byte, starts+longest), d.named("place")
	for i := range run {
		run[i] = 'a' + byte(d.below(-int64(i), 26))
	}
	return field{text: func(dst []byte, row int64) []byte {
		return append(append(dst, run[place.below(row, starts):][:shortest+d.below(row, longest-shortest+1)]...), suffix...)
	}}
}
