package value

import (
	"math"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// ParseInterval reads an INTERVAL in PostgreSQL's form (1 day 02:00 ago, 1h30m,
// 100ms), the SQL standard's (1-2 3 04:05:06) or ISO 8601's (P1DT2H). A bare
// number is seconds.
func ParseInterval(text []byte) (Interval, error) {
	s := intervalScanner{scanner: scanner{text: trimBlanks(text)}}
	var ok bool
	if s.accept('P') {
		ok = s.scanISO()
	} else {
		ok = s.scanWords()
	}
	iv := Interval{Months: int32(s.months), Days: int32(s.days), Micros: s.clock}
	switch {
	case !ok || s.repeated:
		return Interval{}, invalidInput(sql.InvalidDatetimeFormat, "interval", text)
	case s.overflow || int64(iv.Months) != s.months || int64(iv.Days) != s.days:
		return Interval{}, sql.Errorf(sql.IntervalFieldOverflow, `interval field value out of range: "%s"`, excerpt(text))
	}
	return iv, nil
}

// spanUnit is a unit in an interval's text.
type spanUnit uint8

const (
	microsecondSpan spanUnit = iota
	millisecondSpan
	secondSpan
	minuteSpan
	hourSpan
	daySpan
	weekSpan
	monthSpan
	yearSpan
	decadeSpan
	centurySpan
	millenniumSpan
)

// spanUnits gives each unit's size, in microseconds up to hours, then in days,
// and from months on in months.
var spanUnits = [...]struct {
	size  int64
	names string
}{
	microsecondSpan: {1, "us usec usecs usecond useconds microsecond microseconds"},
	millisecondSpan: {Millisecond, "ms msec msecs msecond mseconds millisecond milliseconds"},
	secondSpan:      {Second, "s sec secs second seconds"},
	minuteSpan:      {Minute, "m min mins minute minutes"},
	hourSpan:        {Hour, "h hr hrs hour hours"},
	daySpan:         {1, "d day days"},
	weekSpan:        {7, "w week weeks"},
	monthSpan:       {1, "mon mons month months"},
	yearSpan:        {12, "y yr yrs year years"},
	decadeSpan:      {120, "dec decs decade decades"},
	centurySpan:     {1200, "c cent century centuries"},
	millenniumSpan:  {12000, "mil mils millennium millennia"},
}

var spanUnitsByName = func() map[string]spanUnit {
	byName := map[string]spanUnit{}
	for unit, u := range spanUnits {
		for name := range strings.FieldsSeq(u.names) {
			byName[name] = spanUnit(unit)
		}
	}
	return byName
}()

// quantity is a number of some unit. Its parts have the same sign.
type quantity struct {
	whole    int64
	fraction float64
}

type intervalScanner struct {
	scanner
	months, days, clock int64
	seen                uint16 // a bit for each spanUnit
	repeated, overflow  bool
}

func (s *intervalScanner) scanWords() bool {
	s.accept('@')
	for s.skipBlanks(); !s.done(); s.skipBlanks() {
		switch {
		case s.accept(','):
		case s.acceptFold("ago"):
			s.overflow = s.overflow || s.clock == math.MinInt64
			s.months, s.days, s.clock = -s.months, -s.days, -s.clock
			return s.done() && s.seen != 0
		case !s.scanTerm():
			return false
		}
	}
	return s.seen != 0
}

// scanTerm reads a number with its unit, a time of day, or years-months.
func (s *intervalScanner) scanTerm() bool {
	sign := s.sign()
	s.skipBlanks()
	q, ok := s.quantity(sign)
	switch {
	case !ok:
		return false
	case s.peek() == ':':
		return q.fraction == 0 && s.scanClock(sign, q.whole)
	case s.accept('-'):
		months, width := s.number()
		s.overflow = s.overflow || months > 11
		s.add(yearSpan, q)
		s.add(monthSpan, quantity{whole: sign * months})
		return width > 0 && q.fraction == 0 && s.peek() != '-' // which would make it a date
	}
	s.skipBlanks()
	unit := secondSpan
	if ahead := s.scanner; s.atLetter() && !ahead.acceptFold("ago") {
		unit, ok = lookupFold(spanUnitsByName, s.word())
	} else if s.clockFollows() {
		unit = daySpan
	} else {
		ok = s.done() || s.atLetter()
	}
	s.add(unit, q)
	return ok
}

// clockFollows reports whether a time of day or a number of hours comes next,
// which makes a bare number before it days.
func (s *intervalScanner) clockFollows() bool {
	ahead := s.scanner
	ahead.sign()
	if _, width := ahead.number(); width == 0 || ahead.peek() == ':' {
		return width > 0
	}
	ahead.skipBlanks()
	unit, _ := lookupFold(spanUnitsByName, ahead.word())
	return unit == hourSpan
}

// scanClock reads what follows the hours of H:M[:S[.F]], or the minutes of M:S.F.
func (s *intervalScanner) scanClock(sign, hours int64) bool {
	minutes, seconds := s.minutesAndSeconds()
	if minutes < 0 {
		return false
	}
	var micros int64
	if s.accept('.') {
		if micros = s.micros(); seconds < 0 {
			hours, minutes, seconds = 0, sign*hours, minutes
		}
	}
	s.overflow = s.overflow || minutes > 59 || seconds > 60
	s.add(hourSpan, quantity{whole: hours})
	s.add(minuteSpan, quantity{whole: sign * minutes})
	s.add(secondSpan, quantity{whole: sign * max(seconds, 0)})
	s.accumulate(&s.clock, sign*micros, 1)
	return true
}

// scanISO reads what follows the P of P1Y2M3DT4H5M6S or P0001-02-03T04:05:06.
func (s *intervalScanner) scanISO() bool {
	if s.done() || !s.scanISOPart("YMDW", '-', []spanUnit{yearSpan, monthSpan, daySpan, weekSpan}) {
		return false
	}
	if s.accept('T') && !s.scanISOPart("HMS", ':', []spanUnit{hourSpan, minuteSpan, secondSpan}) {
		return false
	}
	return s.done()
}

func (s *intervalScanner) scanISOPart(designators string, separator byte, units []spanUnit) bool {
	for position := 0; !s.done() && s.peek() != 'T'; position++ {
		q, ok := s.quantity(s.sign())
		unit := strings.IndexByte(designators, s.peek())
		switch {
		case !ok:
			return false
		case unit >= 0:
			s.at++
		case position < 3 && (s.accept(separator) || s.done() || s.peek() == 'T'):
			unit = position
		default:
			return false
		}
		s.add(units[unit], q)
	}
	return true
}

func (s *intervalScanner) quantity(sign int64) (q quantity, ok bool) {
	whole, width := s.number()
	s.overflow = s.overflow || whole == math.MaxInt64
	q.whole, ok = sign*whole, width > 0
	if s.accept('.') {
		ok = ok || s.atDigit()
		q.fraction = float64(sign) * s.fraction()
	}
	return q, ok
}

// add counts a quantity in. A fraction of a year becomes whole months; those of
// smaller units spill into days and time.
func (s *intervalScanner) add(unit spanUnit, q quantity) {
	s.repeated = s.repeated || s.seen&(1<<unit) != 0
	s.seen |= 1 << unit
	size := spanUnits[unit].size
	fraction := q.fraction * float64(size)
	switch {
	case unit > monthSpan:
		s.accumulate(&s.months, q.whole, size)
		s.accumulate(&s.months, int64(math.RoundToEven(fraction)), 1)
	case unit == monthSpan:
		s.accumulate(&s.months, q.whole, size)
		s.addDays(fraction * daysPerMonth)
	case unit >= daySpan:
		s.accumulate(&s.days, q.whole, size)
		s.addDays(fraction)
	default:
		s.accumulate(&s.clock, q.whole, size)
		s.addMicros(fraction)
	}
}

func (s *intervalScanner) addDays(days float64) {
	whole, fraction := math.Modf(days)
	s.accumulate(&s.days, int64(whole), 1)
	s.addMicros(fraction * float64(Day))
}

// addMicros rounds halves towards zero, as PostgreSQL does.
func (s *intervalScanner) addMicros(micros float64) {
	s.accumulate(&s.clock, int64(math.Copysign(math.Ceil(math.Abs(micros)-0.5), micros)), 1)
}

// accumulate adds n times a positive size to total.
func (s *intervalScanner) accumulate(total *int64, n, size int64) {
	product := n * size
	sum := *total + product
	s.overflow = s.overflow || product/size != n || (sum < *total) != (product < 0)
	*total = sum
}
