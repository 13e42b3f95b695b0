package value

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// moment is a date and time as written, with the zone that the text gave, if any.
type moment struct {
	date, clock int64
	hasZone     bool
	offset      int64
	location    *time.Location // if set, it replaces offset
}

// utc returns the instant, taking a moment without a zone to be in fallback.
func (m *moment) utc(fallback *Zone) int64 {
	local := m.date*Day + m.clock
	switch {
	case m.location != nil:
		return NewZone(m.location).ToUTC(local)
	case m.hasZone:
		return local - m.offset
	}
	return fallback.ToUTC(local)
}

// flaw is what is wrong with the text of a date, time or interval.
type flaw uint8

const (
	wellFormed flaw = iota
	badSyntax
	badField
	badDate
	badOffset
	badZoneName
	ambiguousOrder
	notAFixedTime
)

// momentScanner reads the fields of a date and time in any order in which people
// write them.
type momentScanner struct {
	scanner
	moment
	kind sql.Kind

	numbers   [3]dateNumber
	count     int
	month     int // from a name, or 0
	hasClock  bool
	am, pm    bool
	bc        bool
	zoneStart int
}

// dateNumber is a year, month or day, before it is known which.
type dateNumber struct{ n, width int }

func scanMoment(text []byte, kind sql.Kind) (moment, error) {
	s := momentScanner{scanner: scanner{text: text}, kind: kind}
	problem := s.scan()
	if problem == wellFormed {
		return s.moment, nil
	}
	return moment{}, s.explain(problem)
}

func (s *momentScanner) explain(problem flaw) error {
	name, shown := s.kind.String(), excerpt(s.text)
	switch s.kind {
	case sql.Time:
		name = "time"
	case sql.Timestamp:
		name = "timestamp"
	}
	switch problem {
	case badField:
		return fieldOutOfRange(s.text)
	case badDate:
		return sql.Errorf(sql.DatetimeFieldOverflow, `%s out of range: "%s"`, name, shown)
	case badOffset:
		return sql.Errorf(sql.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, shown)
	case badZoneName:
		return sql.Errorf(sql.InvalidParameterValue, `time zone "%s" not recognized`, excerpt(s.text[s.zoneStart:s.at]))
	case ambiguousOrder:
		return sql.Errorf(sql.InvalidDatetimeFormat,
			`ambiguous date "%s": write it in ISO order (YYYY-MM-DD) or give a pattern`, shown).
			WithHint("Patterns such as 'DD/MM/YYYY' go in to_date, to_timestamp or a connector's timestamp_format.")
	case notAFixedTime:
		return sql.Errorf(sql.FeatureNotSupported, `date/time value "%s" is not supported`, shown).
			WithHint("Use now(), current_date or a fixed date.")
	}
	return invalidInput(sql.InvalidDatetimeFormat, name, s.text)
}

func fieldOutOfRange(text []byte) error {
	return sql.Errorf(sql.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, excerpt(text))
}

func (s *momentScanner) scan() flaw {
	if word := trimBlanks(s.text); s.kind == sql.Time && equalFold(word, "allballs") || s.kind != sql.Time && equalFold(word, "epoch") {
		s.hasZone = true
		return wellFormed
	}
	for s.skipBlanks(); !s.done(); s.skipBlanks() {
		problem := badSyntax
		switch {
		case s.accept(','):
			continue
		case s.atDigit():
			problem = s.scanNumber()
		case s.atLetter():
			problem = s.scanWord()
		case s.acceptFold("-infinity"):
			problem = notAFixedTime
		case s.atSign() && !s.hasZone:
			s.hasZone = true
			s.moment.offset, problem = s.scanner.offset()
		}
		if problem != wellFormed {
			return problem
		}
	}
	if problem := s.finishClock(); problem != wellFormed || s.kind == sql.Time && s.dateFields() == 0 {
		return problem
	}
	return s.finishDate()
}

func (s *momentScanner) dateFields() int { return s.count + min(s.month, 1) }

// skipDateSeparator keeps a hyphen inside a date from being taken for an offset.
func (s *momentScanner) skipDateSeparator() {
	if c := s.peek(); s.dateFields() < 3 && (c == '-' || c == '/' || c == '.') {
		s.at++
	}
}

func (s *momentScanner) scanNumber() flaw {
	n, width := s.number()
	clockIsDue := s.dateFields() == 3 || s.kind == sql.Time && s.dateFields() == 0 && s.peek() != '-' && s.peek() != '/'
	switch {
	case s.peek() == ':':
		minutes, seconds := s.minutesAndSeconds()
		return s.setClock(n, minutes, seconds)
	case clockIsDue && width == 4:
		return s.setClock(n/100, n%100, -1)
	case clockIsDue && width == 6:
		return s.setClock(n/10000, n/100%100, n%100)
	case s.dateFields() == 3:
		return badSyntax
	case s.dateFields() == 0 && width == 8:
		s.numbers, s.count = [3]dateNumber{{int(n / 10000), 4}, {int(n / 100 % 100), 2}, {int(n % 100), 2}}, 3
	case width > 9:
		return badField
	default:
		s.numbers[s.count] = dateNumber{int(n), width}
		s.count++
		s.skipDateSeparator()
	}
	return wellFormed
}

// setClock takes the time of day, and reads the fraction after it. Seconds that
// were left out are negative.
func (s *momentScanner) setClock(hours, minutes, seconds int64) flaw {
	var micros int64
	if s.accept('.') {
		if micros = s.micros(); seconds < 0 {
			hours, minutes, seconds = 0, hours, minutes
		}
	}
	if s.hasClock || minutes < 0 {
		return badSyntax
	}
	s.hasClock, s.clock = true, hours*Hour+minutes*Minute+max(seconds, 0)*Second+micros
	if hours > 24 || minutes > 59 || seconds > 60 || s.clock > Day {
		return badField
	}
	return wellFormed
}

func (s *momentScanner) scanWord() flaw {
	start := s.at
	word := s.word()
	is := func(w string) bool { return equalFold(word, w) }
	switch month := indexOfName(monthNames, word); {
	case month >= 0 && s.month == 0 && s.count < 3:
		s.month = month + 1
		s.skipDateSeparator()
	case is("t") && s.atDigit(), is("at"), is("on"), is("ad"), indexOfName(weekdayNames, word) >= 0:
	case is("am"):
		s.am = true
	case is("pm"):
		s.pm = true
	case is("bc"):
		s.bc = true
	case is("now"), is("today"), is("tomorrow"), is("yesterday"), is("infinity"):
		return notAFixedTime
	case s.hasZone:
		return badSyntax
	default:
		s.at = start
		return s.scanZoneName()
	}
	return wellFormed
}

// indexOfName finds the name that word spells out or cuts to three or more letters.
func indexOfName(names []string, word []byte) int {
	return slices.IndexFunc(names, func(name string) bool {
		return len(word) >= 3 && len(word) <= len(name) && equalFold(word, name[:len(word)])
	})
}

func (s *momentScanner) scanZoneName() flaw {
	s.zoneStart, s.hasZone = s.at, true
	name := s.token()
	if minutes, ok := lookupFold(zoneAbbreviations, name); ok {
		s.moment.offset = int64(minutes) * Minute
		return wellFormed
	}
	if s.dateFields() == 0 && !s.hasClock {
		return badSyntax
	}
	var err error
	switch s.location, err = loadZone(name); {
	case err == nil:
		return wellFormed
	case slices.Contains(name, '/'):
		return badZoneName
	}
	return badSyntax
}

func (s *momentScanner) finishClock() flaw {
	switch {
	case s.am && s.pm, s.kind == sql.Time && !s.hasClock:
		return badSyntax
	case (s.am || s.pm) && s.clock >= 13*Hour:
		return badField
	case s.am:
		s.clock %= 12 * Hour
	case s.pm:
		s.clock = s.clock%(12*Hour) + 12*Hour
	}
	return wellFormed
}

func (s *momentScanner) finishDate() flaw {
	if s.dateFields() != 3 {
		return badSyntax
	}
	year, month, day := s.numbers[0], s.month, s.numbers[1]
	switch {
	case month == 0:
		month, day = day.n, s.numbers[2]
	case year.width <= 2:
		year, day = day, year
	}
	switch {
	case year.width <= 2:
		return ambiguousOrder
	case year.n == 0:
		return badField
	case s.bc:
		year.n = 1 - year.n
	}
	if !isCivil(year.n, month, day.n) {
		return badField
	}
	// In some zones the first and last instants are on a day beyond the range.
	var margin int64
	if s.kind == sql.TimestampTZ {
		margin = 1
	}
	if s.date = FromCivil(year.n, month, day.n); s.date < MinDate-margin || s.date > MaxDate+margin {
		return badDate
	}
	return wellFormed
}

// token reads up to the next blank.
func (s *scanner) token() []byte {
	start := s.at
	for !s.done() && !isBlank(s.peek()) {
		s.at++
	}
	return s.text[start:s.at]
}

// minutesAndSeconds reads the optional :MM and :SS after an hour. What is left
// out is negative.
func (s *scanner) minutesAndSeconds() (minutes, seconds int64) {
	parts := [2]int64{-1, -1}
	for i := range parts {
		if s.peek() == ':' && s.peekAt(1)-'0' <= 9 {
			s.at++
			parts[i], _ = s.number()
		}
	}
	return parts[0], parts[1]
}

// offset reads +5, -0530, +05:30 or +05:53:28.
func (s *scanner) offset() (int64, flaw) {
	sign := s.sign()
	s.skipBlanks()
	hours, width := s.number()
	minutes, seconds := s.minutesAndSeconds()
	if minutes < 0 && width > 2 {
		hours, minutes = hours/100, hours%100
	}
	switch {
	case width == 0:
		return 0, badSyntax
	case hours > 15 || minutes > 59 || seconds > 59:
		return 0, badOffset
	}
	return sign * (hours*Hour + max(minutes, 0)*Minute + max(seconds, 0)*Second), wellFormed
}
