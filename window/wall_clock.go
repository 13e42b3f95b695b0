package window

import "time"

// wallClock is a zone's clock, made monotonic: when the zone sets its clocks back,
// this one stands still until they have caught up. So every window is one stretch
// of time, and a repeated hour lengthens the window in which it falls.
//
// With no zone it shows UTC.
type wallClock struct {
	zone *time.Location
	// The offset holds during [from, to), before which the clock had reached floor.
	from, to, offset, floor int64
}

// reading returns what the clock shows at t.
func (c *wallClock) reading(t int64) int64 {
	if c.zone == nil {
		return t
	}
	c.seek(t)
	return max(t+c.offset, c.floor)
}

// instant returns the first time at which the clock shows at least reading.
func (c *wallClock) instant(reading int64) int64 {
	if c.zone == nil {
		return reading
	}
	const widestOffset = int64(24 * time.Hour / time.Microsecond)
	for c.seek(reading - widestOffset); reading-c.offset >= c.to; {
		c.seek(c.to)
	}
	return max(reading-c.offset, c.from)
}

func (c *wallClock) seek(t int64) {
	if t >= c.from && t < c.to {
		return
	}
	local := time.UnixMicro(t).In(c.zone)
	c.from, c.to, c.offset, c.floor = Beginning, End, offsetOf(local), Beginning
	start, end := local.ZoneBounds()
	if !start.IsZero() {
		c.from = start.UnixMicro()
		c.floor = c.from - 1 + offsetOf(start.Add(-time.Second))
	}
	if !end.IsZero() {
		// Past a zone's last listed change, ZoneBounds ends leap years a day early.
		c.to = end.UnixMicro()
		if !end.After(local) {
			c.to = end.Add(24 * time.Hour).UnixMicro()
		}
	}
}

func offsetOf(t time.Time) int64 {
	_, seconds := t.Zone()
	return int64(seconds) * 1e6
}
