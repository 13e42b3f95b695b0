package value

import (
	"math"
	"time"
)

// Zone converts timestamps between UTC and a time zone. It remembers the period
// in which the last offset holds, so each goroutine needs its own.
type Zone struct {
	location *time.Location
	// The offset and name hold for the instants in [from, to).
	from, to, offset int64
	name             string
}

// NewZone returns a converter for a location; nil means UTC.
func NewZone(location *time.Location) *Zone {
	if location == nil || location == time.UTC {
		return &Zone{location: time.UTC, from: math.MinInt64, to: math.MaxInt64, name: "UTC"}
	}
	return &Zone{location: location}
}

// Offset returns how many microseconds the zone is ahead of UTC at an instant.
func (z *Zone) Offset(utc int64) int64 {
	if utc < z.from || utc >= z.to {
		z.load(utc)
	}
	return z.offset
}

// Abbreviation returns the zone's short name at an instant, such as CEST.
func (z *Zone) Abbreviation(utc int64) string {
	z.Offset(utc)
	return z.name
}

// ToLocal returns what the zone's clocks show at an instant.
func (z *Zone) ToLocal(utc int64) int64 { return utc + z.Offset(utc) }

// ToUTC returns the instant at which the zone's clocks show local. As in
// PostgreSQL, a time that the clocks skip takes the offset before the change, and
// one that they show twice takes the offset after it.
func (z *Zone) ToUTC(local int64) int64 {
	before := z.Offset(local - Day)
	change := z.to
	if local+Day < change {
		return local - before
	}
	if utc := local - z.Offset(change); utc >= change {
		return utc
	}
	return local - before
}

func (z *Zone) load(utc int64) {
	t := time.UnixMicro(utc).In(z.location)
	name, seconds := t.Zone()
	z.name, z.offset = name, int64(seconds)*Second
	z.from, z.to = math.MinInt64, math.MaxInt64
	start, end := t.ZoneBounds()
	if !start.IsZero() && start.Unix() > math.MinInt64/Second {
		z.from = start.UnixMicro()
	}
	if !end.IsZero() && end.Unix() < math.MaxInt64/Second {
		z.to = end.UnixMicro()
	}
}
